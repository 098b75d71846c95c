//===- ChannelTest.cpp - Calls and endings, on every transport ------------===//

#include "Channel/Channel.h"
#include "Protocol/Payloads.h"
#include "Support/SPS.h"
#include "System/Time.h"
#include "Wire.h"
#include "outboard/Errors.h"

#include <future>
#include <latch>
#include <set>
#include <thread>

using namespace llvm;
using namespace outboard;
using namespace outboard::test;
using testing::HasSubstr;

namespace {

std::string textOf(Channel::Reply Reply) {
  if (!Reply)
    return "error: " + messageOf(Reply.takeError());
  if (const char *Message = Reply->getOutOfBandError())
    return std::string("out of band: ") + Message;
  return {Reply->data(), Reply->size()};
}

/// One end. By default it echoes each call.
struct Peer final : Channel::Delegate {
  Peer(Role Side, std::unique_ptr<Transport> Bytes,
       const ChannelOptions &Options = {})
      : Calls(Side, std::move(Bytes), *this, Options) {
    Calls.peerIsOutboard();
  }
  ~Peer() { Calls.finish({}); }

  void handleCall(Frame Call) override {
    std::string Answer = OnCall({Call.Payload.data(), Call.Payload.size()});
    Calls.sendResult(
        Call, Answer == "fail"
                  ? WrapperBuffer::createOutOfBandError("it failed")
                  : WrapperBuffer::copyFrom(Answer.data(), Answer.size()));
  }
  void handleClose(const CloseReason &Why) override {
    Calls.finish({.Message = "closed"});
    Closed.set_value(Why);
  }
  std::string call(StringRef Text, Deadline Until = {}) {
    return textOf(Calls.call(1, asBytes(Text), Until));
  }
  std::future<std::string> callAsync(StringRef Text) {
    std::promise<std::string> Answer;
    std::future<std::string> Later = Answer.get_future();
    Calls.callAsync(1, asBytes(Text),
                    [Answer = std::move(Answer)](Channel::Reply Reply) mutable {
                      Answer.set_value(textOf(std::move(Reply)));
                    });
    return Later;
  }
  CloseReason closeReason() { return Closed.get_future().get(); }

  std::function<std::string(std::string)> OnCall = std::identity();
  std::promise<CloseReason> Closed;
  Channel Calls;
};

class TwoPeers : public testing::TestWithParam<const char *> {
protected:
  void SetUp() override {
    Executor.Calls.sendSetup({});
    Must(Controller.Calls.awaitSetup());
    Must(Controller.Calls.serveInBackground());
    Executor.Calls.allowThreads();
    Main = std::jthread([this] { Executor.Calls.serve(); });
  }
  void TearDown() override {
    for (Peer *Each : {&Controller, &Executor})
      Each->Calls.finish({});
    Main.join();
    for (Peer *Each : {&Controller, &Executor})
      Each->Calls.join();
  }

  /// Makes the executor hold each call that says "block" until Release.
  void blockOnRequest() {
    Executor.OnCall = [this](std::string Text) {
      if (Text == "block") {
        ++Blocked;
        Blocked.notify_all();
        Release.wait();
      }
      return Text;
    };
  }

