//===- RangeAllocator.h - Dividing up addresses -----------------*- C++ -*-===//

#ifndef OUTBOARD_SUPPORT_RANGEALLOCATOR_H
#define OUTBOARD_SUPPORT_RANGEALLOCATOR_H

#include "llvm/ExecutionEngine/Orc/Shared/ExecutorAddress.h"

#include <map>
#include <optional>
#include <set>

namespace outboard {

/// Best fit over a set of free ranges, in logarithmic time. Neighbours join.
class RangeAllocator {
public:
  using Range = llvm::orc::ExecutorAddrRange;

  std::optional<Range> allocate(uint64_t Size, uint64_t Alignment);
  /// Gives the free range that \p Freed has become part of.
  Range free(Range Freed);
  /// Withdraws a whole range that free() has just given.
  void withdraw(Range Whole);

private:
  std::map<llvm::orc::ExecutorAddr, uint64_t> SizeByStart;
  std::set<std::pair<uint64_t, llvm::orc::ExecutorAddr>> BySize;
};

} // namespace outboard

#endif // OUTBOARD_SUPPORT_RANGEALLOCATOR_H
