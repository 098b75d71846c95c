//===- ExecutorHandle.cpp - Watching and ending an executor ---------------===//

#include "outboard/ExecutorHandle.h"
#include "Controller/SessionState.h"

namespace outboard {

std::string ExecutorHandle::id() const {
  ExecutorStatus Now = Shared->status();
  return Now.ID.empty() && Now.Pid ? std::to_string(*Now.Pid) : Now.ID;
}

ExecutorState ExecutorHandle::state() const { return Shared->state(); }

std::optional<int> ExecutorHandle::pid() const {
  ExecutorStatus Now = Shared->status();
  // Until Setup, the pid may be that of a process about to become the keeper.
  return Now.State >= ExecutorState::Running ? Now.Pid : std::nullopt;
}

std::string ExecutorHandle::node() const { return Shared->status().Node; }

std::string ExecutorHandle::reason() const { return Shared->status().Reason; }

std::optional<Outcome> ExecutorHandle::outcome() const {
  return Shared->status().Ending;
}

std::optional<Outcome> ExecutorHandle::halt() const {
  return Shared->status().Halt;
}

std::optional<Outcome> ExecutorHandle::wait(Deadline Until) const {
  return Shared->waitFor(ExecutorState::Completed, Until).Ending;
}

ExecutorState ExecutorHandle::waitFor(ExecutorState Goal,
                                      Deadline Until) const {
  return Shared->waitFor(Goal, Until).State;
}

void ExecutorHandle::waitFor(ExecutorState Goal, Deadline Until,
                             std::function<void(ExecutorState)> Then) const {
  Shared->subscribe(std::move(Then), Goal, Until);
}

void ExecutorHandle::subscribe(
    std::function<void(ExecutorState)> Listener) const {
  Shared->subscribe(std::move(Listener));
}

void ExecutorHandle::signal(int Signal) const {
  if (std::shared_ptr<ProcessControl> Process = Shared->process())
    Process->signal(Signal);
}

void ExecutorHandle::cancel() const {
  if (std::shared_ptr<ProcessControl> Process = Shared->process())
    Process->cancel();
}

void ExecutorHandle::interrupt() const {
  if (std::shared_ptr<Interruptible> Process = Shared->current())
    Process->interrupt();
}

void ExecutorHandle::kill() const {
  if (std::shared_ptr<ProcessControl> Process = Shared->process())
    Process->kill();
}

} // namespace outboard
