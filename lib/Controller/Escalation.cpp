//===- Escalation.cpp - How an executor is brought to its end -------------===//

#include "Controller/Escalation.h"

#include <csignal>
#include <utility>

namespace outboard {

void Escalation::processEnded(const ProcessEvent &Last) {
  Facts.End = Last;
  HasProcessEnded = true;
}

bool Escalation::isEndWanted() const {
  const ProcessEvent &End = Facts.End;
  return IsBeingEnded || IsHangingUp || End.What == ProcessEvent::TimedOut ||
         (End.What == ProcessEvent::Signaled &&
          (End.Value == SIGXCPU || End.Value == SIGKILL));
}

Escalation::Step Escalation::terminate(Duration Grace) {
  if (std::exchange(IsBeingEnded, true))
    return {};
  return {.Command = {{ProcessCommand::Terminate, uint64_t(Grace.count())}},
          .GiveUpAfter =
              std::min(Grace, Duration::max() - ConfirmTime) + ConfirmTime};
}

Escalation::Step Escalation::hangingUp() {
  IsHangingUp = true;
  Facts.WasRequested |= !HasProcessEnded && !HasChannelClosed;
  return {.Command = {{ProcessCommand::ExpectExit}}};
}

Escalation::Step Escalation::cancel() {
  Facts.WasRequested |= !HasProcessEnded;
  return terminate(KillAfter);
}

Escalation::Step Escalation::kill() {
  Facts.WasRequested |= !HasProcessEnded;
  IsBeingEnded = true;
  return {.Command = {{ProcessCommand::Kill}}, .GiveUpAfter = ConfirmTime};
}

Escalation::Step Escalation::fail(OutcomeKind Kind, std::string Message) {
  IsBeingEnded |= HasProcessEnded;
  if (IsBeingEnded)
    return {};
  if (!Facts.Own)
    Facts.Own = {Kind, std::move(Message)};
  return terminate(Kind == OutcomeKind::TimedOut
                       ? KillAfter
                       : std::min(KillAfter, SettleTime));
}

Escalation::Step Escalation::interrupt() {
  HasChannelClosed = true;
  if (IsBeingEnded || HasProcessEnded)
    return {};
  Facts.Own = {OutcomeKind::Interrupted, "the call was interrupted"};
  return terminate(Duration::zero());
}

Escalation::Step Escalation::dismiss(std::string Message) {
  if (!Facts.Own && !HasProcessEnded)
    Facts.Own = {OutcomeKind::Interrupted, std::move(Message)};
  return kill();
}

bool Escalation::wasHungUp() const {
  return Facts.Channel.What == CloseReason::HungUp ||
         Facts.Channel.What == CloseReason::PeerHungUp;
}

Escalation::Step Escalation::channelClosed(const CloseReason &Why) {
  Facts.Channel = Why;
  HasChannelClosed = true;
  if (Why.What == CloseReason::ProtocolError && !Facts.Own)
    Facts.Own = {OutcomeKind::ProtocolError, "protocol error: " + Why.Message};

  Step Next;
  if (Why.What == CloseReason::ProtocolError ||
      Why.What == CloseReason::PeerError)
    Next.Command = {ProcessCommand::ExpectExit};
  Next.CheckAfter = !HasProcess   ? Duration::zero()
                    : wasHungUp() ? KillAfter
                                  : SettleTime;
  return Next;
}

Escalation::Step Escalation::lingered() {
  // A program may close every descriptor, or exec, and go on.
  CloseReason::Kind Why = Facts.Channel.What;
  bool IsProgramsDoing =
      Facts.HasProgramStarted && HasProcess &&
      (Why == CloseReason::Lost || Why == CloseReason::PeerHungUp);
  if (IsBeingEnded || IsProgramsDoing || HasProcessEnded)
    return {};
  Facts.OutlivedChannel = Why != CloseReason::HungUp;
  return terminate(wasHungUp() ? KillAfter : std::min(KillAfter, SettleTime));
}

} // namespace outboard