  std::latch Release{1};
  std::atomic<int> Blocked{0};
  TransportPair Ends = makeTransports(GetParam());
  Peer Controller{Role::Controller, std::move(Ends.Controller)};
  Peer Executor{Role::Executor, std::move(Ends.Executor)};
  std::jthread Main;
};
INSTANTIATE_TEST_SUITE_P(Channel, TwoPeers, TransportNames);

TEST_P(TwoPeers, CarriesEmptyMessagesAndErrors) {
  for (Peer *Each : {&Controller, &Executor}) {
    EXPECT_EQ(Each->call(""), "");
    EXPECT_EQ(Each->call("fail"), "out of band: it failed");
    EXPECT_EQ(Each->callAsync("later").get(), "later");
  }
}

TEST_P(TwoPeers, HugeMessagesCrossWithoutDeadlock) {
  std::string Huge = pattern(20 << 20);
  std::jthread Other([&] { EXPECT_TRUE(Executor.call(Huge) == Huge); });
  EXPECT_TRUE(Controller.call(Huge) == Huge);
}

TEST_P(TwoPeers, ABlockedCallHoldsUpNoOther) {
  blockOnRequest();
  std::future<std::string> First = Controller.callAsync("block");
  EXPECT_EQ(Controller.call("second"), "second");
  Release.count_down();
  EXPECT_EQ(First.get(), "block");
}

TEST_P(TwoPeers, CallsThatDoNotOverlapRunOnTheMainThread) {
  std::set<std::thread::id> Threads;
  Executor.OnCall = [&](std::string Text) {
    Threads.insert(std::this_thread::get_id());
    // A nested call this slow has another thread take over the reading.
    return Text == "slow" ? Executor.call(Text) : Text;
  };
  Controller.OnCall = [](std::string Text) {
    std::this_thread::sleep_for(4ms);
    return Text;
  };
  for (int I = 0; I != 2000; ++I)
    Controller.call(I % 100 ? "quick" : "slow");
  EXPECT_THAT(Threads, testing::ElementsAre(Main.get_id()));
}

TEST_P(TwoPeers, CallsNestUpToTheLimit) {
  for (Peer *Each : {&Controller, &Executor})
    Each->OnCall = [Each](std::string Text) {
      return Text.empty() ? "bottom" : Each->call(Text.substr(1));
    };
  EXPECT_EQ(Controller.call(std::string(100, 'x')), "bottom");
  EXPECT_THAT(Controller.call(std::string(2 * Channel::MaxNesting + 10, 'x')),
              HasSubstr("nested more than 512 deep"));
}

TEST_P(TwoPeers, ManyThreadsCallBothWays) {
  std::vector<std::jthread> Threads;
  Threads.reserve(8);
  for (int T = 0; T != 8; ++T)
    Threads.emplace_back([&, T] {
      Peer &Caller = T % 2 ? Controller : Executor;
      for (int I = 0; I != 500; ++I) {
        std::string Text = itostr(T * 1000 + I);
        ASSERT_EQ(I % 3 ? Caller.call(Text) : Caller.callAsync(Text).get(),
                  Text);
      }
    });
}

TEST_P(TwoPeers, ALongChainOfHandlersDoesNotOverflowTheStack) {
  std::latch Done(1);
  std::function<void(int)> Step = [&](int Left) {
    if (Left == 0)
      return Done.count_down();
    Controller.Calls.callAsync(1, {}, [&, Left](Channel::Reply Reply) {
      EXPECT_EQ(textOf(std::move(Reply)), "");
      Step(Left - 1);
    });
  };
  Step(GetParam() == StringRef("shm") ? 50000 : 500);
  Done.wait();
}

TEST_P(TwoPeers, ALateResultIsDropped) {
  blockOnRequest();
  EXPECT_TRUE(
      failsWith<TimedOut>(Controller.Calls.call(1, asBytes("block"), 1ms)));
  std::promise<bool> Expired;
  std::optional<uint64_t> Sequence = Controller.Calls.callAsync(
      1, asBytes("block"), [&](Channel::Reply Reply) {
        Expired.set_value(failsWith<TimedOut>(std::move(Reply)));
      });
  Controller.Calls.expire(*Sequence);
  EXPECT_TRUE(Expired.get_future().get());
  Release.count_down();
  EXPECT_EQ(Controller.call("next"), "next");
}

TEST_P(TwoPeers, AHangupIsToldApartAndFailsEachPendingCall) {
  blockOnRequest();
  std::future<std::string> Pending = Controller.callAsync("block");
  Blocked.wait(0);
  Executor.Calls.hangUp("out of ideas");
  CloseReason Why = Controller.closeReason();
  EXPECT_EQ(Why.What, CloseReason::PeerError);
  EXPECT_EQ(Why.Message, "out of ideas");
  EXPECT_EQ(Pending.get(), "error: closed");
  EXPECT_EQ(Controller.call("later"), "error: closed");
  Release.count_down();
}

TEST_P(TwoPeers, AHangupWithNoErrorIsOrderly) {
  Controller.Calls.hangUp();
  EXPECT_EQ(Executor.closeReason().What, CloseReason::PeerHungUp);
  EXPECT_EQ(Controller.closeReason().What, CloseReason::HungUp);
}

/// A controller whose executor is played by the test.
class MockExecutor : public testing::TestWithParam<const char *> {
protected:
  void start(const ChannelOptions &Options = {}) {
    TransportPair Ends = makeTransports(GetParam());
    Mock = std::move(Ends.Executor);
    Controller.emplace(Role::Controller, std::move(Ends.Controller), Options);
    writeAll(*Mock, frame(Opcode::Setup, 0, 0));
    Must(Controller->Calls.awaitSetup());
    Must(Controller->Calls.serveInBackground());
  }

