//===- ParallelTest.cpp - Sharing work among the CPUs ---------------------===//

#include "System/Parallel.h"
#include "Matchers.h"
#include "System/Thread.h"

#include <latch>
#include <thread>

using namespace llvm;
using namespace outboard;
using namespace outboard::test;
using namespace std::chrono_literals;

namespace {

TEST(Parallel, VisitsEachIndexOnce) {
  for (size_t Count : {0, 1, 2, 255, 100003}) {
    std::vector<int> Visits(Count);
    Must(forEachInParallel(Count, 1s, [&](size_t I) {
      ++Visits[I];
      return Error::success();
    }));
    EXPECT_EQ(Visits, std::vector(Count, 1));
  }
}

TEST(Parallel, ShortWorkStaysOnItsThread) {
  auto Check = [Caller = std::this_thread::get_id()] {
    EXPECT_EQ(std::this_thread::get_id(), Caller);
  };
  Must(forEachInParallel(1000, 10us, [&](size_t) {
    Check();
    return Error::success();
  }));
  runBoth(10us, Check, Check);
}

TEST(Parallel, GivesTheLowestFailureThoughItComesLast) {
  if (usableCPUs() < 2)
    GTEST_SKIP() << "needs two CPUs";
  std::latch HigherHasFailed(1);
  Error Failure = forEachInParallel(2, 1s, [&](size_t I) {
    I ? HigherHasFailed.count_down() : HigherHasFailed.wait();
    return createStringError(Twine(I));
  });
  EXPECT_EQ(toString(std::move(Failure)), "0");
}

TEST(Parallel, RunsTwoLongTasksAtOnce) {
  if (usableCPUs() < 2)
    GTEST_SKIP() << "needs two CPUs";
  std::latch Met(2);
  int Done[2] = {};
  auto Meet = [&](int &Own) {
    Met.arrive_and_wait();
    ++Own;
  };
  runBoth(1s, [&] { Meet(Done[0]); }, [&] { Meet(Done[1]); });
  EXPECT_THAT(Done, testing::ElementsAre(1, 1));
}

TEST(Parallel, AHelperMayUseEveryCPU) {
  unsigned Usable = 0;
  runBoth(1s, [] {}, [&] { Usable = usableCPUs(); });
  EXPECT_EQ(Usable, usableCPUs());
}

TEST(Follower, KeepsTheOrder) {
  for (auto Each : {0us, 7us, 1000us}) {
    std::vector<int> Ran, Added;
    Follower Behind;
    for (int I = 0; I != 1000; ++I) {
      Added.push_back(I);
      Behind.add(Each, [&, I] { Ran.push_back(I); });
    }
    Behind.finish();
    EXPECT_EQ(Ran, Added);
  }
}

TEST(Follower, TakesAThreadOnlyForLongWork) {
  if (usableCPUs() < 2)
    GTEST_SKIP() << "needs two CPUs";
  std::thread::id Short, Long;
  Follower().add(1us, [&] { Short = std::this_thread::get_id(); });
  EXPECT_EQ(Short, std::this_thread::get_id());

  std::latch HasRun(1);
  Follower Behind;
  Behind.add(1s, [&] {
    Long = std::this_thread::get_id();
    HasRun.count_down();
  });
  HasRun.wait();
  EXPECT_NE(Long, std::this_thread::get_id());
}

} // namespace
