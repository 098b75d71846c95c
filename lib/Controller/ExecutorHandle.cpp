//===- ExecutorHandle.cpp - Watching and ending an executor ---------------===//

#include "outboard/ExecutorHandle.h"
#include "Controller/ProcessMonitor.h"
#include "System/Time.h"

using namespace llvm;

namespace outboard {

using detail::Lifecycle;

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
  }
  llvm_unreachable("invalid ExecutorState");
}

bool Lifecycle::hasReached(ExecutorState Now, ExecutorState Goal) {
  return Now == Goal || Now >= ExecutorState::Completed ||
         (Now > Goal && Goal < ExecutorState::Running);
}

std::string ExecutorHandle::id() const {
  Lifecycle::Guard Lock(Life->Mutex);
  return Life->ID.empty() && Life->Pid ? std::to_string(*Life->Pid) : Life->ID;
}

ExecutorState ExecutorHandle::state() const {
  Lifecycle::Guard Lock(Life->Mutex);
  return Life->State;
}

std::optional<int> ExecutorHandle::pid() const {
  Lifecycle::Guard Lock(Life->Mutex);
  // Until Setup, the pid may be that of a process about to become the keeper.
  return Life->State >= ExecutorState::Running ? Life->Pid : std::nullopt;
}

std::string ExecutorHandle::node() const {
  Lifecycle::Guard Lock(Life->Mutex);
  return Life->Node;
}

std::string ExecutorHandle::reason() const {
  Lifecycle::Guard Lock(Life->Mutex);
  return Life->Reason;
}

std::optional<Outcome> ExecutorHandle::outcome() const {
  return wait(Deadline::immediate());
}

std::optional<Outcome> ExecutorHandle::wait(Deadline Until) const {
  Lifecycle::Guard Lock(Life->Mutex);
  waitUntil(Life->Changed, Lock, Until, [&] { return Life->hasEnded(); });
  return Life->Ending;
}

ExecutorState ExecutorHandle::waitFor(ExecutorState Goal,
                                      Deadline Until) const {
  Lifecycle::Guard Lock(Life->Mutex);
  waitUntil(Life->Changed, Lock, Until,
            [&] { return Lifecycle::hasReached(Life->State, Goal); });
  return Life->State;
}

void ExecutorHandle::waitFor(ExecutorState Goal, Deadline Until,
                             std::function<void(ExecutorState)> Then) const {
  Lifecycle::Guard Lock(Life->Mutex);
  if (ExecutorState Now = Life->State; Lifecycle::hasReached(Now, Goal)) {
    Lock.unlock();
    return Then(Now);
  }
  uint64_t ID = Life->NextID++;
  Life->Subscribers.push_back({ID, Goal, std::move(Then)});
  if (Until.isNever())
    return;
  // Whichever of the timer and the state takes the subscriber out, calls it.
  Life->addTimer(Until, [&Self = *Life, ID] {
    Lifecycle::Guard Lock(Self.Mutex);
    auto Found = find_if(Self.Subscribers,
                         [&](const auto &Each) { return Each.ID == ID; });
    if (Found == Self.Subscribers.end())
      return;
    Lifecycle::StateCallback Notify = std::move(Found->Notify);
    Self.Subscribers.erase(Found);
    ExecutorState Now = Self.State;
    Lock.unlock();
    Notify(Now);
  });
}

void ExecutorHandle::subscribe(
    std::function<void(ExecutorState)> Listener) const {
  Lifecycle::Guard Lock(Life->Mutex);
  if (ExecutorState Now = Life->State; Life->hasEnded()) {
    Lock.unlock();
    return Listener(Now);
  }
  Life->Subscribers.push_back(
      {Life->NextID++, std::nullopt, std::move(Listener)});
}

void ExecutorHandle::signal(int Signal) const {
  Lifecycle::Guard Lock(Life->Mutex);
  Life->send({ProcessCommand::Signal, uint64_t(Signal)});
}

void ExecutorHandle::cancel() const {
  Lifecycle::Guard Lock(Life->Mutex);
  Life->Facts.WasRequested |= !Life->HasLastEvent;
  Life->terminate(Life->KillAfter);
}

void ExecutorHandle::kill() const {
  Lifecycle::Guard Lock(Life->Mutex);
  Life->Facts.WasRequested |= !Life->HasLastEvent;
  Life->kill();
}

} // namespace outboard
