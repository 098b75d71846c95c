//===- ArenaPools.cpp - Dealing out the executor's arena ------------------===//

#include "Orc/ArenaPools.h"

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

/// A pool grows by this much, and gives back what it has beyond twice this.
static constexpr uint64_t ChunkBytes = 4 << 20;

ArenaPools::ArenaPools(ExecutorAddrRange Arena) {
  if (Arena.Start < Arena.End)
    Unassigned.free(Arena);
}

std::optional<ArenaPools::Pages>
ArenaPools::take(MemProt Protection, uint64_t Size, uint64_t Alignment) {
  std::lock_guard Lock(Mutex);
  RangeAllocator &Pool = Pools[Protection];
  if (std::optional<ExecutorAddrRange> Range = Pool.allocate(Size, Alignment))
    return Pages{*Range, Protection};
  std::optional<ExecutorAddrRange> Chunk =
      Unassigned.allocate(std::max(Size, ChunkBytes), Alignment);
  if (!Chunk)
    return std::nullopt;
  Pool.free({Chunk->Start + Size, Chunk->End});
  return Pages{{Chunk->Start, Size}, Protection};
}

void ArenaPools::giveBack(ArrayRef<Pages> Freed) {
  std::lock_guard Lock(Mutex);
  for (auto [Range, Protection] : Freed) {
    RangeAllocator &Pool = Pools[Protection];
    if (ExecutorAddrRange Whole = Pool.free(Range);
        Whole.size() > 2 * ChunkBytes) {
      Pool.withdraw(Whole);
      Unassigned.free(Whole);
    }
  }
}

} // namespace outboard
