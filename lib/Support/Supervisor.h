//===- Supervisor.h - Whoever watches an executor's process -----*- C++ -*-===//

#ifndef OUTBOARD_SUPPORT_SUPERVISOR_H
#define OUTBOARD_SUPPORT_SUPERVISOR_H

#include "Support/StackCapture.h"
#include "outboard/Deadline.h"

#include "llvm/ADT/ArrayRef.h"

#include <optional>

namespace outboard {

/// Something that happened to an executor. The numbers are on the wire.
struct ProcessEvent {
  enum Kind : uint8_t {
    Queued = 0,   ///< A scheduler holds the job. Text: why.
    Assigned = 1, ///< Text: the node.
    Started = 2,  ///< Value: the pid.
    Stopped = 3,  ///< Value: the signal.
    Continued = 4,
    // Each of the rest is the last event.
    Exited = 5,            ///< Value: the exit code.
    Signaled = 6,          ///< Value: the signal.
    TimedOut = 7,          ///< A limit on the far side ended it. Text: which.
    Lost = 8,              ///< Nobody can say how it ended. Text: why not.
    FailedToStart = 9,     ///< Text: why. Value: exec's errno, or zero.
    FailedToSchedule = 10, ///< Text: the scheduler's reason.
    BrokeProtocol = 11,    ///< A relay sent nonsense. Text: what.
  };

  Kind What = Lost;
  int32_t Value = 0;
  std::string Text;

  // Of an ending, where known.
  std::optional<Duration> CPUTime;
  std::optional<uint64_t> MaxResidentBytes;
  std::optional<uint64_t> FaultAddress;
  bool IsStackOverflow = false;
  std::vector<RawFrame> Stack;

  bool isLast() const { return What >= Exited; }

  std::string encode() const;
  static std::optional<ProcessEvent> decode(llvm::ArrayRef<char> Bytes);
};

/// Something to do to an executor. The numbers are on the wire.
struct ProcessCommand {
  enum Kind : uint8_t {
    /// Send signal Value to the executor alone.
    Signal = 0,
    /// It is being sent a Hangup: when it ends, kill its descendants.
    Dismiss = 1,
    /// Note where it is, then send it and its descendants SIGTERM, and SIGKILL
    /// after Value nanoseconds. A job that is still queued is withdrawn.
    Terminate = 2,
    /// Send it and its descendants SIGKILL.
    Kill = 3,
    /// Send it SIGXCPU once it has used Value nanoseconds of CPU time.
    LimitCPU = 4,
  };

  Kind What = Kill;
  uint64_t Value = 0;

  std::string encode() const;
  static std::optional<ProcessCommand> decode(llvm::ArrayRef<char> Bytes);
};

/// A keeper, a direct child or a relay, as the rest of the code sees it.
///
/// One thread calls next(); any may call the rest. Destroying a supervisor
/// ends an executor that still runs, and takes a bounded time.
class Supervisor {
public:
  virtual ~Supervisor();

  /// Waits for the next event. Gives none after interrupt(), at the deadline,
  /// or when it pleases. By the time of the last event, all that the executor
  /// sent can be read from its transport without waiting, and its output has
  /// been delivered.
  virtual std::optional<ProcessEvent> next(Deadline Until) = 0;

  /// Makes the current or the next call of next() return.
  virtual void interrupt() = 0;

  /// Never blocks. Does nothing once the executor has ended.
  virtual void send(ProcessCommand Command) = 0;

  /// What ExecutorHandle::id() says, where a pid won't do.
  virtual std::string id() const { return {}; }

  /// Whether the executor is on another machine, or may be. Then the last event
  /// may trail the end of the frames by any time, and the supervisor itself
  /// reports silence, as Lost.
  virtual bool isFar() const { return false; }

  /// Says that this whole process is about to be suspended, and returns when
  /// the far side has been told or a short time has passed.
  virtual void aboutToSuspend() {}
};

} // namespace outboard

#endif // OUTBOARD_SUPPORT_SUPERVISOR_H
