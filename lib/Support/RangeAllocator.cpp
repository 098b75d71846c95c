//===- RangeAllocator.cpp - Dividing up another process's addresses -------===//

#include "Support/RangeAllocator.h"

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

std::optional<ExecutorAddrRange> RangeAllocator::allocate(uint64_t Size,
                                                          uint64_t Alignment) {
  // The tightest range usually starts aligned. One with room to spare always
  // fits.
  for (uint64_t Wanted : {Size, Size + Alignment - 1}) {
    auto Found = BySize.lower_bound({Wanted, ExecutorAddr()});
    if (Found == BySize.end())
      break;
    Range Whole(Found->second, Found->first);
    Range Taken(ExecutorAddr(alignTo(Whole.Start.getValue(), Alignment)), Size);
    if (Taken.End > Whole.End)
      continue;
    withdraw(Whole);
    free({Whole.Start, Taken.Start});
    free({Taken.End, Whole.End});
    return Taken;
  }
  return std::nullopt;
}

ExecutorAddrRange RangeAllocator::free(Range Freed) {
  if (Freed.empty())
    return Freed;
  if (auto After = SizeByStart.find(Freed.End); After != SizeByStart.end()) {
    Freed.End += After->second;
    withdraw({After->first, After->second});
  }
  if (auto Before =
          std::make_reverse_iterator(SizeByStart.lower_bound(Freed.Start));
      Before != SizeByStart.rend() &&
      Before->first + Before->second == Freed.Start) {
    Freed.Start = Before->first;
    withdraw({Before->first, Before->second});
  }
  SizeByStart.emplace(Freed.Start, Freed.size());
  BySize.emplace(Freed.size(), Freed.Start);
  return Freed;
}

void RangeAllocator::withdraw(Range Whole) {
  SizeByStart.erase(Whole.Start);
  BySize.erase({Whole.size(), Whole.Start});
}

} // namespace outboard
