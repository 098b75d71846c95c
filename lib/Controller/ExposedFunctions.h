//===- ExposedFunctions.h - What JIT'd code may call here -------*- C++ -*-===//

#ifndef OUTBOARD_CONTROLLER_EXPOSEDFUNCTIONS_H
#define OUTBOARD_CONTROLLER_EXPOSEDFUNCTIONS_H

#include "Protocol/Frame.h"
#include "System/Futex.h"

#include "llvm/ADT/FunctionExtras.h"

#include <deque>
#include <mutex>

namespace outboard {

/// Thread-safe. Functions are only added while calls can come, so one that has
/// been found may run without the lock.
class ExposedFunctions {
public:
  struct Callee {
    llvm::unique_function<WrapperBuffer(llvm::ArrayRef<char>)> Run;
    bool RunsInline = false;
  };

  /// Gives the tag that the executor is to call.
  uint64_t add(Callee New) {
    std::lock_guard Lock(Mutex);
    Entries.push_back(std::move(New));
    return FirstTag + Entries.size() - 1;
  }

  Callee *find(uint64_t Tag) {
    std::lock_guard Lock(Mutex);
    return Tag - FirstTag < Entries.size() ? &Entries[Tag - FirstTag] : nullptr;
  }

  /// Unlike find(), this is safe beside clear().
  bool runsInline(uint64_t Tag) {
    std::lock_guard Lock(Mutex);
    return Tag - FirstTag < Entries.size() &&
           Entries[Tag - FirstTag].RunsInline;
  }

  /// No call may be running.
  void clear() {
    std::deque<Callee> Dropped;
    std::lock_guard Lock(Mutex);
    Entries.swap(Dropped);
  }

private:
  /// ORC's own tags are addresses in the executor, which this can't be.
  static constexpr uint64_t FirstTag = uint64_t(1) << 63;

  AdaptiveMutex Mutex;
  std::deque<Callee> Entries;
};

} // namespace outboard

#endif // OUTBOARD_CONTROLLER_EXPOSEDFUNCTIONS_H
