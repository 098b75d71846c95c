//===- SessionState.h - What an ExecutorHandle refers to --------*- C++ -*-===//

#ifndef OUTBOARD_CONTROLLER_SESSIONSTATE_H
#define OUTBOARD_CONTROLLER_SESSIONSTATE_H

#include "Controller/CallbackThread.h"
#include "Controller/Subscribers.h"
#include "System/ForkDetector.h"

namespace outboard {

/// What a handle can do to a session's process. None of these waits.
class ProcessControl {
public:
  virtual void signal(int Signal) = 0;
  virtual void cancel() = 0;
  virtual void kill() = 0;

protected:
  ~ProcessControl() = default;
};

/// The process that is running the session's calls.
class Interruptible {
public:
  virtual void interrupt() = 0;

protected:
  ~Interruptible() = default;
};

namespace detail {

/// A session's status, for any thread to read or wait on, and its subscribers.
/// It outlives the session for as long as a handle does. Thread-safe.
class SessionState {
public:
  using StateCallback = std::function<void(ExecutorState)>;

  /// Starts the thread for callbacks, which runs until end().
  static llvm::Expected<std::shared_ptr<SessionState>> create();

  /// \name For the session
  /// @{
  void setProcess(std::weak_ptr<ProcessControl> New);
  void setCurrent(std::weak_ptr<Interruptible> New);
  void setID(std::string ID);
  void apply(const ProcessEvent &Event);
  void ready(std::optional<int> OwnPid);
  void halt(Outcome OfProcess);
  /// Gives the subscribers until \p Until to hear of it.
  void end(Outcome Final, Deadline Until);
  void dropSubscribers();
  CallbackThread &callbacks() { return Callbacks; }
  /// @}

  /// \name For a handle
  /// @{
  ExecutorState state() const;
  ExecutorStatus status() const {
    return waitFor(ExecutorState::Completed, Deadline::immediate());
  }
  ExecutorStatus waitFor(ExecutorState Goal, Deadline Until) const;
  /// As Subscribers::add(). At \p Until it hears of the state as it is then.
  void subscribe(StateCallback Notify,
                 std::optional<ExecutorState> Goal = std::nullopt,
                 Deadline Until = Deadline::never());
  /// Null if there is none.
  std::shared_ptr<ProcessControl> process() const;
  std::shared_ptr<Interruptible> current() const;
  /// @}

  /// Whether this is a forked child's copy, which has no threads and whose
  /// locks may be held for ever. It reads as ended, and does nothing.
  bool isInherited() const { return Origin.hasForked(); }

private:
  void publish(bool HasChanged);

  const ForkDetector Origin;
  mutable std::mutex Mutex;
  mutable std::condition_variable Changed;
  ExecutorStatus Status;
  Subscribers Listeners;
  std::weak_ptr<ProcessControl> Control;
  std::weak_ptr<Interruptible> Current;
  CallbackThread Callbacks;
};

} // namespace detail

using detail::SessionState;

} // namespace outboard

#endif // OUTBOARD_CONTROLLER_SESSIONSTATE_H
