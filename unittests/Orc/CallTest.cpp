//===- CallTest.cpp - Typed calls, in both directions ---------------------===//
///
/// \file
/// Most of these serve the session in this process, so that the functions to
/// call can be written right here.
///
//===----------------------------------------------------------------------===//

#include "Launched.h"
#include "Transport/DescriptorTransport.h"
#include "outboard/Serve.h"

#include <future>
#include <latch>
#include <sys/socket.h>
#include <thread>

using namespace llvm;
using namespace llvm::orc;
using namespace llvm::orc::shared;
using namespace outboard;
using namespace outboard::test;
using namespace std::chrono_literals;
using testing::HasSubstr;

namespace {

class CallTest : public testing::Test {
protected:
  void SetUp() override { open({}); }
  void TearDown() override { close(); }

  void open(const SessionOptions &Options) {
    SocketPair Ends = Must(SocketPair::create(SOCK_STREAM));
    Serving = std::thread([Far = std::move(Ends.Far)]() mutable {
      EXPECT_EQ(
          messageOf(serve(Must(DescriptorTransport::create(std::move(Far))))),
          "");
    });
    Remote = Must(outboard::connect(
        Must(DescriptorTransport::create(std::move(Ends.Near))), Options));
  }
  void close() {
    Remote.reset();
    if (Serving.joinable())
      Serving.join();
  }

  template <typename Signature>
  RemoteFunction<Signature> remote(Signature *Function) {
    return {*Remote, ExecutorAddr::fromPtr(Function)};
  }

