//===- ProcessMonitor.cpp - One executor, from launch to Outcome ----------===//

#include "Controller/ProcessMonitor.h"
#include "Channel/Channel.h"
#include "Support/Units.h"
#include "System/Signals.h"
#include "System/Time.h"

using namespace llvm;

namespace outboard {

/// How long a process whose channel has closed gets to end by itself, so that
/// its own status can be the cause; and then how long after SIGTERM.
static constexpr Duration SettleTime = 400ms;
/// How long a supervisor gets to confirm a SIGKILL.
static constexpr Duration ConfirmTime = 5s;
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

Expected<ExecutorHandle> watchOnly(std::unique_ptr<Supervisor> Watcher) {
  auto Life = std::make_shared<detail::Lifecycle>(
      std::move(Watcher), SessionOptions(), ProcessOptions());
  if (Error Err = Life->start(nullptr))
    return Err;
  // The monitor shares Life, so the handles need a count of their own.
  return ExecutorHandle({Life.get(), [Life](auto *) { Life->stopWatching(); }});
}

namespace detail {

Lifecycle::Lifecycle(std::unique_ptr<Supervisor> NewWatcher,
                     const SessionOptions &Options,
                     const ProcessOptions &Process)
    : ConnectTimeout(Options.ConnectTimeout), KillAfter(Options.KillAfter),
      Timeout(Options.Timeout), StopLimit(Options.HeartbeatTimeout),
      HasProcess(NewWatcher != nullptr),
      Watcher(HasProcess ? std::move(NewWatcher)
                         : std::make_unique<NoSupervisor>()) {
  Facts.IsFar = Watcher->isFar();
  Facts.CPULimit = Process.CPULimit;
  Facts.MemoryLimit = Process.MemoryLimit;
}

Error Lifecycle::start(Channel *NewCalls) {
  Guard Lock(Mutex);
  Calls = NewCalls;
  if (Calls)
    armConnectTimeout();
  else
    Facts.HasSetup = HasClosure = true;
  auto Body = [Self = shared_from_this()] { Self->monitor(); };
  if (Error Err = Thread::start("outboard-watch", Body).moveInto(Monitor))
    return Err;
  if (!Calls)
    Monitor.detach();
  return Error::success();
}

void Lifecycle::stopWatching() {
  Guard Lock(Mutex);
  Subscribers.clear();
  giveUpAfter(0s);
}

//===----------------------------------------------------------------------===//
// Timers
//===----------------------------------------------------------------------===//

Lifecycle::TimerID Lifecycle::addTimer(Deadline When,
                                       unique_function<void()> Action) {
  TimerID Timer(When, NextID++);
  if (!Watcher)
    return Timer;
  Timers.emplace(Timer, std::move(Action));
  if (When < NextLook) {
    NextLook = When;
    Watcher->interrupt();
  }
  return Timer;
}

Lifecycle::TimerID Lifecycle::at(Deadline When,
                                 unique_function<void()> Action) {
  Guard Lock(Mutex);
  return addTimer(When, std::move(Action));
}

void Lifecycle::cancelTimer(TimerID Timer) {
  Guard Lock(Mutex);
  Timers.erase(Timer);
}

/// Replaces the timer in \p Slot with one that fails the session, or with none.
void Lifecycle::arm(std::optional<TimerID> &Slot, std::optional<Duration> After,
                    OutcomeKind Kind, std::string Message) {
  if (Slot)
    Timers.erase(*std::exchange(Slot, std::nullopt));
  if (After)
    Slot = addTimer(*After, [this, Kind, Message = std::move(Message)] {
      fail(Kind, Message);
    });
}

void Lifecycle::armConnectTimeout() {
  arm(ConnectTimer, ConnectTimeout, OutcomeKind::LaunchError,
      std::string(Facts.HasSetup ? "the executor did not answer"
                                 : "the executor did not send Setup") +
          " within the connect timeout of " + formatDuration(ConnectTimeout));
}

void Lifecycle::armTimeout() {
  arm(RunTimer, Timeout, OutcomeKind::TimedOut,
      std::string(Facts.HasProgramStarted ? "the program" : "the executor") +
          " timed out after " + formatDuration(Timeout.value_or(0s)));
}

void Lifecycle::stopClock() {
  Guard Lock(Mutex);
  arm(RunTimer, std::nullopt, {}, {});
}

void Lifecycle::restartClock() {
  Guard Lock(Mutex);
  armTimeout();
}

//===----------------------------------------------------------------------===//
// Progress
//===----------------------------------------------------------------------===//

void Lifecycle::enter(ExecutorState Next) {
  if (State == Next)
    return;
  State = Next;
  Changed.notify_all();
  if (Subscribers.empty())
    return;
  Unannounced.emplace_back(Next, NextID);
  if (Watcher)
    Watcher->interrupt();
}

void Lifecycle::gotSetup() {
  Guard Lock(Mutex);
  Facts.HasSetup = true;
  armConnectTimeout();
}

void Lifecycle::running(std::optional<int> OwnPid) {
  Guard Lock(Mutex);
  arm(ConnectTimer, std::nullopt, {}, {});
  armTimeout();
  if (OwnPid)
    Pid = OwnPid;
  else if (HasProcess)
    Changed.wait_for(Lock, SettleTime, [&] { return Pid || HasLastEvent; });
  StartTime = Deadline::Clock::now();
  if (!hasEnded())
    enter(StopSignal ? ExecutorState::Stopped : ExecutorState::Running);
}

void Lifecycle::programStarted() {
  Guard Lock(Mutex);
  if (std::exchange(Facts.HasProgramStarted, true))
    return;
  StartTime = Deadline::Clock::now();
  armTimeout();
}

bool Lifecycle::hasProgramStarted() const {
  Guard Lock(Mutex);
  return Facts.HasProgramStarted;
}

int Lifecycle::stopSignal() const {
  Guard Lock(Mutex);
  return StopSignal;
}

void Lifecycle::aboutToSuspend() {
  Guard Lock(Mutex);
  std::shared_ptr<Supervisor> Far = Watcher;
  Lock.unlock();
  if (Far)
    Far->aboutToSuspend();
}

void Lifecycle::apply(const ProcessEvent &Event) {
  bool IsUp =
      State == ExecutorState::Running || State == ExecutorState::Stopped;
  switch (Event.What) {
  case ProcessEvent::Queued:
    Reason = Event.Text;
    arm(ConnectTimer, std::nullopt, {}, {});
    // The state is the same, but there is news about it.
    Unannounced.emplace_back(State, NextID);
    break;
  case ProcessEvent::Assigned:
    Node = Event.Text;
    Reason.clear();
    if (IsUp)
      break;
    if (Calls)
      armConnectTimeout();
    enter(ExecutorState::Assigned);
    break;
  case ProcessEvent::Started:
    if (!(IsUp && Pid) && Event.Value)
      Pid = Event.Value;
    if (!Calls)
      enter(ExecutorState::Running);
    break;
  case ProcessEvent::Stopped:
  case ProcessEvent::Continued:
    StopSignal = Event.What == ProcessEvent::Stopped ? Event.Value : 0;
    arm(StopTimer, StopSignal && !Facts.IsFar ? StopLimit : std::nullopt,
        OutcomeKind::Disconnected,
        "the executor stayed stopped, by " + signalName(StopSignal) +
            ", for the heartbeat timeout of " +
            formatDuration(StopLimit.value_or(0s)));
    if (IsUp)
      enter(StopSignal ? ExecutorState::Stopped : ExecutorState::Running);
    break;
  default:
    if (Event.What == ProcessEvent::FailedToSchedule)
      Reason = Event.Text;
    Facts.End = Event;
    StopSignal = 0;
    HasLastEvent = true;
  }
  Changed.notify_all();
}

//===----------------------------------------------------------------------===//
// Ending
//===----------------------------------------------------------------------===//

void Lifecycle::send(ProcessCommand Command) {
  if (Watcher && !HasLastEvent)
    Watcher->send(Command);
}

void Lifecycle::giveUpAfter(Duration Time) {
  addTimer(Time, [this] {
    Guard Lock(Mutex);
    apply({ProcessEvent::Lost, 0,
           "the executor was told to end, but that was never confirmed"});
  });
}

void Lifecycle::terminate(Duration Grace) {
  if (std::exchange(IsBeingEnded, true))
    return;
  send({ProcessCommand::Terminate, uint64_t(Grace.count())});
  giveUpAfter(std::min(Grace, Duration::max() - ConfirmTime) + ConfirmTime);
}

void Lifecycle::kill() {
  IsBeingEnded = true;
  send({ProcessCommand::Kill});
  giveUpAfter(ConfirmTime);
}

void Lifecycle::evictAfter(Duration Delay, Duration Grace) {
  addTimer(HasProcess ? Delay : 0s, [this, Grace] {
    Guard Lock(Mutex);
    CloseReason::Kind Why = Facts.Channel.What;
    bool IsProgramsAffair =
        Facts.HasProgramStarted &&
        (Why == CloseReason::Lost || Why == CloseReason::PeerHungUp);
    if (IsBeingEnded || (IsProgramsAffair && HasProcess))
      return;
    Facts.WasEvicted = Why != CloseReason::HungUp;
    terminate(Grace);
  });
}

void Lifecycle::dismiss() {
  Guard Lock(Mutex);
  Facts.WasRequested |= !HasLastEvent && !HasClosure;
  send({ProcessCommand::ExpectExit});
}

void Lifecycle::channelClosed(const CloseReason &Why) {
  Guard Lock(Mutex);
  if (hasEnded())
    return;
  Facts.Channel = Why;
  HasClosure = true;
  Changed.notify_all();
  if (Why.What == CloseReason::ProtocolError && !Facts.Own)
    Facts.Own = {OutcomeKind::ProtocolError, "protocol error: " + Why.Message};
  if (Why.What == CloseReason::ProtocolError ||
      Why.What == CloseReason::PeerError)
    send({ProcessCommand::ExpectExit});
  if (Why.What == CloseReason::HungUp || Why.What == CloseReason::PeerHungUp)
    evictAfter(KillAfter, KillAfter);
  else
    evictAfter(SettleTime, std::min(KillAfter, SettleTime));
}

void Lifecycle::fail(OutcomeKind Kind, std::string Message) {
  Guard Lock(Mutex);
  if (HasLastEvent || IsBeingEnded)
    return;
  if (!Facts.Own)
    Facts.Own = {Kind, std::move(Message)};
  terminate(Kind == OutcomeKind::TimedOut ? KillAfter
                                          : std::min(KillAfter, SettleTime));
}

void Lifecycle::runCallbacks(Guard &Lock) {
  while (!Unannounced.empty()) {
    auto [Entered, Horizon] = Unannounced.front();
    Unannounced.erase(Unannounced.begin());
    std::vector<StateCallback> Due;
    erase_if(Subscribers, [&, Entered = Entered,
                           Horizon = Horizon](const Subscriber &Each) {
      if (Each.ID >= Horizon || (Each.Goal && !hasReached(Entered, *Each.Goal)))
        return false;
      Due.push_back(Each.Notify);
      return Each.Goal || Entered >= ExecutorState::Completed;
    });
    Lock.unlock();
    for (StateCallback &Notify : std::exchange(Due, {}))
      Notify(Entered);
    Lock.lock();
  }
  while (!HasLastEvent && !Timers.empty() &&
         Timers.begin()->first.first.hasPassed()) {
    auto Timer = Timers.extract(Timers.begin());
    Lock.unlock();
    std::exchange(Timer.mapped(), nullptr)();
    Lock.lock();
  }
}

void Lifecycle::monitor() {
  Thread::setOwner(this);
  Guard Lock(Mutex);
  while (!HasLastEvent) {
    Deadline Until = NextLook =
        Timers.empty() ? Deadline::never() : Timers.begin()->first.first;
    Supervisor &Source = *Watcher;
    Lock.unlock();
    std::optional<ProcessEvent> Event = Source.next(Until);
    std::string Name = Source.id();
    Lock.lock();
    NextLook = Deadline::immediate();
    ID = std::move(Name);
    if (Event)
      apply(*Event);
    runCallbacks(Lock);
  }
  conclude(Lock);
}

void Lifecycle::conclude(Guard &Lock) {
  Deadline::Clock::time_point EndTime = Deadline::Clock::now();
  if (Calls) {
    // The executor's last frames may hold results, and its Hangup.
    Lock.unlock();
    if (HasProcess)
      Calls->drain();
    else
      Calls->hangUp();
    Lock.lock();
    Changed.wait_for(Lock, DrainTime, [&] { return HasClosure; });
  }

  std::shared_ptr<Supervisor> Leaving = std::move(Watcher);
  auto Unfired = std::exchange(Timers, {});
  Lock.unlock();
  Leaving.reset();
  Unfired.clear();
  std::vector<StackFrame> Backtrace = Symbols.symbolize(Facts.End.Stack);
  // A handle may be kept for long after, and shouldn't keep every object.
  Symbols.clear();
  Lock.lock();

  Ending = judge(Facts);
  Ending->WallTime = std::max(EndTime - StartTime, Duration::zero());
  if (Ending->Kind == OutcomeKind::TimedOut ||
      (Ending->Kind == OutcomeKind::Signaled && !Ending->Requested))
    Ending->Backtrace = std::move(Backtrace);
  enter(Facts.End.What == ProcessEvent::FailedToSchedule
            ? ExecutorState::FailedToSchedule
            : ExecutorState::Completed);
  // Subscribers first, so that a pool has dropped the executor by the time a
  // failed call is seen.
  runCallbacks(Lock);
  Lock.unlock();
  if (Calls)
    Calls->finish(*Ending);
}

} // namespace detail
} // namespace outboard
