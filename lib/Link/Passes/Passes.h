//===- Passes.h - What a static linker does and JITLink doesn't -*- C++ -*-===//
///
/// \file
/// Each pass works on a graph from GraphBuilder, whether that is a whole
/// program or one object with external symbols. Passes.cpp has the one list of
/// them, in order; the command line and the JIT only say when each phase has
/// come.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_LINK_PASSES_PASSES_H
#define OUTBOARD_LINK_PASSES_PASSES_H

#include "Link/Passes/Graph.h"
#include "Link/Passes/InitializerOrder.h"

namespace outboard {

enum class LinkPhase {
  /// The graph is as it was read.
  BeforePruning,
  /// It is known which weak definitions are the graph's own.
  AfterPruning,
  /// The distances between its blocks are final.
  AfterLayout,
  /// So are their addresses.
  BeforeFixups,
};

/// A graph's thread-local variables, as each thread has them.
struct ThreadLocalBlock {
  static constexpr uint64_t MaxSize = uint64_t(1) << 30;

  /// The initial value of the first bytes; the rest are zero. May be null.
  jitlink::Block *Image = nullptr;
  uint64_t Size = 0;
  uint64_t Alignment = 1;
  /// Absolute symbols. Until place(), their offsets in the block.
  std::vector<jitlink::Symbol *> Variables;

  /// Says how far from the thread pointer the block starts. Call it once,
  /// before any symbol's address is used.
  void place(int64_t Offset) const;
};

/// What the passes know of one graph, and what they find out.
struct LinkContext {
  explicit LinkContext(const Target &Arch) : Arch(Arch) {}

  const Target &Arch;
  /// Whether the graph was made by JITLink's reader or by hand, and not by
  /// GraphBuilder. JITLink's own passes then do most of the work.
  bool IsFromJITLink = false;
  /// If this is set, no other block has an access to a thread-local variable.
  std::optional<std::vector<jitlink::Block *>> ThreadLocalUsers;
  bool MayHaveIndirectFunctions = true;

  /// Blocks of pointers, in the order in which constructors run.
  std::vector<Prioritized<jitlink::Block *>> Constructors, Destructors;
  ThreadLocalBlock ThreadLocals;

  /// The .eh_frame_hdr, if there is an .eh_frame.
  jitlink::Block *UnwindIndex = nullptr;
};

/// Runs the passes of one phase. Call it for each, in order.
llvm::Error runPasses(LinkPhase Phase, jitlink::LinkGraph &G,
                      LinkContext &Context);

using LinkPass = llvm::Error(jitlink::LinkGraph &G, LinkContext &Context);

/// Leaves every constructor in .init_array and every destructor in .fini_array,
/// sorted by priority, including those of .ctors, .dtors, .init and .fini.
LinkPass sortInitializers;
/// Whether that takes anything from a section of this name.
bool holdsInitializers(llvm::StringRef Section);

/// Rewrites each access to a thread-local variable to use its offset from the
/// thread pointer.
LinkPass relaxThreadLocalAccess;

/// Merges the thread-local sections into one block.
LinkPass gatherThreadLocals;

/// Gives each indirect function one address: a jump through a slot in
/// section::IndirectSlots.
LinkPass addIndirectFunctionStubs;

/// Makes the GOT and the PLT, and relaxes the accesses that need neither.
LinkPass buildOffsetTable;

/// Brings every call within reach, however much code there is.
LinkPass addRangeThunks;

/// Ends .eh_frame, and makes room for the index that an unwinder searches.
LinkPass reserveUnwindIndex;
LinkPass fillUnwindIndex;

/// Replaces the edges that count from _GLOBAL_OFFSET_TABLE_, which JITLink can
/// apply only with a GOT of its own making.
LinkPass resolveOffsetsFromTable;

} // namespace outboard

#endif // OUTBOARD_LINK_PASSES_PASSES_H
