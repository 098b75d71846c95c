//===- Outcome.cpp - How a session ended ----------------------------------===//

#include "outboard/Outcome.h"
#include "outboard/Errors.h"

#include "llvm/Support/Format.h"
#include "llvm/Support/raw_ostream.h"

using namespace llvm;

namespace outboard {

StringRef toString(OutcomeKind Kind) {
  switch (Kind) {
  case OutcomeKind::Exited:
    return "exited";
  case OutcomeKind::Signaled:
    return "signaled";
  case OutcomeKind::TimedOut:
    return "timed_out";
  case OutcomeKind::Disconnected:
    return "disconnected";
  case OutcomeKind::PeerError:
    return "peer_error";
  case OutcomeKind::ProtocolError:
    return "protocol_error";
  case OutcomeKind::LinkError:
    return "link_error";
  case OutcomeKind::LaunchError:
    return "launch_error";
  case OutcomeKind::Interrupted:
    return "interrupted";
  case OutcomeKind::Violation:
    return "violation";
  }
  llvm_unreachable("invalid OutcomeKind");
}

raw_ostream &operator<<(raw_ostream &OS, const Outcome &Ending) {
  OS << Ending.Message;
  unsigned Index = 0;
  for (const StackFrame &Frame : Ending.Backtrace) {
    OS << "\n  #" << Index++ << ' ' << format_hex(Frame.Address, 14) << ' '
       << (Frame.Function.empty() ? "??" : Frame.Function);
    if (Frame.Line)
      OS << " at " << Frame.File << ':' << Frame.Line;
    else if (!Frame.Module.empty())
      OS << " in " << Frame.Module;
    if (Frame.Repeats > 1)
      OS << " (repeated " << Frame.Repeats << " times)";
  }
  return OS;
}

char SessionEnded::ID;
void SessionEnded::log(raw_ostream &OS) const { OS << Ending.Message; }
std::error_code SessionEnded::convertToErrorCode() const {
  return Ending.ExecError ? Ending.ExecError
                          : make_error_code(std::errc::not_connected);
}

char Halted::ID;

void Halted::log(raw_ostream &OS) const {
  OS << "the session is halted: " << Ending.Message;
}

std::error_code Halted::convertToErrorCode() const {
  return make_error_code(std::errc::connection_aborted);
}

char Busy::ID;

void Busy::log(raw_ostream &OS) const {
  OS << "cannot take a checkpoint while a call is running";
}

std::error_code Busy::convertToErrorCode() const {
  return make_error_code(std::errc::device_or_resource_busy);
}

char CheckpointLost::ID;

void CheckpointLost::log(raw_ostream &OS) const {
  OS << "the checkpoint is lost: " << Why;
}

std::error_code CheckpointLost::convertToErrorCode() const {
  return make_error_code(std::errc::no_such_process);
}

char Threw::ID;

void Threw::log(raw_ostream &OS) const {
  OS << "the code threw " << Type << (What.empty() ? "" : ": ") << What;
}

std::error_code Threw::convertToErrorCode() const {
  return make_error_code(std::errc::operation_canceled);
}

char TimedOut::ID;
void TimedOut::log(raw_ostream &OS) const {
  OS << "timed out waiting for the executor";
}
std::error_code TimedOut::convertToErrorCode() const {
  return make_error_code(std::errc::timed_out);
}

char QueueFull::ID;
void QueueFull::log(raw_ostream &OS) const {
  OS << "too many bytes are queued: the peer is not reading its calls";
}
std::error_code QueueFull::convertToErrorCode() const {
  return make_error_code(std::errc::no_buffer_space);
}

} // namespace outboard