  std::unique_ptr<RemoteExecutor> Remote;
  std::thread Serving;
};

template <typename T> T same(T Value) { return Value; }
enum class Colour : int8_t { Red = -3 };

/// Nine integers and ten floating-point values, so both kinds overflow.
using Crowded = double(int8_t, float, uint16_t, double, int, int, int, int,
                       float, float, float, float, float, float, int64_t, float,
                       int16_t, double, bool);
constexpr auto Weigh = [](auto... Values) {
  double Sum = 0;
  ((Sum = 3 * Sum + double(Values)), ...);
  return Sum;
};
constexpr auto WithCrowd = [](const auto &Callee) {
  return Callee(int8_t(-1), 2.5F, uint16_t(65535), -4.25, 5, -6, 7, 8, 9.F,
                10.F, 11.F, 12.F, 13.F, 14.F, int64_t(-15), 16.5F, int16_t(-17),
                18.125, true);
};

/// Blocks a call in the executor until the test lets it go.
struct Gate {
  static int pass(Gate *Self, int Value) {
    Self->Reached.count_down();
    Self->Opened.wait();
    return Value;
  }
  std::latch Reached{1}, Opened{1};
};

TEST_F(CallTest, CarriesEveryScalar) {
  EXPECT_EQ(Must(remote(same<int8_t>)(-128)), -128);
  EXPECT_EQ(Must(remote(same<uint16_t>)(65535)), 65535);
  EXPECT_EQ(Must(remote(same<int64_t>)(INT64_MIN)), INT64_MIN);
  EXPECT_EQ(Must(remote(same<float>)(-1.5F)), -1.5F);
  EXPECT_EQ(Must(remote(same<double>)(1e300)), 1e300);
  EXPECT_EQ(Must(remote(same<Colour>)(Colour::Red)), Colour::Red);
  EXPECT_TRUE(Must(remote(same<bool>)(true)));
  EXPECT_FALSE(Must(remote(same<bool>)(false)));
  EXPECT_EQ(Must(remote(same<const char *>)(ExecutorAddr(42))),
            ExecutorAddr(42));
}

TEST_F(CallTest, IgnoresTheRestOfAResultRegister) {
  ExecutorAddr Wide = ExecutorAddr::fromPtr(same<uint64_t>);
  EXPECT_FALSE(Must(RemoteFunction<bool(uint64_t)>(*Remote, Wide)(0xff00)));
}

TEST_F(CallTest, VoidFunctionGivesAnError) {
  int Target = 0;
  EXPECT_EQ(messageOf(remote(+[](int *At) { *At = 7; })(
                ExecutorAddr::fromPtr(&Target))),
            "");
  EXPECT_EQ(Must(readValue<int>(*Remote, ExecutorAddr::fromPtr(&Target))), 7);
}

TEST_F(CallTest, ArgumentsOverflowOntoTheStack) {
  EXPECT_EQ(Must(WithCrowd(remote<Crowded>(Weigh))), WithCrowd(Weigh));
}

TEST_F(CallTest, CallsAVariadicFunction) {
  char Text[32];
  RemoteFunction<int(char *, size_t, const char *, double, int)> Print(
      *Remote, ExecutorAddr::fromPtr(&snprintf));
  ExecutorAddr At = ExecutorAddr::fromPtr(Text);
  EXPECT_EQ(Must(Print(At, 32, ExecutorAddr::fromPtr("%.1f %d"), 2.5, 7)), 5);
  EXPECT_EQ(Must(readString(*Remote, At)), "2.5 7");
}

TEST_F(CallTest, NullAddressIsRefusedAndTheSessionLives) {
  EXPECT_THAT(messageOf(RemoteFunction<int()>(*Remote, {})()),
              HasSubstr("null address"));
  EXPECT_THAT(messageOf(RemoteWrapper<void()>(*Remote, {})()),
              HasSubstr("null address"));
  EXPECT_THAT(messageOf(readString(*Remote, {})), HasSubstr("null address"));
  EXPECT_EQ(Must(remote(same<int>)(1)), 1);
}

TEST_F(CallTest, LateResultIsDropped) {
  Gate Slow;
  EXPECT_TRUE(failsWith<TimedOut>(
      remote(Gate::pass)(ExecutorAddr::fromPtr(&Slow), 1, 1ms)));
  Slow.Reached.wait();
  EXPECT_EQ(Must(remote(same<int>)(2)), 2);
  Slow.Opened.count_down();
  EXPECT_EQ(Must(remote(same<int>)(3)), 3);
  close();
}

TEST_F(CallTest, AsynchronousDeadlineCompletesOnce) {
  Gate Slow;
  std::atomic<int> Completions = 0;
  std::promise<bool> HasTimedOut;
  remote(Gate::pass)
      .async(
          [&](Expected<int> Result) {
            if (++Completions == 1)
              HasTimedOut.set_value(failsWith<TimedOut>(std::move(Result)));
          },
          ExecutorAddr::fromPtr(&Slow), 1, 1ms);
  EXPECT_TRUE(HasTimedOut.get_future().get());
  Slow.Opened.count_down();
  close();
  EXPECT_EQ(Completions, 1);
}

TEST_F(CallTest, AsynchronousCallsEachGetTheirOwnResult) {
  constexpr int Count = 500;
  std::latch Done(Count);
  for (int I = 0; I != Count; ++I)
    remote(same<int>).async(
        [&, I](Expected<int> Result) {
          EXPECT_EQ(Must(std::move(Result)), I);
          Done.count_down();
        },
        I, I % 2 ? Deadline(1h) : Deadline::never());
  Done.wait();
  close();
}

using SPSRepeat = SPSExpected<SPSString>(SPSString, int32_t);
using Repeat = RemoteWrapper<SPSRepeat, std::string(StringRef, int)>;

Expected<std::string> repeat(const std::string &Text, int32_t Times) {
  if (Times < 0)
    return createStringError("a negative count");
  std::string Result;
  while (Times--)
    Result += Text;
  return Result;
}

CWrapperFunctionBuffer repeatWrapper(const char *Bytes, size_t Size) {
  return WrapperFunction<SPSRepeat>::handle(Bytes, Size, repeat).release();
}

TEST_F(CallTest, WrapperGivesItsValueOrItsError) {
  Repeat Call(*Remote, ExecutorAddr::fromPtr(repeatWrapper));
  EXPECT_EQ(Must(Call("ab", 3)), "ababab");
  EXPECT_EQ(messageOf(Call("ab", -1, 1h)), "a negative count");
  std::promise<std::string> Later;
  Call.async(
      [&](Expected<std::string> R) { Later.set_value(Must(std::move(R))); },
      "c", 2);
  EXPECT_EQ(Later.get_future().get(), "cc");
  close();
}

TEST_F(CallTest, WrongSignatureIsAnErrorAndNotAnAbort) {
  RemoteWrapper<SPSSequence<uint64_t>(SPSString, int32_t),
                std::vector<uint64_t>(StringRef, int)>
      Wrong(*Remote, ExecutorAddr::fromPtr(repeatWrapper));
  EXPECT_THAT(messageOf(Wrong("ab", 3)), HasSubstr("doesn't fit"));
}

TEST_F(CallTest, ExposedFunctionGetsEveryArgument) {
  ExecutorAddr Thunk = Must(expose(*Remote, static_cast<Crowded *>(Weigh)));
  EXPECT_EQ(Must(WithCrowd(RemoteFunction<Crowded>(*Remote, Thunk))),
            WithCrowd(Weigh));
}

TEST_F(CallTest, ManyExposedFunctionsStayApart) {
  std::vector<RemoteFunction<float()>> Thunks;
  for (int I = 0; I != 300; ++I)
    Thunks.emplace_back(*Remote,
                        Must(expose(*Remote, [I] { return float(I); })));
  for (int I = 0; I != 300; ++I)
    EXPECT_EQ(Must(Thunks[I]()), I);
}

TEST_F(CallTest, ExposedFunctionsNest) {
  for (RunOn Thread : {RunOn::Dispatcher, RunOn::Reader}) {
    ExecutorAddr Self;
    auto Sum = [&](int N) {
      return N ? N + Must(RemoteFunction<int(int)>(*Remote, Self)(N - 1)) : 0;
    };
    Self = Must(expose(*Remote, Sum, Thread));
    EXPECT_EQ(Sum(40), 820);
  }
}

TEST_F(CallTest, ExposedWrapperChecksItsArguments) {
  ExecutorAddr Thunk = Must(exposeWrapper<SPSRepeat>(*Remote, repeat));
  EXPECT_EQ(Must(Repeat(*Remote, Thunk)("xy", 2)), "xyxy");
  EXPECT_THAT(messageOf(RemoteWrapper<void(uint64_t)>(*Remote, Thunk)(~0ULL)),
              HasSubstr("don't fit"));
}

TEST_F(CallTest, OnlyAnInlineFunctionBypassesTheDispatcher) {
  struct Counting : InPlaceTaskDispatcher {
    void dispatch(std::unique_ptr<Task> Work) override {
      ++Tasks;
      Work->run();
    }
    std::atomic<int> Tasks = 0;
  };
  close();
  SessionOptions Options;
  Options.MakeDispatcher = [] { return std::make_unique<Counting>(); };
  open(Options);
  auto TasksAfter = [&](RunOn Thread) {
    Must(RemoteFunction<void()>(*Remote,
                                Must(expose(*Remote, [] {}, Thread)))());
    return static_cast<Counting &>(Remote->getDispatcher()).Tasks.load();
  };
  EXPECT_EQ(TasksAfter(RunOn::Reader), 0);
  EXPECT_EQ(TasksAfter(RunOn::Dispatcher), 1);
}

TEST_F(CallTest, BufferIsNotSharedOverACustomTransport) {
  EXPECT_THAT(messageOf(SharedBuffer::create(*Remote, 1)),
              HasSubstr("launched on this machine"));
}

TEST(LaunchedCallTest, CrashFailsThisCallAndLaterOnesWithTheOutcome) {
  auto Remote = Must(launch({}));
  auto Raise = libc<int(int)>(*Remote, "raise");
  EXPECT_EQ(outcomeOf(Raise(SIGABRT))->Signal, SIGABRT);
  EXPECT_EQ(outcomeOf(Raise(0))->Signal, SIGABRT);
}

TEST(LaunchedCallTest, KillInterruptsARunawayCall) {
  auto Remote = Must(launch({}));
  std::promise<std::optional<Outcome>> Ending;
  libc<int()>(*Remote, "pause").async([&](Expected<int> Result) {
    Ending.set_value(outcomeOf(std::move(Result)));
  });
  Remote->handle().kill();
  EXPECT_TRUE(Ending.get_future().get()->Requested);
  Remote.reset();
}

} // namespace
