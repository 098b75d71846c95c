//===- Target.h - What differs between architectures ------------*- C++ -*-===//
///
/// \file
/// The rest of the link knows ELF, and leaves each psABI to this interface. An
/// architecture is one file beside this one, and one entry in Target.cpp.
///
/// The passes' hooks take a whole block, so that a link with millions of
/// relocations doesn't make a virtual call for each.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_LINK_TARGET_TARGET_H
#define OUTBOARD_LINK_TARGET_TARGET_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/ErrorHandling.h"

namespace llvm {
struct fltSemantics;
} // namespace llvm

namespace llvm::jitlink {
class Block;
class Edge;
class LinkGraph;
class Section;
class Symbol;
} // namespace llvm::jitlink

namespace outboard {

namespace jitlink = llvm::jitlink;

/// What one type of ELF relocation becomes in a graph. Aligned so that one load
/// moves it.
struct alignas(8) RelocationInfo {
  /// A jitlink::Edge::Kind, which is zero if the type is not supported.
  uint8_t EdgeKind = 0;
  /// How many bytes it writes.
  uint8_t Size = 0;
  /// JITLink counts some offsets from the end of the field, as the processor
  /// does, where ELF leaves that to the addend.
  uint8_t Bias = 0;
  /// Whether it stands for _GLOBAL_OFFSET_TABLE_, whichever symbol it names.
  bool TargetsOffsetOrigin = false;
  /// Whether the passes leave it alone, if it refers to an ordinary definition
  /// in the same graph.
  bool IsPlain = false;
};

/// Makes each symbol's GOT and PLT entries, on first use.
class OffsetTable {
public:
  virtual jitlink::Symbol &pointerTo(jitlink::Symbol &Destination,
                                     int64_t Addend = 0) = 0;
  virtual jitlink::Symbol &jumpTo(jitlink::Symbol &Destination) = 0;

protected:
  ~OffsetTable() = default;
};

/// The part of a target that is only names and numbers.
struct TargetDescription {
  /// As diagnostics give it.
  llvm::StringRef Name;
  llvm::StringRef Triple;
  /// As in the names of a cross compiler and of its libraries' directories.
  llvm::StringRef DebianTriple;
  /// What LLVM calls its code generator.
  llvm::StringRef Backend;
  uint16_t Machine;
  const llvm::fltSemantics &(*LongDouble)();
  /// The largest that a kernel may use.
  uint64_t PageSize;
  /// Where a program that isn't position-independent goes.
  uint64_t FixedAddress;
  /// How far a call can go, or zero if that is as far as any reference.
  uint64_t CallReach;
  /// What to do about a reference that doesn't fit.
  llvm::StringRef RangeAdvice;

  /// The edge and the relocation that write a whole address.
  uint8_t PointerEdge;
  uint32_t PointerRelocation;
  const char *(*EdgeKindName)(uint8_t Kind);
  /// The dynamic relocations that look up an address, a function's code, and an
  /// offset from the thread pointer.
  uint32_t ImportRelocation, CallImportRelocation, ThreadLocalImportRelocation;

  /// Output sections that gather the input sections NAME.*, beside the usual.
  llvm::ArrayRef<llvm::StringRef> SectionFamilies;
  /// Those that may lie out of the code's reach.
  llvm::ArrayRef<llvm::StringRef> LargeSections;
  /// The section index of a large common symbol, and the section that it joins.
  uint16_t LargeCommonIndex;
  llvm::StringRef LargeCommonSection;

  /// What crti.o and crtn.o put around the pieces of .init and .fini.
  llvm::StringRef InitPrologue, InitEpilogue;

  /// The dynamic loader's soname.
  llvm::StringRef Loader;
  /// The system's directories for this architecture alone, in search order.
  llvm::ArrayRef<llvm::StringRef> SystemDirectories, LocalDirectories;
  /// Where distributions keep a directory for each version of GCC.
  llvm::ArrayRef<llvm::StringRef> GCCDirectories;
  /// What clang calls the directories of its runtimes, and the architecture.
  llvm::ArrayRef<llvm::StringRef> ClangTriples;
  llvm::StringRef ClangArchitecture;
};

class Target : public TargetDescription {
public:
  /// Null unless objects for that ELF machine can be linked.
  static const Target *find(uint16_t Machine);
  /// Goes by a triple's first part.
  static const Target *find(llvm::StringRef Triple);
  static llvm::ArrayRef<const Target *> all();
  /// The one that Outboard was built for.
  static const Target &host();

