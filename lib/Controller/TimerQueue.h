//===- TimerQueue.h - Actions that are due later ----------------*- C++ -*-===//

#ifndef OUTBOARD_CONTROLLER_TIMERQUEUE_H
#define OUTBOARD_CONTROLLER_TIMERQUEUE_H

#include "outboard/Deadline.h"

#include "llvm/ADT/FunctionExtras.h"

#include <map>

namespace outboard {

/// In order of time, and among equals in the order added. It has no thread and
/// no lock.
class TimerQueue {
public:
  using Action = llvm::unique_function<void()>;
  using ID = std::pair<Deadline, uint64_t>;

  ID add(Deadline When, Action Run) {
    return Timers.emplace(ID(When, Added++), std::move(Run)).first->first;
  }
  /// Does nothing to one that has been taken.
  void cancel(ID Timer) { Timers.erase(Timer); }

  size_t size() const { return Timers.size(); }
  Deadline next() const {
    return Timers.empty() ? Deadline::never() : Timers.begin()->first.first;
  }
  /// Takes the first action whose time has come, or gives null.
  Action takeDue() {
    if (!next().hasPassed())
      return nullptr;
    return std::move(Timers.extract(Timers.begin()).mapped());
  }

private:
  uint64_t Added = 0;
  std::map<ID, Action> Timers;
};

} // namespace outboard

#endif // OUTBOARD_CONTROLLER_TIMERQUEUE_H
