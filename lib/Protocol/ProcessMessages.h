//===- ProcessMessages.h - What passes to and from a keeper -----*- C++ -*-===//

#ifndef OUTBOARD_PROTOCOL_PROCESSMESSAGES_H
#define OUTBOARD_PROTOCOL_PROCESSMESSAGES_H

#include "Protocol/CrashRecord.h"
#include "outboard/Deadline.h"

#include "llvm/ADT/ArrayRef.h"

#include <optional>

namespace outboard {

/// Once a session has had a checkpoint, its processes are a *family*, whose
/// members the controller numbers. Zero stands for the session as a whole, and
/// for whichever member is its current process.
using MemberID = uint64_t;
/// The process that was launched.
inline constexpr MemberID FirstMember = 1;

/// Something that happened to an executor. The numbers are on the wire.
struct ProcessEvent {
  enum Kind : uint8_t {
    Queued = 0,   ///< A scheduler holds the job. Text: why.
    Assigned = 1, ///< Text: the node.
    Started = 2,  ///< Value: the pid.
    Stopped = 3,  ///< Value: the signal.
    Continued = 4,
    // Each of the next seven is the last event.
    Exited = 5,            ///< Value: the exit code.
    Signaled = 6,          ///< Value: the signal.
    TimedOut = 7,          ///< A limit on the far side ended it. Text: which.
    Lost = 8,              ///< Nobody can say how it ended. Text: why not.
    FailedToStart = 9,     ///< Text: why. Value: exec's errno, or zero.
    FailedToSchedule = 10, ///< Text: the scheduler's reason.
    BrokeProtocol = 11,    ///< A relay sent nonsense. Text: what.
    /// All that a Flush was for has come. Value: its number.
    Flushed = 12,
  };

  Kind What = Lost;
  int32_t Value = 0;
  std::string Text;

  // Of an ending, where known.
  std::optional<Duration> CPUTime;
  std::optional<uint64_t> MaxResidentBytes;
  std::optional<uint64_t> FaultAddress;
  bool IsStackOverflow = false;
  std::vector<RawStackFrame> Stack;

  MemberID Member = 0;
  /// Of Signaled: the forbidden call that a sandbox ended it for.
  std::string Syscall;

  bool isLast() const { return What >= Exited && What != Flushed; }

  std::string encode() const;
  static std::optional<ProcessEvent> decode(llvm::ArrayRef<char> Bytes);
};

/// Something to do to an executor. The numbers are on the wire.
struct ProcessCommand {
  enum Kind : uint8_t {
    /// Send signal Value to the executor alone.
    Signal = 0,
    /// It is being sent a Hangup: when it ends, kill its descendants.
    ExpectExit = 1,
    /// Note where it is, then send it and its descendants SIGTERM, and SIGKILL
    /// after Value nanoseconds. A job that is still queued is withdrawn.
    Terminate = 2,
    /// Send it and its descendants SIGKILL.
    Kill = 3,
    /// Send it SIGXCPU once it has used Value nanoseconds of CPU time. After a
    /// Hold, and with no Member, that is shared by the session's later
    /// processes.
    LimitCPU = 4,

    // The rest are for a supervisor that canFork().

    /// Checkpoint Value is about to be taken. While any is held, the end of the
    /// current process is only that member's last event.
    Hold = 5,
    /// Kill that checkpoint's parked process, and stop holding it.
    Drop = 6,
    /// Have it fork the new Member. If it has died, that fails with ESRCH.
    Fork = 7,
    /// Member is the current process from now on.
    Follow = 8,
    /// For a relay: send what the session's standard streams, and Member's,
    /// hold now, and then Flushed with this Value.
    Flush = 9,
    /// For a sandbox's keeper, and not through a relay: let it attach System V
    /// segment Value / 2, and write to that if Value is odd.
    Share = 10,
  };

  Kind What = Kill;
  uint64_t Value = 0;
  MemberID Member = 0;

  // Of Fork.
  /// The mask of the MemberFiles that come with it.
  uint8_t Files = 0;
  /// Unless it is zero, a lower limit than the checkpoint's.
  uint64_t MemoryLimit = 0;
  bool IsBranch = false;

  bool endsSession() const {
    return !Member && What >= ExpectExit && What <= Kill;
  }

  std::string encode() const;
  static std::optional<ProcessCommand> decode(llvm::ArrayRef<char> Bytes);
};

} // namespace outboard

#endif // OUTBOARD_PROTOCOL_PROCESSMESSAGES_H
