//===- ExecutorHandle.h - Watching and ending an executor -------*- C++ -*-===//

#ifndef OUTBOARD_EXECUTORHANDLE_H
#define OUTBOARD_EXECUTORHANDLE_H

#include "outboard/Deadline.h"
#include "outboard/Outcome.h"

#include <functional>
#include <memory>

namespace outboard {

namespace detail {
class SessionState;
} // namespace detail

/// States only move forward, except among Running, Stopped and Halted.
enum class ExecutorState {
  Pending,          ///< Being started, or waiting in a scheduler's queue.
  Assigned,         ///< It has a node, but hasn't sent Setup yet.
  Running,          ///< It takes calls.
  Stopped,          ///< A signal has suspended it.
  Completed,        ///< It has ended; see the Outcome.
  FailedToSchedule, ///< It will never run; the Outcome gives the reason.
  Halted, ///< Its process has ended, but a checkpoint can be restored.
};

/// The state in words, such as "failed to schedule".
llvm::StringRef toString(ExecutorState State);

/// Refers to one executor, on any route. A handle may be copied, may outlive
/// its session, and may be used from any number of threads at once.
///
/// Callbacks run on a thread of the session's, one at a time and in order, or
/// at once on the caller's if there is nothing to wait for. They must not wait
/// for this executor or call into it. One that blocks holds up only the others.
///
/// In a child that the host has forked, the executor reads as ended, and is out
/// of reach.
class ExecutorHandle {
public:
  explicit ExecutorHandle(std::shared_ptr<detail::SessionState> Shared)
      : Shared(std::move(Shared)) {}

  /// Names the executor to people and, for a Slurm job, to attach(). Empty
  /// until the executor has a pid or a job number.
  std::string id() const;
  ExecutorState state() const;
  /// The process that runs JIT'd code, on its own machine.
  std::optional<int> pid() const;
  /// The node that a scheduler chose, or empty.
  std::string node() const;
  /// Why a scheduler is holding the job or has refused it, or empty.
  std::string reason() const;
  /// Has a value once the state is Completed or FailedToSchedule.
  std::optional<Outcome> outcome() const;

  /// While the state is Halted, how the process ended.
  std::optional<Outcome> halt() const;

  /// Waits for the Outcome. Returns nothing if the deadline passes first.
  std::optional<Outcome> wait(Deadline Until = Deadline::never()) const;

  /// Waits until the executor is in \p State or has left it behind for good, or
  /// the deadline passes. Returns the state that it is in then.
  ExecutorState waitFor(ExecutorState State,
                        Deadline Until = Deadline::never()) const;

  /// As above, but returns at once and gives the state to \p Then, exactly
  /// once.
  void waitFor(ExecutorState State, Deadline Until,
               std::function<void(ExecutorState)> Then) const;

  /// Calls \p Listener with each later state, the last one included. If the
  /// executor has already ended, calls it with that state.
  void subscribe(std::function<void(ExecutorState)> Listener) const;

  /// \name Ending it
  /// These return at once, and do nothing to an executor that has ended.
  /// @{

  /// Sends a signal to the executor alone.
  void signal(int Signal) const;
  /// Withdraws a queued job, or sends the executor and its descendants SIGTERM,
  /// and SIGKILL after SessionOptions::KillAfter.
  void cancel() const;
  /// If a call of yours is running, notes where it is and ends the process.
  /// That halts the session if it has a checkpoint, and otherwise ends it.
  void interrupt() const;

  /// Sends the executor and its descendants SIGKILL.
  void kill() const;
  /// @}

private:
  std::shared_ptr<detail::SessionState> Shared;
};

} // namespace outboard

#endif // OUTBOARD_EXECUTORHANDLE_H
