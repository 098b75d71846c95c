//===- EscalationTest.cpp - The steps that end a process ------------------===//

#include "Controller/Escalation.h"
#include "Matchers.h"

#include <csignal>

using namespace outboard;
using namespace std::chrono_literals;

namespace {

constexpr outboard::Duration KillAfter = 7s;

Escalation supervised() {
  Escalation Policy({}, KillAfter, /*HasProcess=*/true);
  Policy.gotSetup();
  return Policy;
}

TEST(Escalation, AHangupThatIsIgnoredLeadsToSignalsAndThenToGivingUp) {
  Escalation Policy = supervised();
  EXPECT_EQ(Policy.hangingUp().Command->What, ProcessCommand::ExpectExit);
  EXPECT_EQ(Policy.channelClosed({CloseReason::HungUp}).CheckAfter, KillAfter);
  Escalation::Step Next = Policy.lingered();
  EXPECT_EQ(Next.Command->What, ProcessCommand::Terminate);
  EXPECT_EQ(outboard::Duration(Next.Command->Value), KillAfter);
  EXPECT_EQ(Next.GiveUpAfter, KillAfter + Escalation::ConfirmTime);
  EXPECT_TRUE(Policy.evidence().WasRequested);
}

TEST(Escalation, TheFirstCauseStandsAndAKillStillGoesThrough) {
  Escalation Policy = supervised();
  EXPECT_TRUE(Policy.fail(OutcomeKind::TimedOut, "too slow").Command);
  EXPECT_FALSE(Policy.fail(OutcomeKind::LinkError, "later").Command);
  EXPECT_FALSE(Policy.cancel().Command);
  EXPECT_EQ(Policy.kill().Command->What, ProcessCommand::Kill);
  Policy.processEnded({ProcessEvent::Signaled, SIGKILL});
  EXPECT_EQ(judge(Policy.evidence()).Kind, OutcomeKind::TimedOut);
}

TEST(Escalation, ACrashOutranksTheChannelThatItClosed) {
  Escalation Policy = supervised();
  EXPECT_EQ(Policy.channelClosed({CloseReason::Lost}).CheckAfter,
            Escalation::SettleTime);
  Policy.processEnded({ProcessEvent::Signaled, SIGSEGV});
  EXPECT_FALSE(Policy.lingered().Command);
  Policy.kill();
  Outcome Ending = judge(Policy.evidence());
  EXPECT_EQ(Ending.Signal, SIGSEGV);
  EXPECT_FALSE(Ending.Requested);
}

TEST(Escalation, OnlyAProgramMayOutliveItsChannel) {
  for (bool IsProgram : {false, true}) {
    Escalation Policy = supervised();
    if (IsProgram)
      Policy.programStarted();
    Policy.channelClosed({CloseReason::Lost});
    EXPECT_EQ(Policy.lingered().Command.has_value(), !IsProgram);
  }
}

TEST(Escalation, AnEndlessGraceDoesNotOverflow) {
  Escalation Policy({}, outboard::Duration::max(), /*HasProcess=*/true);
  EXPECT_EQ(Policy.cancel().GiveUpAfter, outboard::Duration::max());
}

} // namespace
