//===- ExecutorStatus.cpp - The states of an executor ---------------------===//

#include "Controller/ExecutorStatus.h"

#include "llvm/Support/ErrorHandling.h"

using namespace llvm;

namespace outboard {

StringRef toString(ExecutorState State) {
  switch (State) {
  case ExecutorState::Pending:
    return "pending";
  case ExecutorState::Assigned:
    return "assigned";
  case ExecutorState::Running:
    return "running";
  case ExecutorState::Stopped:
    return "stopped";
  case ExecutorState::Completed:
    return "completed";
  case ExecutorState::FailedToSchedule:
    return "failed to schedule";
  case ExecutorState::Halted:
    return "halted";
  }
  llvm_unreachable("invalid ExecutorState");
}

bool hasReached(ExecutorState Now, ExecutorState Goal) {
  return Now == Goal || isFinal(Now) ||
         (Now > Goal && Goal < ExecutorState::Running);
}

bool ExecutorStatus::apply(const ProcessEvent &Event) {
  switch (Event.What) {
  case ProcessEvent::Queued:
    Reason = Event.Text;
    // The state is the same, but there is something new to say about it.
    return true;
  case ProcessEvent::Assigned:
    Node = Event.Text;
    Reason.clear();
    return !isUp() && enter(ExecutorState::Assigned);
  case ProcessEvent::Started:
    if (!(isUp() && Pid) && Event.Value)
      Pid = Event.Value;
    return false;
  case ProcessEvent::Stopped:
  case ProcessEvent::Continued:
    StopSignal = Event.What == ProcessEvent::Stopped ? Event.Value : 0;
    return isUp() && enterUp();
  default:
    WasRefused = Event.What == ProcessEvent::FailedToSchedule;
    if (WasRefused)
      Reason = Event.Text;
    StopSignal = 0;
    return false;
  }
}

bool ExecutorStatus::ready(std::optional<int> OwnPid) {
  if (OwnPid)
    Pid = OwnPid;
  Halt.reset();
  return !Ending && enterUp();
}

bool ExecutorStatus::halt(Outcome OfProcess) {
  if (Ending)
    return false;
  Halt = std::move(OfProcess);
  return enter(ExecutorState::Halted);
}

bool ExecutorStatus::end(Outcome Final) {
  Halt.reset();
  Ending = std::move(Final);
  return enter(WasRefused ? ExecutorState::FailedToSchedule
                          : ExecutorState::Completed);
}

} // namespace outboard
