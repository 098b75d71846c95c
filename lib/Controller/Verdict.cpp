//===- Verdict.cpp - From the evidence to one Outcome ---------------------===//

#include "Controller/Verdict.h"
#include "Support/Units.h"
#include "System/Signals.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace outboard {

using Cause = Evidence::Cause;

static bool hasWaitStatus(const ProcessEvent &End) {
  return End.What == ProcessEvent::Exited || End.What == ProcessEvent::Signaled;
}

static bool diedOfOurSignal(const ProcessEvent &End) {
  return End.What == ProcessEvent::Signaled &&
         (End.Value == SIGTERM || End.Value == SIGKILL);
}

static std::string limitNote(const Evidence &Facts) {
  const ProcessEvent &End = Facts.End;
  // The kernel follows an ignored SIGXCPU with SIGKILL.
  if (Facts.CPULimit && End.What == ProcessEvent::Signaled &&
      (End.Value == SIGXCPU ||
       (End.Value == SIGKILL && End.CPUTime >= Facts.CPULimit)))
    return ": it used up its CPU limit of " + formatDuration(*Facts.CPULimit);
  if (Facts.MemoryLimit && !diedOfOurSignal(End) &&
      (End.What == ProcessEvent::Signaled || !Facts.HasSetup))
    return "; it ran under a memory limit of " + formatSize(*Facts.MemoryLimit);
  return "";
}

static std::string subjectOf(const Evidence &Facts) {
  return Facts.HasProgramStarted ? "the program" : "the executor";
}

static std::string describeWaitStatus(const Evidence &Facts) {
  const ProcessEvent &End = Facts.End;
  std::string Text = subjectOf(Facts);
  if (End.What == ProcessEvent::Exited)
    return Text + " exited with status " + itostr(End.Value);
  Text += " was killed by " + describeSignal(End.Value);
  if (End.FaultAddress)
    Text += " at address 0x" + utohexstr(*End.FaultAddress, /*LowerCase=*/true);
  return End.IsStackOverflow ? Text + ": stack overflow" : Text;
}

static std::string colonAnd(const std::string &Text) {
  return Text.empty() ? "" : ": " + Text;
}

/// For when there is no wait status, or only one that this side brought about.
static Cause judgeByConnection(const Evidence &Facts) {
  const CloseReason &Channel = Facts.Channel;
  const std::string &Why = Facts.End.Text;
  if (Facts.IsFar && !Why.empty() && Channel.What != CloseReason::HungUp)
    return {OutcomeKind::Disconnected, Why};
  if (Channel.What == CloseReason::HungUp)
    return {OutcomeKind::Exited, "the session was disconnected"};
  if (Channel.What == CloseReason::PeerHungUp)
    return {OutcomeKind::Exited, "the executor hung up" + colonAnd(Why)};
  return {OutcomeKind::Disconnected,
          "the executor disconnected without a Hangup" +
              colonAnd(Channel.Message.empty() ? Why : Channel.Message)};
}

static Cause findCause(const Evidence &Facts) {
  const ProcessEvent &End = Facts.End;
  // The route knows how far a launch that was given up had got.
  if (Facts.Own && End.What == ProcessEvent::FailedToStart)
    return {Facts.Own->Kind, Facts.Own->Message + colonAnd(End.Text)};
  if (Facts.Own)
    return *Facts.Own;
  if (End.What == ProcessEvent::BrokeProtocol)
    return {OutcomeKind::ProtocolError, End.Text};
  if (End.What == ProcessEvent::FailedToStart ||
      End.What == ProcessEvent::FailedToSchedule)
    return {OutcomeKind::LaunchError, End.Text};
  if (End.What == ProcessEvent::TimedOut)
    return {OutcomeKind::TimedOut, End.Text};
  if (!End.Syscall.empty())
    return {OutcomeKind::Violation,
            subjectOf(Facts) + " made a forbidden system call: " + End.Syscall};

  bool StatusIsItsOwn =
      hasWaitStatus(End) && !(Facts.OutlivedChannel && diedOfOurSignal(End));
  // The status that follows a Hangup with an error says less than the error.
  if (Facts.Channel.What == CloseReason::PeerError &&
      !(StatusIsItsOwn && End.What == ProcessEvent::Signaled))
    return {OutcomeKind::PeerError,
            "the executor hung up with an error: " + Facts.Channel.Message};
  if (!Facts.HasSetup)
    return {OutcomeKind::LaunchError,
            StatusIsItsOwn ? describeWaitStatus(Facts) +
                                 " before it sent Setup" + limitNote(Facts)
            : End.Text.empty()
                ? "the executor closed the connection before it sent Setup"
                : End.Text};
  if (!StatusIsItsOwn)
    return judgeByConnection(Facts);
  return {End.What == ProcessEvent::Exited ? OutcomeKind::Exited
                                           : OutcomeKind::Signaled,
          describeWaitStatus(Facts) + limitNote(Facts) + colonAnd(End.Text)};
}

Outcome judge(const Evidence &Facts) {
  const ProcessEvent &End = Facts.End;
  auto [Kind, Message] = findCause(Facts);
  Outcome Result{.Kind = Kind,
                 .Orderly = Facts.Channel.isOrderly(),
                 .FaultAddress = End.FaultAddress,
                 .Message = std::move(Message),
                 .CPUTime = End.CPUTime,
                 .MaxResidentBytes = End.MaxResidentBytes};
  if (Kind == OutcomeKind::Violation)
    Result.Syscall = End.Syscall;
  // An executor that crashed as it was being disconnected didn't do as it was
  // asked.
  Result.Requested =
      Facts.WasRequested && !Facts.Own &&
      (End.What != ProcessEvent::Signaled || diedOfOurSignal(End));
  if (End.What == ProcessEvent::Exited)
    Result.ExitCode = End.Value;
  else if (End.What == ProcessEvent::Signaled)
    Result.Signal = End.Value;
  else if (End.What == ProcessEvent::FailedToStart && End.Value)
    Result.ExecError = {End.Value, std::generic_category()};
  return Result;
}

} // namespace outboard
