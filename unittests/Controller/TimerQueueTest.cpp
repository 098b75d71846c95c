//===- TimerQueueTest.cpp - Actions that are due later --------------------===//

#include "Controller/TimerQueue.h"
#include "Controller/CallbackThread.h"
#include "Matchers.h"

#include <latch>

using namespace llvm;
using namespace outboard;
using namespace outboard::test;
using namespace std::chrono_literals;

namespace {

TEST(TimerQueue, GivesWhatIsDueInOrderOfTimeAndThenOfAdding) {
  TimerQueue Timers;
  std::string Order;
  Deadline::Clock::time_point Now = Deadline::Clock::now();
  Timers.add(Now - 1ms, [&] { Order += 'b'; });
  Timers.add(Now + 1h, [&] { Order += 'x'; });
  Timers.add(Now - 1ms, [&] { Order += 'c'; });
  Timers.add(Now - 2ms, [&] { Order += 'a'; });
  Timers.cancel(Timers.add(Now - 3ms, [&] { Order += 'y'; }));
  while (TimerQueue::Action Due = Timers.takeDue())
    Due();
  EXPECT_EQ(Order, "abc");
  EXPECT_EQ(Timers.next().when(), Now + 1h);
}

TEST(TimerQueue, CancellingOneThatHasRunSparesItsSuccessor) {
  TimerQueue Timers;
  TimerQueue::ID First = Timers.add(Deadline::immediate(), [] {});
  EXPECT_TRUE(Timers.takeDue());
  Timers.add(Deadline::immediate(), [] {});
  Timers.cancel(First);
  EXPECT_EQ(Timers.size(), 1U);
}

TEST(CallbackThread, OneThatBlocksHoldsUpOnlyTheNext) {
  CallbackThread Callbacks;
  Must(Callbacks.start(nullptr));
  std::latch Release(1);
  std::string Order;
  Callbacks.post([&] {
    Release.wait();
    Order += 'a';
  });
  Callbacks.post([&] { Order += 'b'; });
  Callbacks.post([&] { Order += 'x'; }, 1h);
  EXPECT_FALSE(Callbacks.finish(Deadline::immediate()));
  Release.count_down();
  EXPECT_TRUE(Callbacks.finish(Deadline::never()));
  Callbacks.join();
  EXPECT_EQ(Order, "ab");
}

} // namespace
