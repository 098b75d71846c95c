//===- ProcessMonitor.h - One executor, from launch to Outcome --*- C++ -*-===//
///
/// \file
/// This is what an ExecutorHandle refers to. One thread, the monitor, takes the
/// supervisor's events, runs the timers and the callbacks, and concludes. Other
/// threads only add evidence and set timers, so there is one path to the end,
/// and each step on it has a timer that leads to the next.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_CONTROLLER_PROCESSMONITOR_H
#define OUTBOARD_CONTROLLER_PROCESSMONITOR_H

#include "Controller/Verdict.h"
#include "Symbolize/Symbolizer.h"
#include "System/Thread.h"
#include "outboard/ExecutorHandle.h"

#include <condition_variable>

namespace outboard {

class Channel;

/// A handle on an executor that this process has no channel to. The supervisor
/// is destroyed, with no command sent, when the last copy of the handle goes.
llvm::Expected<ExecutorHandle> watchOnly(std::unique_ptr<Supervisor> Watcher);

namespace detail {

/// Thread-safe.
class Lifecycle : public std::enable_shared_from_this<Lifecycle> {
public:
  using StateCallback = std::function<void(ExecutorState)>;
  using TimerID = std::pair<Deadline, uint64_t>;

  /// \p Watcher may be null. Only the limits of \p Process are used.
  Lifecycle(std::unique_ptr<Supervisor> Watcher, const SessionOptions &Options,
            const ProcessOptions &Process);

  /// Starts the monitor, which will finish \p Calls. With no channel it is
  /// detached; otherwise join() must come before the channel is destroyed.
  llvm::Error start(Channel *Calls);
  void join() { Monitor.join(); }
  bool isOnMonitor() const { return Thread::isOwnedBy(this); }
  /// Has a monitor with no channel leave, whatever the executor is doing.
  void stopWatching();

  /// \name From the session
  /// @{
  void gotSetup();
  /// The executor takes calls. \p Pid is the one that it gave itself, if any.
  void running(std::optional<int> Pid);
  /// From now on, losing the channel is not an ending: a program may close
  /// every descriptor, or exec. The time limit starts afresh.
  void programStarted();
  /// Takes the time limit off, until restartClock().
  void stopClock();
  void restartClock();
  void channelClosed(const CloseReason &Why);
  /// A Hangup is about to be sent.
  void dismiss();
  /// Gives up on the executor, and ends it. The first cause stands.
  void fail(OutcomeKind Kind, std::string Message);
  /// @}

  /// Runs \p Action on the monitor, unless the executor has ended by then.
  TimerID at(Deadline When, llvm::unique_function<void()> Action);
  void cancelTimer(TimerID Timer);

  Symbolizer &symbolizer() { return Symbols; }
  bool isFar() const { return Facts.IsFar; }
  bool isLocal() const { return HasProcess && !isFar(); }
  bool hasProgramStarted() const;
  /// The signal that has the executor stopped, or zero.
  int stopSignal() const;
  void aboutToSuspend();

private:
  friend class outboard::ExecutorHandle;
  using Guard = std::unique_lock<std::mutex>;

  struct Subscriber {
    uint64_t ID;
    /// With a goal, it is called once: at that state or past it.
    std::optional<ExecutorState> Goal;
    StateCallback Notify;
  };

  // All of these need the lock.
  TimerID addTimer(Deadline When, llvm::unique_function<void()> Action);
  void arm(std::optional<TimerID> &Slot, std::optional<Duration> After,
           OutcomeKind Kind, std::string Message);
  void armConnectTimeout();
  void armTimeout();
  void enter(ExecutorState Next);
  void send(ProcessCommand Command);
  void terminate(Duration Grace);
  void kill();
  void giveUpAfter(Duration Time);
  void evictAfter(Duration Delay, Duration Grace);
  void apply(const ProcessEvent &Event);
  void runCallbacks(Guard &Lock);
  void conclude(Guard &Lock);
  bool hasEnded() const { return Ending.has_value(); }

  static bool hasReached(ExecutorState Now, ExecutorState Goal);
  void monitor();

  const Duration ConnectTimeout, KillAfter;
  const std::optional<Duration> Timeout, StopLimit;
  const bool HasProcess;
  Channel *Calls = nullptr;
  Symbolizer Symbols;

  mutable std::mutex Mutex;
  mutable std::condition_variable Changed;
  /// Null once the executor has ended.
  std::shared_ptr<Supervisor> Watcher;
  Evidence Facts;
  bool HasLastEvent = false, HasClosure = false, IsBeingEnded = false;
  Deadline::Clock::time_point StartTime = Deadline::Clock::now();

  ExecutorState State = ExecutorState::Pending;
  std::optional<int> Pid;
  int StopSignal = 0;
  std::string ID, Node, Reason;
  std::optional<Outcome> Ending;

  uint64_t NextID = 0;
  std::map<TimerID, llvm::unique_function<void()>> Timers;
  /// When the monitor will next look at the timers of its own accord.
  Deadline NextLook = Deadline::immediate();
  std::optional<TimerID> ConnectTimer, RunTimer, StopTimer;
  /// Each with the NextID of its time: later subscribers don't hear of it.
  std::vector<std::pair<ExecutorState, uint64_t>> Unannounced;
  std::vector<Subscriber> Subscribers;
  Thread Monitor;
};

} // namespace detail
} // namespace outboard

#endif // OUTBOARD_CONTROLLER_PROCESSMONITOR_H