  std::unique_ptr<Transport> Mock;
  std::optional<Peer> Controller;
};
INSTANTIATE_TEST_SUITE_P(Channel, MockExecutor, TransportNames);

TEST_P(MockExecutor, ResultsMayComeInAnyOrder) {
  start();
  std::future<std::string> First = Controller->callAsync("a"),
                           Second = Controller->callAsync("b");
  EXPECT_EQ(readUpTo(*Mock, 66), frame(Opcode::CallWrapper, 0, 1, "a") +
                                     frame(Opcode::CallWrapper, 1, 1, "b"));
  writeAll(*Mock, frame(Opcode::Result, 1, 0, "B"));
  EXPECT_EQ(Second.get(), "B");
  writeAll(*Mock, frame(Opcode::Result, 0, 0, "A"));
  EXPECT_EQ(First.get(), "A");
}

TEST_P(MockExecutor, ThePeerMayCloseAtAnyByte) {
  std::string Result = frame(Opcode::Result, 0, 0, "\1answer");
  std::string Stream =
      Result + frame(Opcode::Hangup, 0, 0, HangupInfo().encode());
  for (size_t Size = 0; Size <= Stream.size(); ++Size) {
    start();
    std::future<std::string> Answer = Controller->callAsync("");
    writeAll(*Mock, StringRef(Stream).take_front(Size));
    Mock.reset();
    EXPECT_EQ(Answer.get(),
              Size >= Result.size() ? "\1answer" : "error: closed")
        << Size;
    EXPECT_EQ(Controller->closeReason().What, Size == Stream.size()
                                                  ? CloseReason::PeerHungUp
                                                  : CloseReason::Lost)
        << Size;
  }
}

TEST_P(MockExecutor, HangupIsSentOnce) {
  start();
  Controller->Calls.hangUp();
  Controller->Calls.hangUp("again");
  Controller->call("late");
  Controller.reset();
  EXPECT_EQ(readUpTo(*Mock, 1000),
            frame(Opcode::Hangup, 0, 0, HangupInfo().encode()));
}

TEST_P(MockExecutor, AClosedChannelSendsNoResult) {
  start();
  Controller->callAsync("call");
  // As between a close and its Hangup, the transport still takes bytes.
  ASSERT_TRUE(Controller->Calls.abandonIf([](uint64_t) { return true; }));
  Controller->Calls.sendResult({}, WrapperBuffer());
  Controller.reset();
  EXPECT_EQ(readUpTo(*Mock, 1000), frame(Opcode::CallWrapper, 0, 1, "call"));
}

TEST_P(MockExecutor, ThePeerIsToldWhatItDidWrong) {
  for (uint64_t Sequence : {uint64_t(0), ~uint64_t(0), ~uint64_t(1)}) {
    start();
    writeAll(*Mock, frame(Opcode::Result, Sequence, 0));
    EXPECT_EQ(Controller->closeReason().What, CloseReason::ProtocolError);
    Controller.reset();
    EXPECT_THAT(readUpTo(*Mock, 1000), HasSubstr("a Result for no call"));
  }
}

TEST_P(MockExecutor, APeerThatCallsAndNeverReadsIsEnded) {
  start();
  std::jthread Flood([&] {
    std::string Calls;
    for (uint64_t I = 0; I != 3 * Channel::MaxOutstandingCalls; ++I)
      Calls += frame(Opcode::CallWrapper, I, 1, "abcdefgh");
    writeAll(*Mock, Calls);
  });
  CloseReason Why = Controller->closeReason();
  EXPECT_EQ(Why.What, CloseReason::ProtocolError);
  EXPECT_THAT(Why.Message, HasSubstr("flooding the controller: 65536"));
  Mock->shutdown();
}

TEST_P(MockExecutor, CallsToAPeerThatNeverReadsQueueUpToTheLimit) {
  start({.MaxFrameBytes = 2 << 20, .MaxQueuedBytes = 4 << 20});
  std::string Payload = pattern(1 << 20);
  std::vector<std::future<std::string>> Answers;
  Answers.reserve(8);
  for (int I = 0; I != 8; ++I)
    Answers.push_back(Controller->callAsync(Payload));
  EXPECT_THAT(Answers.back().get(), HasSubstr("too many bytes are queued"));
  EXPECT_TRUE(
      failsWith<QueueFull>(Controller->Calls.call(1, asBytes(Payload))));
  EXPECT_THAT(Controller->call(pattern(3 << 20)),
              HasSubstr("past the frame limit of 2 MiB"));
  Controller->Calls.hangUp();
  EXPECT_EQ(Answers.front().get(), "error: closed");
}

} // namespace
