//===- PoolTest.cpp - Executors that are ready when wanted ----------------===//

#include "outboard/Pool.h"
#include "Launched.h"

#include <latch>
#include <set>
#include <thread>

using namespace llvm;
using namespace outboard;
using namespace outboard::test;
using namespace std::chrono_literals;
using testing::HasSubstr;

namespace {

using Launched = Expected<std::unique_ptr<RemoteExecutor>>;

Launched launchLocally() { return launch({}); }

TEST(PoolTest, HandsOutEachExecutorOnce) {
  Pool Warm = Must(Pool::create(launchLocally, {.Size = 3}));
  std::mutex Mutex;
  std::set<int> Pids;
  std::vector<std::jthread> Takers(4);
  for (std::jthread &Taker : Takers)
    Taker = std::jthread([&] {
      for (int I = 0; I != 5; ++I) {
        auto Remote = Must(Warm.take());
        int Pid = Must(libc<int()>(*Remote, "getpid")());
        std::lock_guard Lock(Mutex);
        Pids.insert(Pid);
      }
    });
  Takers.clear();
  EXPECT_EQ(Pids.size(), 20U);
}

TEST(PoolTest, ReplacesThoseThatDie) {
  Pool Warm = Must(Pool::create(launchLocally));
  Must(Warm.waitUntilFull());
  for (ExecutorHandle &Doomed : Warm.ready()) {
    Doomed.kill();
    Doomed.wait();
  }
  Must(Warm.waitUntilFull());
  EXPECT_EQ(Warm.ready().size(), 2U);
  EXPECT_EQ(Must(libc<int(int)>(*Must(Warm.take()), "abs")(-3)), 3);
}

TEST(PoolTest, EndsOnlyThoseThatItStillHolds) {
  std::optional<Pool> Warm = Must(Pool::create(launchLocally));
  auto Taken = Must(Warm->take());
  Must(Warm->waitUntilFull());
  std::vector<ExecutorHandle> Held = Warm->ready();
  Warm.reset();
  for (ExecutorHandle &Each : Held)
    EXPECT_EQ(Each.state(), ExecutorState::Completed);
  EXPECT_EQ(Must(libc<int(int)>(*Taken, "abs")(-3)), 3);
}

TEST(PoolTest, BacksOffAndThenReportsTheFailure) {
  std::atomic<int> Attempts = 0;
  auto Fail = [&] {
    ++Attempts;
    LaunchOptions Options;
    Options.ExecutorPath = "/bin/false";
    return launch(Options);
  };
  Pool Cold = Must(Pool::create(
      Fail,
      {.Size = 1, .FirstBackoff = 1h, .MaxBackoff = 1h, .MaxFailures = 1}));
  for (int I = 0; I != 3; ++I)
    EXPECT_EQ(outcomeOf(Cold.take())->Kind, OutcomeKind::LaunchError);
  EXPECT_TRUE(failsWith<SessionEnded>(Cold.waitUntilFull()));
  EXPECT_EQ(Attempts, 1);
}

TEST(PoolTest, DyingYoungIsAFailure) {
  auto DieYoung = []() -> Launched {
    auto Remote = Must(launch({}));
    Remote->handle().kill();
    Remote->handle().wait();
    return Remote;
  };
  Pool Cold = Must(Pool::create(DieYoung, {.Size = 1}));
  EXPECT_EQ(outcomeOf(Cold.take())->Signal, SIGKILL);
}

TEST(PoolTest, RidesOutAFewFailures) {
  std::atomic<int> Attempts = 0;
  auto Flaky = [&]() -> Launched {
    if (++Attempts < 3)
      return createStringError("not yet");
    return launch({});
  };
  Pool Warm = Must(Pool::create(Flaky, {.Size = 1}));
  EXPECT_EQ(messageOf(Warm.take()), "");
}

TEST(PoolTest, TakeHasADeadline) {
  std::latch MayLaunch(1);
  Pool Slow = Must(Pool::create([&] {
    MayLaunch.wait();
    return launch({});
  }));
  EXPECT_TRUE(failsWith<TimedOut>(Slow.take(1ms)));
  MayLaunch.count_down();
  EXPECT_EQ(messageOf(Slow.take()), "");
}

TEST(PoolTest, RefusesToBeEmpty) {
  EXPECT_THAT(messageOf(Pool::create(launchLocally, {.Size = 0})),
              HasSubstr("at least one"));
}

} // namespace
