//===- SessionState.cpp - What an ExecutorHandle refers to ----------------===//

#include "Controller/SessionState.h"
#include "System/Time.h"

using namespace llvm;

namespace outboard {

Expected<std::shared_ptr<SessionState>> SessionState::create() {
  auto New = std::make_shared<SessionState>();
  if (Error Err = New->Callbacks.start(New))
    return Err;
  return New;
}

/// Needs the lock, which keeps the states in order.
void SessionState::publish(bool HasChanged) {
  if (!HasChanged)
    return;
  Changed.notify_all();
  // A program can stop and continue without end, however slow a listener is.
  constexpr size_t MaxBacklog = 1 << 16;
  bool IsBehind = !Status.Ending && Callbacks.backlog() > MaxBacklog;
  for (Subscribers::Callback &Notify :
       Listeners.takeDue(Status.State, IsBehind))
    Callbacks.post([Notify = std::move(Notify), State = Status.State] {
      (*Notify)(State);
    });
}

void SessionState::setProcess(std::weak_ptr<ProcessControl> New) {
  std::lock_guard Lock(Mutex);
  Control = std::move(New);
}

void SessionState::setCurrent(std::weak_ptr<Interruptible> New) {
  std::lock_guard Lock(Mutex);
  Current = std::move(New);
}

void SessionState::setID(std::string ID) {
  std::lock_guard Lock(Mutex);
  Status.ID = std::move(ID);
}

void SessionState::apply(const ProcessEvent &Event) {
  std::lock_guard Lock(Mutex);
  publish(Status.apply(Event));
}

void SessionState::ready(std::optional<int> OwnPid) {
  std::lock_guard Lock(Mutex);
  publish(Status.ready(OwnPid));
}

void SessionState::halt(Outcome OfProcess) {
  std::lock_guard Lock(Mutex);
  publish(Status.halt(std::move(OfProcess)));
}

void SessionState::end(Outcome Final, Deadline Until) {
  {
    std::lock_guard Lock(Mutex);
    publish(Status.end(std::move(Final)));
  }
  Callbacks.finish(Until);
}

void SessionState::dropSubscribers() {
  // They are destroyed after the lock is dropped, since they are the user's.
  Subscribers Dropped;
  std::lock_guard Lock(Mutex);
  std::swap(Dropped, Listeners);
}

ExecutorState SessionState::state() const {
  if (isInherited())
    return ExecutorState::Completed;
  std::lock_guard Lock(Mutex);
  return Status.State;
}

ExecutorStatus SessionState::waitFor(ExecutorState Goal, Deadline Until) const {
  if (isInherited()) {
    ExecutorStatus Ended;
    Ended.end(inheritedOutcome());
    return Ended;
  }
  std::unique_lock Lock(Mutex);
  auto IsThere = [&] { return hasReached(Status.State, Goal); };
  if (!Until.hasPassed())
    waitUntil(Changed, Lock, Until, IsThere);
  return Status;
}

void SessionState::subscribe(StateCallback Notify,
                             std::optional<ExecutorState> Goal,
                             Deadline Until) {
  if (isInherited())
    return Notify(state());
  std::unique_lock Lock(Mutex);
  if (ExecutorState Now = Status.State;
      hasReached(Now, Goal.value_or(ExecutorState::Completed))) {
    Lock.unlock();
    return Notify(Now);
  }
  Subscribers::ID Added =
      Listeners.add(std::make_shared<StateCallback>(std::move(Notify)), Goal);
  if (Until.isNever())
    return;
  // Whichever of the timer and the state takes the subscriber out, calls it.
  auto Expire = [this, Added] {
    std::unique_lock Lock(Mutex);
    Subscribers::Callback Late = Listeners.take(Added);
    ExecutorState Now = Status.State;
    Lock.unlock();
    if (Late)
      (*Late)(Now);
  };
  Callbacks.post(Expire, Until);
}

std::shared_ptr<ProcessControl> SessionState::process() const {
  if (isInherited())
    return nullptr;
  std::lock_guard Lock(Mutex);
  return Control.lock();
}

std::shared_ptr<Interruptible> SessionState::current() const {
  if (isInherited())
    return nullptr;
  std::lock_guard Lock(Mutex);
  return Current.lock();
}

} // namespace outboard
