//===- Graph.h - What Outboard's LinkGraphs have in common ------*- C++ -*-===//
///
/// \file
/// The conventions between GraphBuilder, which makes a graph, and the passes.
///
/// Until layout, a block's address only says where it stands in its section.
/// The "address" of a thread-local variable is its offset from the thread
/// pointer, so whoever resolves such an external symbol must give that.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_LINK_PASSES_GRAPH_H
#define OUTBOARD_LINK_PASSES_GRAPH_H

#include "Link/Target/Target.h"

#include "llvm/ExecutionEngine/JITLink/JITLink.h"

namespace outboard {

constexpr unsigned PointerSize = 8;
constexpr char NullPointer[PointerSize] = {};

/// Marks a symbol that is the resolver of an indirect function.
constexpr jitlink::TargetFlagsType IsIndirectFunction = 1;

/// Output sections that the passes give a meaning to.
namespace section {
constexpr llvm::StringRef ThreadData = ".tdata";
constexpr llvm::StringRef ThreadZeroFill = ".tbss";
constexpr llvm::StringRef PreinitArray = ".preinit_array";
constexpr llvm::StringRef InitArray = ".init_array";
constexpr llvm::StringRef FiniArray = ".fini_array";
constexpr llvm::StringRef EHFrame = ".eh_frame";
/// The GOT, if any code counts from _GLOBAL_OFFSET_TABLE_, which is its start.
constexpr llvm::StringRef OffsetOrigin = ".got.origin";
/// Pointers to resolvers, each of which must be replaced by what it returns
/// before any other code runs.
constexpr llvm::StringRef IndirectSlots = ".got.ifunc";
} // namespace section

/// What __start_SECTION or __stop_SECTION stands for.
struct SectionBound {
  static bool canName(llvm::StringRef Section);
  static std::optional<SectionBound> parse(llvm::StringRef Symbol);

  llvm::StringRef Section;
  bool IsStart;
};

/// A fault in one reference. Whoever knows which object the block came from can
/// say where it is in the user's terms.
class ReferenceError : public llvm::ErrorInfo<ReferenceError> {
public:
  static char ID;

  ReferenceError(const jitlink::Block &Place, uint64_t Offset,
                 const llvm::Twine &Cause)
      : Place(&Place), Offset(Offset), Cause(Cause.str()),
        SectionName(Place.getSection().getName()) {}

  void log(llvm::raw_ostream &OS) const override;
  std::error_code convertToErrorCode() const override;

  /// Dangles once the graph is gone.
  const jitlink::Block *Place;
  uint64_t Offset;
  std::string Cause;

private:
  std::string SectionName;
};

std::unique_ptr<jitlink::LinkGraph>
createGraph(const Target &Arch, llvm::StringRef Name,
            std::shared_ptr<llvm::orc::SymbolStringPool> Names);

/// Finds or creates a section, and makes sure that it allows Protection.
jitlink::Section &getSection(jitlink::LinkGraph &G, llvm::StringRef Name,
                             llvm::orc::MemProt Protection);

std::vector<jitlink::Block *> blocksInOrder(const jitlink::Section &Section);

/// Adds a word that holds the address of \p Destination.
jitlink::Symbol &createPointer(jitlink::LinkGraph &G, const Target &Arch,
                               jitlink::Section &Table,
                               jitlink::Symbol &Destination);

} // namespace outboard

#endif // OUTBOARD_LINK_PASSES_GRAPH_H
