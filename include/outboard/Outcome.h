//===- Outcome.h - How a session ended --------------------------*- C++ -*-===//

#ifndef OUTBOARD_OUTCOME_H
#define OUTBOARD_OUTCOME_H

#include "outboard/Deadline.h"

#include "llvm/ADT/StringRef.h"

#include <cstdint>
#include <optional>
#include <string>
#include <system_error>
#include <vector>

namespace llvm {
class raw_ostream;
} // namespace llvm

namespace outboard {

/// One function on the executor's stack. What is unknown is empty or zero.
struct StackFrame {
  uint64_t Address = 0;
  /// Demangled.
  std::string Function;
  std::string File;
  unsigned Line = 0;
  /// The object or shared library that holds the code.
  std::string Module;
  /// How many frames this one stands for. Deep recursion is folded.
  uint64_t Repeats = 1;
};

enum class OutcomeKind {
  Exited,        ///< The executor exited, or hung up without an error.
  Signaled,      ///< A signal killed the executor.
  TimedOut,      ///< It ran past its time limit and was ended.
  Disconnected,  ///< No Hangup came, and there was no process to ask.
  PeerError,     ///< A Hangup carried an error.
  ProtocolError, ///< The peer broke the protocol.
  LinkError,     ///< The program could not be linked.
  LaunchError,   ///< The executor never came up.
  Interrupted,   ///< interrupt() or a restore ended it in the middle of a call.
  Violation,     ///< Confined code made a forbidden system call.
};

/// The kind as a report spells it, such as "timed_out".
llvm::StringRef toString(OutcomeKind Kind);

/// The one ending of a session, or that of the process that halted it. A plain
/// value.
struct Outcome {
  OutcomeKind Kind = OutcomeKind::Disconnected;
  /// Whether a Hangup ended the session.
  bool Orderly = false;
  /// Whether this side asked for the ending, with disconnect(), cancel() or
  /// kill().
  bool Requested = false;
  std::optional<int> ExitCode;
  std::optional<int> Signal;
  /// The address whose access raised the signal.
  std::optional<uint64_t> FaultAddress;
  /// Why the executor's file could not be run, for that LaunchError.
  std::error_code ExecError;
  /// What happened, in a sentence.
  std::string Message;
  /// Where the executor was at a crash, a timeout or an interrupt, innermost
  /// frame first.
  std::vector<StackFrame> Backtrace;
  Duration WallTime{};
  /// Known only where the executor was a supervised process.
  std::optional<Duration> CPUTime;
  std::optional<uint64_t> MaxResidentBytes;
  /// The call of a Violation, such as "socket".
  std::string Syscall = {};
};

/// Prints the message, and then a line for each frame. No newline ends it.
llvm::raw_ostream &operator<<(llvm::raw_ostream &OS, const Outcome &Ending);

} // namespace outboard

#endif // OUTBOARD_OUTCOME_H
