//===- ProcessMonitor.cpp - One process, from launch to Outcome -----------===//

#include "Controller/ProcessMonitor.h"
#include "Channel/Channel.h"
#include "Support/Units.h"
#include "System/Signals.h"
#include "System/Time.h"

using namespace llvm;

namespace outboard {

/// How long the frames of a dead executor may take to read.
static constexpr Duration DrainTime = 1s;

namespace {
/// Stands in where there is no process: giving up on the peer is the end of it.
class NoSupervisor final : public Supervisor {
public:
  std::optional<ProcessEvent> next(Deadline Until) override {
    std::unique_lock Lock(Mutex);
    waitUntil(Changed, Lock, Until,
              [&] { return std::exchange(IsInterrupted, false); });
    return IsOver ? std::optional(ProcessEvent{ProcessEvent::Lost})
                  : std::nullopt;
  }
  void interrupt() override { send({ProcessCommand::Signal}); }
  void send(ProcessCommand Command) override {
    std::lock_guard Lock(Mutex);
    IsOver |= Command.What == ProcessCommand::Terminate ||
              Command.What == ProcessCommand::Kill;
    IsInterrupted = true;
    Changed.notify_all();
  }

private:
  std::mutex Mutex;
  std::condition_variable Changed;
  bool IsInterrupted = false, IsOver = false;
};
} // namespace

ProcessMonitor::ProcessMonitor(std::unique_ptr<Supervisor> NewWatcher,
                               std::shared_ptr<SessionState> State,
                               const SessionOptions &Options,
                               const ProcessOptions &Limits)
    : ConnectTimeout(Options.ConnectTimeout), Timeout(Options.Timeout),
      StopLimit(Options.HeartbeatTimeout), HasProcess(NewWatcher != nullptr),
      IsFar(HasProcess && NewWatcher->isFar()), State(std::move(State)),
      Watcher(HasProcess ? std::move(NewWatcher)
                         : std::make_unique<NoSupervisor>()),
      Policy({.IsFar = IsFar,
              .CPULimit = Limits.CPULimit,
              .MemoryLimit = Limits.MemoryLimit},
             Options.KillAfter, HasProcess) {}

Error ProcessMonitor::forwardOutput(Connection &Route) {
  if (!Route.Output)
    return Error::success();
  ReachedMark = 0;
  return Output.start(std::move(Route.Output), std::move(Route.OnStdout),
                      std::move(Route.OnStderr), State.get(),
                      [this](uint64_t Mark) {
                        Guard Lock(Mutex);
                        ReachedMark = Mark;
                        Changed.notify_all();
                      });
}

Error ProcessMonitor::start(Channel *NewChannel, EndHandler OnEnd) {
  if (!IsMember)
    State->setProcess(weak_from_this());
  Guard Lock(Mutex);
  TheChannel = NewChannel;
  if (TheChannel)
    armConnectTimeout();
  else
    Policy.gotSetup();
  auto Body = [Self = shared_from_this(), OnEnd = std::move(OnEnd)]() mutable {
    Self->run(OnEnd);
  };
  if (Error Err =
          Thread::start("outboard-watch", std::move(Body)).moveInto(Runner))
    return Err;
  if (!NewChannel)
    Runner.detach();
  return Error::success();
}

void ProcessMonitor::setMember(bool IsCurrent) {
  Guard Lock(Mutex);
  if (!IsMember)
    IsMember = true;
  UpdatesState = IsCurrent;
}

void ProcessMonitor::join() {
  Runner.join();
  Output.join();
}

void ProcessMonitor::stopWatching() {
  Guard Lock(Mutex);
  take({.GiveUpAfter = 0s});
}

//===----------------------------------------------------------------------===//
// Timers
//===----------------------------------------------------------------------===//

TimerQueue::ID ProcessMonitor::addTimer(Deadline When,
                                        TimerQueue::Action Action) {
  if (When < NextLook) {
    NextLook = When;
    Changed.notify_all();
    if (Watcher)
      Watcher->interrupt();
  }
  return Timers.add(When, std::move(Action));
}

TimerQueue::ID ProcessMonitor::at(Deadline When, TimerQueue::Action Action) {
  Guard Lock(Mutex);
  return addTimer(When, std::move(Action));
}

void ProcessMonitor::cancelTimer(TimerQueue::ID Timer) {
  Guard Lock(Mutex);
  Timers.cancel(Timer);
}

void ProcessMonitor::runTimers(Guard &Lock) {
  while (TimerQueue::Action Due = Timers.takeDue()) {
    Lock.unlock();
    std::exchange(Due, nullptr)();
    Lock.lock();
  }
}

void ProcessMonitor::disarm(OptionalTimer &Slot) {
  if (Slot)
    Timers.cancel(*std::exchange(Slot, std::nullopt));
}

/// Replaces the timer in \p Slot with one that fails the session, or with none.
void ProcessMonitor::arm(OptionalTimer &Slot, std::optional<Duration> After,
                         OutcomeKind Kind, std::string Message) {
  disarm(Slot);
  if (After)
    Slot = addTimer(*After, [this, Kind, Message = std::move(Message)] {
      fail(Kind, Message);
    });
}

void ProcessMonitor::armConnectTimeout() {
  arm(ConnectTimer, ConnectTimeout, OutcomeKind::LaunchError,
      std::string(Policy.evidence().HasSetup
                      ? "the executor did not answer"
                      : "the executor did not send Setup") +
          " within the connect timeout of " + formatDuration(ConnectTimeout));
}

void ProcessMonitor::armTimeout() {
  arm(RunTimer, Timeout, OutcomeKind::TimedOut,
      std::string(Policy.evidence().HasProgramStarted ? "the program"
                                                      : "the executor") +
          " timed out after " + formatDuration(Timeout.value_or(0s)));
}

void ProcessMonitor::stopClock() {
  Guard Lock(Mutex);
  disarm(RunTimer);
}

void ProcessMonitor::restartClock() {
  Guard Lock(Mutex);
  armTimeout();
}

//===----------------------------------------------------------------------===//
// Progress
//===----------------------------------------------------------------------===//

void ProcessMonitor::gotSetup() {
  Guard Lock(Mutex);
  Policy.gotSetup();
  armConnectTimeout();
}

std::optional<int> ProcessMonitor::awaitPid() {
  Guard Lock(Mutex);
  waitUntil(Changed, Lock, ConnectTimeout, [&] {
    return !HasProcess || StartedPid || Policy.hasProcessEnded();
  });
  return StartedPid;
}

void ProcessMonitor::running(std::optional<int> Pid) {
  Guard Lock(Mutex);
  IsRunning = true;
  disarm(ConnectTimer);
  armTimeout();
  auto HasStarted = [&] { return StartedPid || Policy.hasProcessEnded(); };
  // Setup can overtake a relay's events, which name the job and the node.
  if (Watcher && Watcher->reportsPlace())
    waitUntil(Changed, Lock, ConnectTimeout, HasStarted);
  else if (!Pid && HasProcess)
    Changed.wait_for(Lock, Escalation::SettleTime, HasStarted);
  StartTime = Deadline::Clock::now();
  if (UpdatesState)
    State->ready(Pid);
}

void ProcessMonitor::programStarted() {
  Guard Lock(Mutex);
  if (Policy.evidence().HasProgramStarted)
    return;
  Policy.programStarted();
  StartTime = Deadline::Clock::now();
  armTimeout();
}

bool ProcessMonitor::hasProgramStarted() const {
  Guard Lock(Mutex);
  return Policy.evidence().HasProgramStarted;
}

void ProcessMonitor::aboutToSuspend() {
  Guard Lock(Mutex);
  std::shared_ptr<Supervisor> Far = Watcher;
  Lock.unlock();
  if (Far)
    Far->aboutToSuspend();
}

bool ProcessMonitor::canFork() const {
  Guard Lock(Mutex);
  // Once it has ended, that is the better reason to give.
  return HasProcess && (!Watcher || Watcher->canFork());
}

bool ProcessMonitor::handOver(EventSink Sink) {
  Guard Lock(Mutex);
  if (Policy.hasProcessEnded() || Policy.hasChannelClosed() ||
      Policy.isEndWanted())
    return false;
  TheChannel = nullptr;
  disarm(StopTimer);
  Family = std::move(Sink);
  return true;
}

void ProcessMonitor::send(ProcessCommand Command, MemberFiles Files) {
  Guard Lock(Mutex);
  if (Policy.hasProcessEnded())
    return;
  if (Command.What == ProcessCommand::Fork)
    Watcher->fork(Command, std::move(Files));
  else
    Watcher->send(Command);
}

bool ProcessMonitor::isEnding() const {
  Guard Lock(Mutex);
  return Policy.hasProcessEnded() || Policy.isEndWanted();
}

bool ProcessMonitor::wasEndRequested() const {
  Guard Lock(Mutex);
  return Policy.evidence().WasRequested;
}

void ProcessMonitor::apply(const ProcessEvent &Event) {
  if (Policy.hasProcessEnded())
    return;
  if (UpdatesState && Event.What != ProcessEvent::Flushed)
    State->apply(Event);
  switch (Event.What) {
  case ProcessEvent::Queued:
    disarm(ConnectTimer);
    break;
  case ProcessEvent::Assigned:
    if (TheChannel && !IsRunning)
      armConnectTimeout();
    break;
  case ProcessEvent::Started:
    if (Event.Value)
      StartedPid = Event.Value;
    if (!TheChannel)
      State->ready(std::nullopt);
    break;
  case ProcessEvent::Stopped:
    arm(StopTimer, IsFar ? std::nullopt : StopLimit, OutcomeKind::Disconnected,
        "the executor stayed stopped, by " + signalName(Event.Value) +
            ", for the heartbeat timeout of " +
            formatDuration(StopLimit.value_or(0s)));
    break;
  case ProcessEvent::Continued:
    disarm(StopTimer);
    break;
  case ProcessEvent::Flushed:
    RelayMarks.erase(Event.Value);
    break;
  default:
    Policy.processEnded(Event);
  }
  Changed.notify_all();
}

//===----------------------------------------------------------------------===//
// Ending
//===----------------------------------------------------------------------===//

void ProcessMonitor::take(const Escalation::Step &Next) {
  // There may be only the output left to wait for.
  if (Policy.hasProcessEnded())
    return Changed.notify_all();
  if (Next.Command)
    Watcher->send(*Next.Command);
  if (Next.CheckAfter)
    addTimer(*Next.CheckAfter, [this] {
      Guard Lock(Mutex);
      take(Policy.lingered());
    });
  if (Next.GiveUpAfter)
    addTimer(*Next.GiveUpAfter, [this] {
      Guard Lock(Mutex);
      apply({ProcessEvent::Lost, 0,
             "the executor was told to end, but that was never confirmed"});
    });
}

void ProcessMonitor::signal(int Signal) {
  Guard Lock(Mutex);
  take({.Command = {{ProcessCommand::Signal, uint64_t(Signal)}}});
}

void ProcessMonitor::cancel() {
  Guard Lock(Mutex);
  take(Policy.cancel());
}

void ProcessMonitor::kill() {
  Guard Lock(Mutex);
  take(Policy.kill());
}

void ProcessMonitor::interrupt() {
  Guard Lock(Mutex);
  take(Policy.interrupt());
  Changed.notify_all();
}

void ProcessMonitor::dismiss(std::string Message) {
  Guard Lock(Mutex);
  take(Policy.dismiss(std::move(Message)));
}

void ProcessMonitor::hangingUp() {
  Guard Lock(Mutex);
  take(Policy.hangingUp());
}

void ProcessMonitor::fail(OutcomeKind Kind, std::string Message) {
  Guard Lock(Mutex);
  take(Policy.fail(Kind, std::move(Message)));
}

void ProcessMonitor::channelClosed(const CloseReason &Why) {
  Guard Lock(Mutex);
  take(Policy.channelClosed(Why));
  Changed.notify_all();
}

/// A dead executor's last frames may hold results and its Hangup.
void ProcessMonitor::collectTheRest(Guard &Lock) {
  Output.finish();
  if (TheChannel) {
    Lock.unlock();
    if (HasProcess)
      TheChannel->drain();
    else
      TheChannel->hangUp();
    Lock.lock();
    Changed.wait_for(Lock, DrainTime,
                     [&] { return Policy.hasChannelClosed(); });
  }

  std::shared_ptr<Supervisor> Leaving = std::move(Watcher);
  Lock.unlock();
  Leaving.reset();
  Lock.lock();
}

bool ProcessMonitor::awaitOutput(std::optional<Duration> Patience) {
  Guard Lock(Mutex);
  Deadline GiveUp;
  // However long the user's callbacks take, calls still meet their deadlines.
  while (hasOutputLeft() && !GiveUp.hasPassed()) {
    if (Patience && GiveUp.isNever() && Policy.isEndWanted())
      GiveUp = *Patience;
    Deadline Until = NextLook = Timers.next();
    bool WasWanted = Policy.isEndWanted();
    waitUntil(Changed, Lock, std::min(Until, GiveUp), [&] {
      return !hasOutputLeft() || NextLook < Until ||
             Policy.isEndWanted() != WasWanted;
    });
    runTimers(Lock);
  }
  return !hasOutputLeft();
}

bool ProcessMonitor::awaitMark(Guard &Lock, Deadline Until, Extension Extend,
                               function_ref<bool()> HasCome) {
  while (!waitUntil(Changed, Lock, Until, HasCome)) {
    Lock.unlock();
    std::optional<Deadline> Later = Extend ? Extend() : std::nullopt;
    Lock.lock();
    if (!Later)
      return false;
    Until = *Later;
  }
  return true;
}

bool ProcessMonitor::awaitRelay(MemberID Member, Deadline Until,
                                Extension Extend) {
  Guard Lock(Mutex);
  if (!IsFar || Policy.hasProcessEnded())
    return true;
  auto Mark = int32_t(++LastMark % INT32_MAX);
  RelayMarks.insert(Mark);
  Watcher->send({ProcessCommand::Flush, uint64_t(Mark), Member});
  bool HasCome = awaitMark(Lock, Until, Extend, [&] {
    return !RelayMarks.contains(Mark) || Policy.hasProcessEnded();
  });
  RelayMarks.erase(Mark);
  return HasCome;
}

bool ProcessMonitor::awaitSinks(Deadline Until, Extension Extend) {
  Guard Lock(Mutex);
  if (!hasOutputLeft() || Output.isIdle())
    return true;
  uint64_t Mark = ++LastMark;
  if (!Policy.hasProcessEnded())
    Output.mark(Mark);
  return awaitMark(Lock, Until, Extend, [&] { return ReachedMark >= Mark; });
}

void ProcessMonitor::run(EndHandler &OnEnd) {
  Thread::setOwner(State.get());
  Guard Lock(Mutex);
  while (!Policy.hasProcessEnded()) {
    Deadline Until = NextLook = Timers.next();
    Supervisor &Source = *Watcher;
    Lock.unlock();
    std::optional<ProcessEvent> Event = Source.next(Until);
    if (!IsMember)
      State->setID(Source.id());
    Lock.lock();
    NextLook = Deadline::immediate();
    if (Event && !Event->Member)
      apply(*Event);
    else if (Event && Family)
      Family(*Event);
    runTimers(Lock);
  }
  Deadline::Clock::time_point EndTime = Deadline::Clock::now();
  if (Family)
    Family(Policy.evidence().End);
  collectTheRest(Lock);

  Outcome Ending = judge(Policy.evidence());
  Ending.WallTime = std::max(EndTime - StartTime, Duration::zero());
  Lock.unlock();
  // Nothing changes the last event now.
  OnEnd(std::move(Ending), Policy.evidence().End.Stack);
}

Expected<ExecutorHandle> watchOnly(std::unique_ptr<Supervisor> Watcher) {
  std::shared_ptr<SessionState> State;
  if (Error Err = SessionState::create().moveInto(State))
    return Err;
  State->callbacks().detach();
  auto End = [State](Outcome Ending, ArrayRef<RawStackFrame>) {
    State->end(std::move(Ending), Deadline::immediate());
  };
  auto Monitor = std::make_shared<ProcessMonitor>(
      std::move(Watcher), State, SessionOptions(), ProcessOptions());
  if (Error Err = Monitor->start(nullptr, End)) {
    End({}, {});
    return Err;
  }
  // The threads share the state, so the handles need a count of their own.
  return ExecutorHandle({State.get(), [Monitor](SessionState *Shared) {
                           if (Shared->isInherited())
                             return;
                           Shared->dropSubscribers();
                           Monitor->stopWatching();
                         }});
}

} // namespace outboard
