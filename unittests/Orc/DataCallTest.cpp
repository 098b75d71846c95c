//===- DataCallTest.cpp - Calls that carry strings, arrays and structs ----===//

#include "Orc/DataLibrary.h"
#include "Routes.h"

#include <complex>
#include <latch>
#include <numeric>
#include <thread>

using namespace llvm;
using namespace llvm::orc;
using namespace outboard;
using namespace outboard::test;
using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

template <> CType CType::of<Cell>() { return structOf({UInt32}); }

OUTBOARD_ON_EACH_ROUTE(CheckpointedData);

namespace {

class DataCall : public OnEachRoute {};
OUTBOARD_ON_EACH_ROUTE(DataCall);

constexpr Sample ASample{{-1, 2}, true, Sample::Metres, {1.5, -2.5}};

std::vector<int> countingTo(size_t Count) {
  std::vector<int> Values(Count);
  std::iota(Values.begin(), Values.end(), 1);
  return Values;
}

TEST_P(DataCall, AStringOfAnyKindEndsInAZero) {
  auto Length = function<size_t(const char *)>("strlen");
  const char *Pointer = "four";
  const char Unterminated[] = {'a', 'b'};
  EXPECT_EQ(Must(Length(in("text"))), 4U);
  EXPECT_EQ(Must(Length(in(Pointer))), 4U);
  EXPECT_EQ(Must(Length(in(Unterminated))), 2U);
  EXPECT_EQ(Must(Length(in(StringRef("longer").take_front(3)))), 3U);
  EXPECT_EQ(Must(Length(in(std::string(100000, 'x')))), 100000U);
  EXPECT_EQ(Must(Length(in(std::string_view()))), 0U);
}

TEST_P(DataCall, ACopyIsAlignedAndOnlyANullStringIsNull) {
  auto AddressOf = function<uintptr_t(const void *)>("addressOf");
  EXPECT_EQ(Must(AddressOf(in(static_cast<const char *>(nullptr)))), 0U);
  for (size_t Count : {0, 1, 1000, 100000}) {
    uintptr_t Address = Must(AddressOf(in(countingTo(Count))));
    EXPECT_TRUE(Address && Address % 64 == 0) << Count;
  }
}

TEST_P(DataCall, ArraysGoEachWayInOneRoundTrip) {
  std::atomic<int> Calls = 0;
  Options.Trace = [&](StringRef Line) { Calls += Line.starts_with("send"); };
  auto Negate = function<void(int *, size_t)>("negate");
  auto Copy = function<void *(void *, const void *, size_t)>("memcpy");
  for (size_t Count : {3, 5000, 3000000, 7000}) {
    Calls = 0;
    std::vector<int> From = countingTo(Count), To(Count + 1, 9);
    Must(Negate(inout(From), Count));
    Must(Copy(out(MutableArrayRef(To)), in(ArrayRef(From)), 4 * Count));
    EXPECT_EQ(Calls, 2);
    EXPECT_EQ(From.back(), -int(Count));
    // What the function leaves alone is zero, whatever the last call sent.
    From.push_back(0);
    EXPECT_TRUE(To == From) << Count;
  }
  Remote.reset();
}

TEST_P(DataCall, WhatGoesInDoesNotComeBack) {
  std::vector<int> Values = countingTo(2);
  Must(function<void(int *, size_t)>("negate")(in(Values), 2));
  EXPECT_THAT(Values, ElementsAre(1, 2));
}

TEST_P(DataCall, SingleValuesGoByPointer) {
  using Complex = std::complex<double>;
  Complex Result;
  Must(function<void(const Complex *, Complex *)>("square")(in(Complex(0, 2)),
                                                            out(Result)));
  EXPECT_EQ(Result, Complex(-4, 0));
}

TEST_P(DataCall, AnAsynchronousCallHasReadItsDataWhenItReturns) {
  auto Copy = function<void *(void *, const void *, size_t)>("memcpy");
  std::vector<std::vector<int>> Results(8, std::vector<int>(50000));
  std::latch Done(Results.size());
  for (std::vector<int> &To : Results)
    Copy.async(
        [&](Expected<ExecutorAddr> Result) {
          Must(std::move(Result));
          Done.count_down();
        },
        out(To), in(countingTo(To.size())), 4 * To.size());
  Done.wait();
  EXPECT_TRUE(areAll(Results, countingTo(50000)));
}

TEST_P(DataCall, ACallThatTimedOutWritesNothingAndSharesNothing) {
  std::latch Release(1);
  ExecutorAddr Block = Must(expose(remote(), [&](ArrayRef<Point>, Sample Given,
                                                 MutableArrayRef<int> Values) {
    Release.wait();
    llvm::fill(Values, 7);
    return Given;
  }));
  std::vector<int> Abandoned(50000, 1), Next(50000, 1);
  EXPECT_TRUE(failsWith<TimedOut>(
      function<Sample(void *, Sample, int *, size_t)>("callWithSpans")(
          Block, ASample, inout(Abandoned), Abandoned.size(), 1ms)));
  Release.count_down();
  Must(function<void(int *, size_t)>("negate")(inout(Next), Next.size()));
  Remote.reset();
  EXPECT_TRUE(areAll(Abandoned, 1));
  EXPECT_TRUE(areAll(Next, -1));
}

TEST_P(DataCall, StructsGoByValue) {
  Sample Shifted = ASample;
  Shifted.At = {2.5, 7.5};
  EXPECT_EQ(Must(function<Sample(Sample, Point)>("shift")(ASample, {1, 10})),
            Shifted);

  EXPECT_EQ(Must(function<Cell(Cell)>("flipSign")({2.F})).Number, -2.F);

  Polygon Shape{{{{1, 2}}}, 0.1L}, Reversed{{}, -0.1L};
  if (remote().getTargetTriple().getArch() !=
      Triple(LLVM_HOST_TRIPLE).getArch()) {
    EXPECT_THAT(messageOf(function<Polygon(int, Polygon)>("reverse")(0, Shape)),
                HasSubstr("may hold a long double"));
    return;
  }
  Reversed.Corners.back() = {1, 2};
  std::promise<Polygon> Result;
  function<Polygon(int, Polygon)>("reverse").async(
      [&](Expected<Polygon> Got) { Result.set_value(Must(std::move(Got))); }, 0,
      Shape);
  EXPECT_EQ(Result.get_future().get(), Reversed);
  Remote.reset();
}

TEST_P(DataCall, AnExposedFunctionTakesStringsSpansAndStructs) {
  std::atomic<int> Calls = 0;
  Options.Trace = [&](StringRef Line) {
    Calls += Line.starts_with("send CallWrapper");
  };
  auto WithText = function<int(void *, const char *)>("callWithText");
  auto WithSpans =
      function<Sample(void *, Sample, int *, size_t)>("callWithSpans");
  ExecutorAddr Measure = Must(expose(remote(), [](StringRef Text) {
    return Text.data() ? int(Text.size() + (Text.data()[Text.size()])) : -1;
  }));
  ExecutorAddr Mix =
      Must(expose(remote(), [](ArrayRef<Point> Corners, const Sample &Given,
                               std::span<int> Values) {
        EXPECT_THAT(Corners, ElementsAre(Point{1, 2}, Point{3, 4}));
        std::ranges::reverse(Values);
        return Given;
      }));

  Calls = 0;
  EXPECT_EQ(Must(WithText(Measure, in("three"))), 5);
  EXPECT_EQ(Must(WithText(Measure, in(""))), 0);
  EXPECT_EQ(Must(WithText(Measure, ExecutorAddr())), -1);
  std::vector<int> Values = countingTo(3);
  EXPECT_EQ(Must(WithSpans(Mix, ASample, inout(Values), 3)), ASample);
  EXPECT_THAT(Values, ElementsAre(3, 2, 1));
  EXPECT_EQ(Must(WithSpans(Mix, ASample, ExecutorAddr(), 0)), ASample);
  EXPECT_EQ(Calls, 5);
  Remote.reset();
}

TEST_P(DataCall, TheExecutorTimesTheFunctionAlone) {
  auto Sleep = function<int(unsigned)>("usleep");
  outboard::Duration Inside{};
  Deadline::Clock::time_point Start = Deadline::Clock::now();
  Must(Sleep(2000, {}, &Inside));
  EXPECT_LT(Inside, Deadline::Clock::now() - Start);
  EXPECT_GE(Inside, 2ms);
}

TEST_P(DataCall, ArgumentsThatDoNotFitAreRefused) {
  DynamicFunction Scale(remote(), lookUp(remote(), "ldexp"),
                        {CType::Double, {CType::Double, CType::Int32}});
  double Result = 0;
  float Narrow = 0;
  Must(Scale(out(Result), {1.5, 2}));
  EXPECT_EQ(Result, 6);
  EXPECT_EQ(messageOf(Scale({}, {1.5, 2})), "");
  EXPECT_THAT(messageOf(Scale({}, {1.5})), HasSubstr("takes 2 arguments"));
  EXPECT_THAT(messageOf(Scale({}, {1.5, 2L})),
              HasSubstr("argument 2 has 8 bytes"));
  EXPECT_THAT(messageOf(Scale({}, {1L, 2})),
              HasSubstr("argument 1 is an integer"));
  EXPECT_THAT(messageOf(Scale({}, {in(1.5), 2})), HasSubstr("isn't a pointer"));
  EXPECT_THAT(messageOf(Scale(out(Narrow), {1.5, 2})),
              HasSubstr("the result has 4 bytes"));
  EXPECT_THAT(messageOf(Scale(Result, {1.5, 2})), HasSubstr("from out()"));
}

TEST(DataCallLocally, TypesThatCannotBePassedSayWhy) {
  auto Remote = Must(launch({}));
  auto ProblemWith = [&](CType Parameter) {
    return messageOf(DynamicFunction(*Remote, ExecutorAddr(8),
                                     {CType::Void, {Parameter}})({}, {}));
  };
  struct [[gnu::packed]] Packed {
    char A;
    int B;
  };
  struct Bits {
    int A : 3, B : 5;
  };
  // It has the size that it would have without the bit-field.
  struct Row {
    uint64_t Flags : 8;
    int ID;
    float Score;
  };
  struct Spaced {
    float A;
    alignas(8) int B;
    int C;
  };
  struct alignas(32) Wide {
    double Lanes[4];
  };
  EXPECT_THAT(ProblemWith(CType::of<Packed>()), HasSubstr("packed"));
  EXPECT_THAT(ProblemWith(CType::of<Bits>()), HasSubstr("bit-fields"));
  EXPECT_THAT(ProblemWith(CType::of<Row>()), HasSubstr("bit-fields"));
  EXPECT_THAT(ProblemWith(CType::of<Spaced>()), HasSubstr("alignas"));
  EXPECT_THAT(ProblemWith(CType::of<Wide>()), HasSubstr("up to 16"));
  EXPECT_THAT(ProblemWith(CType::Void), HasSubstr("parameter 1"));
  EXPECT_THAT(ProblemWith(CType::Struct), HasSubstr("its members"));
  EXPECT_THAT(ProblemWith(CType::arrayOf(CType::Int8, 2)), HasSubstr("array"));
  EXPECT_THAT(ProblemWith(CType::spanOf(CType::Int8)), HasSubstr("exposed"));
  EXPECT_THAT(
      ProblemWith(CType::structOf({CType::arrayOf(CType::Int8, 1 << 20)})),
      HasSubstr("by value"));
  EXPECT_THAT(
      ProblemWith(CType::structOf({CType::arrayOf(CType::Int64, SIZE_MAX)})),
      HasSubstr("too large"));
}

TEST_P(DataCall, AWritePastACopyFailsTheCall) {
  auto Set = function<void *(void *, int, size_t)>("memset");
  for (size_t Size : {4, 100000}) {
    std::vector<char> Bytes(Size, 'a');
    EXPECT_THAT(messageOf(Set(out(Bytes), 'b', Size + 1)),
                HasSubstr("past the end of argument 1"));
    EXPECT_TRUE(areAll(Bytes, 'a'));
    Must(Set(out(Bytes), 'b', Size));
    EXPECT_TRUE(areAll(Bytes, 'b'));
  }
}

TEST_P(DataCall, AnArgumentKeepsItsScalar) {
  std::vector<CArgument> Arguments;
  for (double Each : {7.0, 4.0})
    Arguments.emplace_back(Each);
  DynamicFunction Remainder(remote(), lookUp(remote(), "fmod", "libm.so.6"),
                            {CType::Double, {CType::Double, CType::Double}});
  double Result = 0;
  Must(Remainder(out(Result), Arguments));
  EXPECT_EQ(Result, 3);
}

TEST_P(DataCall, NullptrIsANullPointer) {
  auto Parse = function<long(const char *, char **, int)>("strtol");
  EXPECT_EQ(Must(Parse(in("12"), nullptr, 10)), 12);
  auto Measure = function<size_t(wchar_t *, const char *, size_t)>("mbstowcs");
  EXPECT_EQ(Must(Measure(in(nullptr), in("abc"), 0)), 3U);
}

TEST(DataCallLocally, AnExecutorThatCannotShareMemoryGetsTheFrames) {
  auto Remote = Must(launch({}));
  if (Must(libc<int(int)>(*Remote, "unshare")(CLONE_NEWIPC)) != 0)
    GTEST_SKIP() << "an IPC namespace needs privileges";
  RemoteFunction<void(int *, size_t)> Negate(
      *Remote, lookUp(*Remote, "negate", OUTBOARD_DATA_LIBRARY));
  std::vector<int> Values(100000, 1);
  for (int Sign : {-1, 1}) {
    Must(Negate(inout(Values), Values.size()));
    EXPECT_TRUE(areAll(Values, Sign));
  }
}

TEST(DataCallLocally, TooLittleMemoryFailsOnlyTheCall) {
  if (OUTBOARD_IS_SANITIZED)
    GTEST_SKIP() << "a sanitizer's own mappings are past any limit";
  LaunchOptions Options = onRoute("relay");
  Options.MemoryLimit = 32 << 20;
  auto Remote = Must(launch(Options));
  auto Length = libc<size_t(char *)>(*Remote, "strlen");
  std::vector<char> Large(64 << 20);
  EXPECT_THAT(messageOf(Length(out(Large))), HasSubstr("no memory"));
  EXPECT_EQ(Must(Length(in("on"))), 2U);
}

TEST_P(CheckpointedData, CallsAndCallbacksWorkInEveryFork) {
  Checkpoint Mark = Must(checkpoint(remote()));
  auto WithText = function<int(void *, const char *)>("callWithText");
  ExecutorAddr Plain = Must(expose(remote(), [](ExecutorAddr) { return -1; }));
  ExecutorAddr Measure =
      Must(expose(remote(), [](std::string Text) { return int(Text.size()); }));
  const std::string Long(100000, 'x');
  EXPECT_EQ(Must(WithText(Measure, in(Long))), 100000);
  crashAndRestore(Mark);
  EXPECT_EQ(Must(WithText(Measure, in(Long))), 100000);
  EXPECT_EQ(Must(WithText(Plain, in(""))), -1);
  auto Copy = Must(Mark.branch());
  RemoteFunction<int(void *, const char *)> InCopy(*Copy, WithText.address());
  EXPECT_EQ(Must(InCopy(Measure, in(Long))), 100000);
}

TEST_P(DataCall, CodeIsCompiledForTheExecutorsProcessor) {
  initializeTarget();
  JITTargetMachineBuilder Host = Must(JITTargetMachineBuilder::detectHost());
  LLJITBuilder Builder;
  Must(configure(Builder, Must(launch(Options))));
  if (Options.Connect.empty()) {
    EXPECT_EQ(Builder.JTMB->getCPU(), Host.getCPU());
    EXPECT_THAT(
        Builder.JTMB->getFeatures().getFeatures(),
        testing::UnorderedElementsAreArray(Host.getFeatures().getFeatures()));
  } else {
    EXPECT_EQ(Builder.JTMB->getTargetTriple().getArch(), Triple::aarch64);
    EXPECT_THAT(Builder.JTMB->getFeatures().getFeatures(),
                testing::Contains("+crc"));
  }
  Must(Builder.create());
}

} // namespace
