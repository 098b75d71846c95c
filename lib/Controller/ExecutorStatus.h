//===- ExecutorStatus.h - The states of an executor -------------*- C++ -*-===//

#ifndef OUTBOARD_CONTROLLER_EXECUTORSTATUS_H
#define OUTBOARD_CONTROLLER_EXECUTORSTATUS_H

#include "Protocol/ProcessMessages.h"
#include "outboard/ExecutorHandle.h"

#include <utility>

namespace outboard {

/// Whether no state can follow it.
inline bool isFinal(ExecutorState State) {
  return State == ExecutorState::Completed ||
         State == ExecutorState::FailedToSchedule;
}

/// Whether an executor in state \p Now is in \p Goal, or has left it for good.
bool hasReached(ExecutorState Now, ExecutorState Goal);

/// All that a handle can tell. A plain value, and the only place where a state
/// leads to another. Each step gives whether subscribers should hear of it.
struct ExecutorStatus {
  ExecutorState State = ExecutorState::Pending;
  std::optional<int> Pid;
  /// The signal that has it stopped, or zero.
  int StopSignal = 0;
  std::string ID, Node, Reason;
  std::optional<Outcome> Halt, Ending;

  bool apply(const ProcessEvent &Event);
  /// It takes calls. \p OwnPid is the one that it gave itself, if any.
  bool ready(std::optional<int> OwnPid);
  bool halt(Outcome OfProcess);
  bool end(Outcome Final);

private:
  bool isUp() const {
    return State == ExecutorState::Running || State == ExecutorState::Stopped;
  }
  bool enter(ExecutorState Next) { return std::exchange(State, Next) != Next; }
  bool enterUp() {
    return enter(StopSignal ? ExecutorState::Stopped : ExecutorState::Running);
  }

  bool WasRefused = false;
};

} // namespace outboard

#endif // OUTBOARD_CONTROLLER_EXECUTORSTATUS_H
