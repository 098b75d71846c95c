//===- Passes.h - What a static linker does and JITLink doesn't -*- C++ -*-===//
///
/// \file
/// Each pass works on a graph from GraphBuilder, whether that is a whole
/// program or one object with external symbols. They are listed in the order in
/// which they must run. In a JIT, all but the first two belong after pruning,
/// when it is known which weak definitions are the graph's own.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_LINK_PASSES_PASSES_H
#define OUTBOARD_LINK_PASSES_PASSES_H

#include "Link/Passes/Graph.h"

namespace outboard {

/// For each block of pointers, when it runs among those of other graphs.
using InitializerPriorities = llvm::DenseMap<jitlink::Block *, int64_t>;

/// \name Before addresses are chosen
/// @{

/// Leaves every constructor in .init_array and every destructor in .fini_array,
/// sorted by priority, including those of .ctors, .dtors, .init and .fini.
llvm::Error sortInitializers(jitlink::LinkGraph &G,
                             InitializerPriorities *Priorities = nullptr);

/// Rewrites each access to a thread-local variable to use its offset from the
/// thread pointer.
llvm::Error relaxThreadLocalAccess(jitlink::LinkGraph &G);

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

/// Merges the thread-local sections into one block.
llvm::Expected<ThreadLocalBlock> gatherThreadLocals(jitlink::LinkGraph &G);

/// Gives each indirect function one address: a jump through a slot in
/// section::IndirectSlots.
void addIndirectFunctionStubs(jitlink::LinkGraph &G);

/// Makes the GOT and the PLT, and relaxes the accesses that need neither.
void buildOffsetTable(jitlink::LinkGraph &G);

/// Ends .eh_frame, and makes room for the index that an unwinder searches.
jitlink::Block &reserveUnwindIndex(jitlink::LinkGraph &G);

/// @}
/// \name Once the blocks have their addresses
/// @{

llvm::Error fillUnwindIndex(jitlink::LinkGraph &G, jitlink::Block &Index);

/// Replaces the edges that count from _GLOBAL_OFFSET_TABLE_, which JITLink can
/// apply only with a GOT of its own making.
void resolveOffsetsFromTable(jitlink::LinkGraph &G);

/// @}

} // namespace outboard

#endif // OUTBOARD_LINK_PASSES_PASSES_H
