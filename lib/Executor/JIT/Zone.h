//===- Zone.h - Addresses that are the same in every fork -------*- C++ -*-===//
///
/// \file
/// What is put into an executor after a checkpoint must land at the same
/// address when it is put into a fork of that checkpoint, whatever the code has
/// mapped in the meantime. So it all goes into one reservation, made before the
/// first checkpoint:
///
///     | the controller's | thunks | libraries | the arena, libc
///
/// dlopen() takes no address, but the kernel fills the highest gap that fits.
/// For each load, every gap above the libraries' part is plugged, and what is
/// left of that part is opened. They come last, and fill it from the top, so
/// that the arena's code has them within 32-bit reach.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_EXECUTOR_JIT_ZONE_H
#define OUTBOARD_EXECUTOR_JIT_ZONE_H

#include "System/Mapping.h"

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ExecutionEngine/Orc/Shared/ExecutorAddress.h"

#include <atomic>
#include <mutex>

namespace outboard {

/// Thread-safe. The memory is never given back.
class Zone {
public:
  using Range = llvm::orc::ExecutorAddrRange;

  /// Gives the controller's part, and the same if it is called again.
  llvm::Expected<Range> reserve();
  bool isReserved() const { return IsReserved; }

  /// Whether \p Part lies in the controller's.
  bool holds(Range Part) const;

  /// Makes that a plain reservation again.
  static void clear(Range Part);

  /// The next \p Size writable bytes for thunks.
  llvm::Expected<char *> takeForThunks(size_t Size);

  /// Steers what \p Load maps into the libraries' part.
  void loadLibraries(llvm::function_ref<void()> Load);
  bool hasLibraryEndingAt(llvm::orc::ExecutorAddr End) const;

  /// Steers it to just below \p End instead, outside the zone, if that is free.
  void loadBelow(llvm::orc::ExecutorAddr End, llvm::function_ref<void()> Load);

private:
  std::mutex Mutex, LoadMutex;
  std::atomic<bool> IsReserved{false};
  Range Whole, Controllers;
  /// What is left of these two.
  Range ForThunks, ForLibraries;
};

} // namespace outboard

#endif // OUTBOARD_EXECUTOR_JIT_ZONE_H
