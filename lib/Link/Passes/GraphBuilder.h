//===- GraphBuilder.h - From ELF objects to one LinkGraph -------*- C++ -*-===//
///
/// \file
/// JITLink's own reader makes one graph for each object, and rejects absolute
/// symbols, internal visibility and most thread-local relocations. This one
/// adds any number of objects to one graph: an input section becomes a block,
/// in the output section that GNU ld would choose.
///
/// It doesn't resolve names. Between addSections() and addRelocations(), the
/// caller says what each global symbol stands for.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_LINK_PASSES_GRAPHBUILDER_H
#define OUTBOARD_LINK_PASSES_GRAPHBUILDER_H

#include "Link/Passes/EHFrameSection.h"
#include "Link/Passes/Graph.h"
#include "Support/LoadedObject.h"

namespace outboard {

/// What has become of one object's sections and symbols.
struct ObjectInGraph {
  const ObjectFile *File = nullptr;
  /// By section index. Null for a section that is not loaded.
  std::vector<jitlink::Block *> Blocks;
  /// By symbol index. A local symbol is made only if something refers to it.
  std::vector<jitlink::Symbol *> Symbols;
  /// By section index, for each .eh_frame.
  llvm::SmallVector<std::pair<uint32_t, EHFrameSection>, 1> EHFrames;
  bool HasThreadLocals = false;
  /// Whether an edge is of a kind that Target::needsLowAddress().
  bool MayNeedLowAddress = false;
  /// By symbol index, if the caller will apply the plain relocations itself:
  /// the symbols that no pass moves or replaces.
  llvm::BitVector Settled;
  /// The sections whose plain relocations have been left to the caller.
  llvm::SmallVector<uint32_t, 2> WithPlainRelocations;

  bool isPlain(RelocationInfo Type, uint32_t Symbol) const {
    return Type.IsPlain && Symbol < Settled.size() && Settled[Symbol];
  }

  /// Visits each section that has an address of its own, which a thread-local
  /// one has not.
  void forEachPlacedSection(
      llvm::function_ref<void(uint32_t, const jitlink::Block &)> Visit) const;
  /// Visits each definition that is in none of those: it is thread-local,
  /// common, or stands for another object's copy.
  void forEachSymbolElsewhere(
      llvm::function_ref<void(uint32_t, jitlink::Symbol &)> Visit) const;
  /// Call it once addresses are final.
  void describePlaces(LoadedObject &Loaded, bool ForDebugger) const;
};

class GraphBuilder {
public:
  explicit GraphBuilder(jitlink::LinkGraph &G) : G(G) {}

  /// File must outlive the graph, which points into its bytes.
  llvm::Expected<ObjectInGraph> addSections(const ObjectFile &File,
                                            const llvm::BitVector &Discarded);

  /// Makes a nameless graph symbol for a definition that is not common.
  llvm::Expected<jitlink::Symbol *> define(const ObjectInGraph &Object,
                                           uint32_t Index);

  /// The same for a common symbol, which gets a block of its own.
  jitlink::Symbol &defineCommon(const ObjectInGraph &Object, uint32_t Index,
                                uint64_t Alignment);

  /// Null unless Name is one that the psABI has the linker define.
  jitlink::Symbol *findReserved(llvm::StringRef Name);

  /// Object.Symbols must have all its global symbols by now.
  llvm::Error addRelocations(ObjectInGraph &Object);

  /// See LinkContext.
  const std::vector<jitlink::Block *> &threadLocalUsers() const {
    return ThreadLocalUsers;
  }
  bool hasIndirectFunctions() const { return HasIndirectFunctions; }

private:
  llvm::orc::ExecutorAddr nextAddress(uint64_t Size, uint64_t Alignment);
  llvm::Error addRelocation(ObjectInGraph &Object, uint32_t Section,
                            const EHFrameSection *EHFrames, bool LeavesPlain,
                            const ELFRelocation &Relocation);
  llvm::Error findDestination(ObjectInGraph &Object, uint32_t Index,
                              jitlink::Symbol *&Destination, int64_t &Addend);
  jitlink::Symbol *findEqualString(const ObjectInGraph &Object,
                                   uint32_t Section, uint64_t &Offset);
  jitlink::Symbol &offsetOrigin();

  jitlink::LinkGraph &G;
  uint64_t NextAddress = 4096;
  jitlink::Symbol *OffsetOrigin = nullptr;
  std::vector<jitlink::Block *> ThreadLocalUsers;
  bool HasIndirectFunctions = false;
  /// The first copy of each mergeable string, by alignment and contents.
  llvm::DenseMap<std::pair<uint64_t, llvm::CachedHashStringRef>,
                 jitlink::Symbol *>
      Strings;
};

/// A graph of one object, for a JIT that resolves symbols by itself.
struct ObjectGraph {
  std::unique_ptr<ObjectFile> File;
  std::unique_ptr<jitlink::LinkGraph> Graph;
  ObjectInGraph Contents;
};

/// Global symbols get their names, undefined ones are external, and common and
/// COMDAT ones are weak. Every symbol is live. Bytes must outlive the graph.
llvm::Expected<ObjectGraph>
readObjectGraph(llvm::MemoryBufferRef Bytes,
                std::shared_ptr<llvm::orc::SymbolStringPool> Names);

} // namespace outboard

#endif // OUTBOARD_LINK_PASSES_GRAPHBUILDER_H
