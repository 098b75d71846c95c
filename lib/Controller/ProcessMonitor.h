//===- ProcessMonitor.h - One process, from launch to Outcome ---*- C++ -*-===//
///
/// \file
/// One thread takes the supervisor's events, runs the timers and concludes.
/// Other threads only add evidence and set timers, so there is one path to the
/// end, and each step on it has a timer that leads to the next. No callback of
/// the user's runs on that thread while there is a limit to enforce.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_CONTROLLER_PROCESSMONITOR_H
#define OUTBOARD_CONTROLLER_PROCESSMONITOR_H

#include "Controller/Escalation.h"
#include "Controller/OutputForwarder.h"
#include "Controller/SessionState.h"
#include "Process/Connection.h"

#include <set>

namespace outboard {

class Channel;

/// Thread-safe.
class ProcessMonitor final
    : public ProcessControl,
      public std::enable_shared_from_this<ProcessMonitor> {
public:
  /// Gets the Outcome, with no backtrace yet, and where the process was.
  using EndHandler =
      llvm::unique_function<void(Outcome, llvm::ArrayRef<RawStackFrame>)>;

  using EventSink = std::function<void(const ProcessEvent &)>;

  /// \p Watcher may be null.
  ProcessMonitor(std::unique_ptr<Supervisor> Watcher,
                 std::shared_ptr<SessionState> State,
                 const SessionOptions &Options, const ProcessOptions &Limits);

  /// Makes it the monitor of one process among a session's several. It then
  /// leaves the handles to the session's own, and the state alone unless it is
  /// the current process. The first call must come before start().
  void setMember(bool IsCurrent);

  /// Call it before start().
  llvm::Error forwardOutput(Connection &Route);
  /// Starts the thread, which is Thread::isOwnedBy() the SessionState. With no
  /// channel it is detached; otherwise join() must come before the channel is
  /// destroyed.
  llvm::Error start(Channel *TheChannel, EndHandler OnEnd);
  void join();
  /// For the EndHandler: waits for the callbacks to take the last of the
  /// output. False if they haven't, \p Patience after somebody has come to want
  /// the end.
  bool awaitOutput(std::optional<Duration> Patience = std::nullopt);
  /// \name Waiting for what has been written so far
  /// Each gives false if the deadline passes first.
  /// @{
  /// Asked, under no lock, whenever it does: gives a later one, or nothing.
  using Extension = llvm::function_ref<std::optional<Deadline>()>;
  /// Until a relay has brought it here: the session's own, and that member's.
  bool awaitRelay(MemberID Member, Deadline Until, Extension Extend = nullptr);
  /// Until the callbacks have had what is here.
  bool awaitSinks(Deadline Until, Extension Extend = nullptr);
  /// @}
  /// Has a monitor with no channel leave, whatever the executor is doing.
  void stopWatching();

  /// \name From the channel's side
  /// @{
  void gotSetup();
  /// The executor takes calls. \p Pid is the one that it gave itself, if any.
  void running(std::optional<int> Pid);
  /// The pid as the supervisor has it.
  std::optional<int> awaitPid();
  /// From now on, losing the channel is not an ending: a program may close
  /// every descriptor, or exec. The time limit starts afresh.
  void programStarted();
  /// Takes the time limit off, until restartClock().
  void stopClock();
  void restartClock();
  void channelClosed(const CloseReason &Why);
  /// A Hangup is about to be sent.
  void hangingUp();
  /// Gives up on the executor, and ends it. The first cause stands.
  void fail(OutcomeKind Kind, std::string Message);
  /// @}

  /// \name As the monitor of a whole family
  /// @{
  bool canFork() const;
  /// Lets go of the channel, and from now on gives \p Sink the members' events
  /// and the last one. False if the process is on its way out.
  bool handOver(EventSink Sink);
  /// Only a Fork has \p Files.
  void send(ProcessCommand Command, MemberFiles Files = {});
  bool isEnding() const;
  bool wasEndRequested() const;
  /// @}

  /// See Escalation.
  void interrupt();
  void dismiss(std::string Message);

  void signal(int Signal) override;
  void cancel() override;
  void kill() override;

  /// Runs \p Action on the monitor's thread, unless the Outcome comes first. It
  /// must be brief, and never the user's.
  TimerQueue::ID at(Deadline When, TimerQueue::Action Action);
  void cancelTimer(TimerQueue::ID Timer);

  bool isFar() const { return IsFar; }
  bool isLocal() const { return HasProcess && !IsFar; }
  bool hasProgramStarted() const;
  /// The signal that has the executor stopped, or zero.
  int stopSignal() const { return State->status().StopSignal; }
  void aboutToSuspend();

private:
  using Guard = std::unique_lock<std::mutex>;
  using OptionalTimer = std::optional<TimerQueue::ID>;

  // All of these need the lock.
  TimerQueue::ID addTimer(Deadline When, TimerQueue::Action Action);
  void disarm(OptionalTimer &Slot);
  void arm(OptionalTimer &Slot, std::optional<Duration> After, OutcomeKind Kind,
           std::string Message);
  void armConnectTimeout();
  void armTimeout();
  bool awaitMark(Guard &Lock, Deadline Until, Extension Extend,
                 llvm::function_ref<bool()> HasCome);
  bool hasOutputLeft() const {
    return ReachedMark != OutputForwarder::LastMark;
  }
  void take(const Escalation::Step &Next);
  void apply(const ProcessEvent &Event);
  void runTimers(Guard &Lock);
  void collectTheRest(Guard &Lock);

  void run(EndHandler &OnEnd);

  const Duration ConnectTimeout;
  const std::optional<Duration> Timeout, StopLimit;
  const bool HasProcess, IsFar;
  const std::shared_ptr<SessionState> State;
  Channel *TheChannel = nullptr;
  bool IsMember = false;

  mutable std::mutex Mutex;
  std::condition_variable Changed;
  /// Null once the process has ended.
  std::shared_ptr<Supervisor> Watcher;
  Escalation Policy;
  std::optional<int> StartedPid;
  bool IsRunning = false;
  uint64_t LastMark = 0, ReachedMark = OutputForwarder::LastMark;
  /// The flushes that a relay has yet to answer.
  std::set<int32_t> RelayMarks;
  bool UpdatesState = true;
  /// Set at most once.
  EventSink Family;
  Deadline::Clock::time_point StartTime = Deadline::Clock::now();

  TimerQueue Timers;
  /// When the thread will next look at the timers of its own accord.
  Deadline NextLook = Deadline::immediate();
  OptionalTimer ConnectTimer, RunTimer, StopTimer;

  OutputForwarder Output;
  Thread Runner;
};

/// A handle on an executor that this process has no channel to. The supervisor
/// is destroyed, with no command sent, when the last copy of the handle goes.
llvm::Expected<ExecutorHandle> watchOnly(std::unique_ptr<Supervisor> Watcher);

} // namespace outboard

#endif // OUTBOARD_CONTROLLER_PROCESSMONITOR_H
