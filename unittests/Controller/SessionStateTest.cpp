//===- SessionStateTest.cpp - States, and who hears of them ---------------===//

#include "Controller/SessionState.h"
#include "Matchers.h"

#include <csignal>
#include <latch>

using namespace outboard;
using namespace outboard::test;

namespace {

TEST(ExecutorStatus, MovesOnlyForwardExceptForStops) {
  ExecutorStatus Status;
  EXPECT_TRUE(Status.apply({ProcessEvent::Queued, 0, "Resources"}));
  EXPECT_EQ(Status.Reason, "Resources");
  EXPECT_TRUE(Status.apply({ProcessEvent::Assigned, 0, "node7"}));
  EXPECT_EQ(Status.State, ExecutorState::Assigned);
  EXPECT_EQ(Status.Reason, "");
  EXPECT_TRUE(Status.ready(41));
  EXPECT_FALSE(Status.apply({ProcessEvent::Assigned, 0, "node7"}));
  EXPECT_TRUE(Status.apply({ProcessEvent::Stopped, SIGSTOP}));
  EXPECT_EQ(Status.State, ExecutorState::Stopped);
  EXPECT_TRUE(Status.apply({ProcessEvent::Continued}));
  EXPECT_EQ(Status.State, ExecutorState::Running);
  EXPECT_TRUE(Status.end({}));
  EXPECT_FALSE(Status.ready(41));
  EXPECT_EQ(Status.State, ExecutorState::Completed);
}

TEST(ExecutorStatus, ARefusedJobNeverCompletes) {
  ExecutorStatus Status;
  Status.apply({ProcessEvent::FailedToSchedule, 0, "no such partition"});
  Status.end({});
  EXPECT_EQ(Status.State, ExecutorState::FailedToSchedule);
  EXPECT_EQ(Status.Reason, "no such partition");
}

TEST(Subscribers, OneWithAGoalHearsOnceAndTheRestUntilTheEnd) {
  Subscribers All;
  std::string Heard;
  auto Says = [&](char Letter) {
    return std::make_shared<std::function<void(ExecutorState)>>(
        [&, Letter](ExecutorState) { Heard += Letter; });
  };
  All.add(Says('e'));
  All.add(Says('a'), ExecutorState::Assigned);
  All.add(Says('s'), ExecutorState::Stopped);
  EXPECT_TRUE(All.take(All.add(Says('x'), ExecutorState::Running)));
  for (ExecutorState State :
       {ExecutorState::Running, ExecutorState::Running,
        ExecutorState::Completed, ExecutorState::Completed}) {
    for (const Subscribers::Callback &Notify : All.takeDue(State))
      (*Notify)(State);
    Heard += '|';
  }
  EXPECT_EQ(Heard, "ea|e|es||");
}

TEST(SessionState, ABlockedSubscriberHoldsUpNeitherTheStateNorTheEnd) {
  std::shared_ptr<SessionState> State = Must(SessionState::create());
  std::latch Release(1);
  std::vector<ExecutorState> Heard;
  State->subscribe([&](ExecutorState Now) {
    Release.wait();
    Heard.push_back(Now);
  });
  State->ready(41);
  State->end({.Message = "over"}, Deadline::immediate());
  EXPECT_EQ(State->waitFor(ExecutorState::Completed, {}).Ending->Message,
            "over");
  Release.count_down();
  State->callbacks().join();
  EXPECT_THAT(Heard, testing::ElementsAre(ExecutorState::Running,
                                          ExecutorState::Completed));
}

TEST(SessionState, AWaitThatExpiresIsNotCalledAgain) {
  std::shared_ptr<SessionState> State = Must(SessionState::create());
  std::latch Expired(1);
  std::vector<ExecutorState> Heard;
  auto Then = [&](ExecutorState Now) {
    Heard.push_back(Now);
    Expired.count_down();
  };
  State->subscribe(Then, ExecutorState::Running, Deadline::immediate());
  Expired.wait();
  State->end({}, Deadline::never());
  State->callbacks().join();
  EXPECT_THAT(Heard, testing::ElementsAre(ExecutorState::Pending));
}

TEST(SessionState, EndlessStopsDoNotPileUpBehindASlowSubscriber) {
  std::shared_ptr<SessionState> State = Must(SessionState::create());
  std::latch Release(1);
  ExecutorState Last = ExecutorState::Pending;
  State->subscribe([&](ExecutorState Now) {
    Release.wait();
    Last = Now;
  });
  State->ready(41);
  for (int I = 0; I != 50000; ++I) {
    State->apply({ProcessEvent::Stopped, SIGSTOP});
    State->apply({ProcessEvent::Continued});
  }
  EXPECT_LT(State->callbacks().backlog(), 70000U);
  Release.count_down();
  State->end({}, Deadline::never());
  State->callbacks().join();
  EXPECT_EQ(Last, ExecutorState::Completed);
}

} // namespace