  /// Calls those of LLVMInitialize<Backend>Target and its kin that \p Find
  /// gives.
  void registerBackend(llvm::function_ref<void *(const char *Name)> Find) const;

  bool isLarge(const jitlink::Section &Section) const;

  /// \name Relocations
  /// @{
  virtual RelocationInfo describe(uint32_t RelocationType) const = 0;
  /// Whether the edge can reach only the low addresses, where no
  /// position-independent program is placed.
  virtual bool needsLowAddress(const jitlink::Edge &E) const = 0;
  /// Whether it takes an address that, from there, can't be a library's.
  virtual bool needsNearAddress(const jitlink::Edge &E) const = 0;
  /// Whether it writes its target's size, and not its address.
  virtual bool takesSize(const jitlink::Edge &E) const = 0;
  /// Writes the value of an edge, which \p B needn't hold. False if it doesn't
  /// fit.
  virtual bool applyFixup(jitlink::LinkGraph &G, jitlink::Block &B,
                          const jitlink::Edge &E) const = 0;
  /// Writes the edges of the kinds that JITLink doesn't know, after which it
  /// has nothing to do for them. Gives the first that doesn't fit, or null.
  virtual const jitlink::Edge *applyOwnFixups(jitlink::LinkGraph &G,
                                              jitlink::Block &B) const {
    return nullptr;
  }
  /// @}

  /// \name Thread-local storage
  /// @{
  virtual bool isThreadLocalAccess(const jitlink::Edge &E) const = 0;
  /// Rewrites each access to use the variable's offset from the thread pointer.
  /// Gives the first whose code the psABI doesn't allow, or null.
  virtual const jitlink::Edge *relaxThreadLocals(jitlink::LinkGraph &G,
                                                 jitlink::Block &B) const = 0;
  /// @}

  /// \name The GOT and the PLT
  /// @{
  /// Points each edge that needs an entry at it, or relaxes the access.
  virtual void routeThroughTable(jitlink::LinkGraph &G, jitlink::Block &B,
                                 OffsetTable &Table) const = 0;
  virtual bool countsFromTable(const jitlink::Edge &E) const = 0;
  /// Has the edges that count from the table, which is at \p Origin, count from
  /// zero.
  virtual void resolveOffsetsFromTable(jitlink::Block &B,
                                       uint64_t Origin) const = 0;
  /// @}

  /// \name Stubs
  /// @{
  /// Code that jumps to where \p Pointer points.
  virtual jitlink::Block &createJump(jitlink::LinkGraph &G,
                                     jitlink::Section &Code,
                                     jitlink::Symbol &Pointer) const = 0;
  /// A function that passes its \p Given arguments on to \p Callee, then zeros,
  /// and as the last of \p Total, at most four, the address of \p Last.
  virtual jitlink::Block &createForwarder(jitlink::LinkGraph &G,
                                          jitlink::Section &Code,
                                          unsigned Given, unsigned Total,
                                          jitlink::Symbol &Last,
                                          jitlink::Symbol &Callee) const = 0;
  /// @}

  /// \name For a target that has a CallReach
  /// @{
  virtual bool isCall(const jitlink::Edge &E) const { return false; }
  /// Code that jumps to any address.
  virtual jitlink::Block &createLongJump(jitlink::LinkGraph &G,
                                         jitlink::Section &Code,
                                         jitlink::Symbol &Destination,
                                         int64_t Addend) const {
    llvm_unreachable("every call is within reach");
  }
  /// @}

protected:
  constexpr explicit Target(const TargetDescription &Description)
      : TargetDescription(Description) {}
  ~Target() = default;
};

const Target &getAArch64Target();
// NOLINTNEXTLINE(readability-identifier-naming)
const Target &getX86_64Target();

} // namespace outboard

#endif // OUTBOARD_LINK_TARGET_TARGET_H
