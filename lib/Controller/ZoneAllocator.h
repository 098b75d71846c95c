//===- ZoneAllocator.h - The controller's part of the zone ------*- C++ -*-===//
///
/// \file
/// Once there has been a checkpoint, what the kernel would otherwise place goes
/// here, so that it can have the same address in every fork.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_CONTROLLER_ZONEALLOCATOR_H
#define OUTBOARD_CONTROLLER_ZONEALLOCATOR_H

#include "Support/RangeAllocator.h"

#include <atomic>
#include <mutex>

namespace outboard {

/// Thread-safe.
class ZoneAllocator {
public:
  using Range = RangeAllocator::Range;

  void open(Range Whole) {
    free(Whole);
    IsOpen = true;
  }
  bool isOpen() const { return IsOpen; }

  std::optional<Range> allocate(uint64_t Size, uint64_t Alignment) {
    std::lock_guard Lock(Mutex);
    return Free.allocate(Size, Alignment);
  }

  void free(Range Freed) {
    std::lock_guard Lock(Mutex);
    Free.free(Freed);
  }

private:
  std::atomic<bool> IsOpen{false};
  std::mutex Mutex;
  RangeAllocator Free;
};

} // namespace outboard

#endif // OUTBOARD_CONTROLLER_ZONEALLOCATOR_H
