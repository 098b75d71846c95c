//===- ThrewTest.cpp - Calls that an exception leaves ---------------------===//
///
/// \file
/// test/embedding/exceptions.test has the kinds of exception and of runtime.
///
//===----------------------------------------------------------------------===//

#include "Routes.h"

using namespace llvm;
using namespace outboard;
using namespace outboard::test;

namespace {

class Throwing : public OnEachRoute {};
OUTBOARD_ON_EACH_ROUTE(Throwing);

using TypeAndWhat = std::pair<std::string, std::string>;

TypeAndWhat thrownBy(Error Err) {
  TypeAndWhat Thrown;
  Must(handleErrors(std::move(Err),
                    [&](const Threw &E) { Thrown = {E.type(), E.what()}; }));
  return Thrown;
}

const TypeAndWhat TooLong("std::length_error", "too long");

TEST_P(Throwing, EveryKindOfCallFailsAloneAndWritesNothing) {
  Options.CatchExceptions = true;
  auto Throw = function<void(char *)>("fillAndThrow");
  RemoteBuffer Buffer = Must(allocate(remote(), 1));
  EXPECT_EQ(thrownBy(Throw(Buffer.address())), TooLong);
  for (size_t Size : {1, 1000, 100000}) {
    std::string Bytes(Size, 'a');
    EXPECT_EQ(thrownBy(Throw(inout(Bytes))), TooLong);
    EXPECT_EQ(Bytes[0], 'a');
  }
  std::promise<TypeAndWhat> Later;
  Throw.async([&](Error Err) { Later.set_value(thrownBy(std::move(Err))); },
              in("a"));
  EXPECT_EQ(Later.get_future().get(), TooLong);
  EXPECT_EQ(
      thrownBy(RemoteWrapper<void(int32_t)>(remote(), Throw.address())(0)),
      TooLong);
  EXPECT_EQ(Must(function<int(int)>("abs")(-3)), 3);
  Remote.reset();
}

TEST_P(Throwing, ANestedCallCatchesItsOwn) {
  Options.CatchExceptions = true;
  auto Inner = function<void(char *)>("fillAndThrow");
  orc::ExecutorAddr Callee = Must(expose(remote(), [&] {
    EXPECT_EQ(thrownBy(Inner(in("a"))), TooLong);
    return 1;
  }));
  EXPECT_EQ(
      thrownBy(function<int(void *)>("throwFromCallback")(Callee).takeError()),
      TypeAndWhat("int", ""));
}

TEST_P(Throwing, AThreadThatEndsIsNotCaught) {
  Options.CatchExceptions = true;
  EXPECT_THAT(messageOf(function<void()>("endThread")()),
              testing::HasSubstr("ended its thread"));
}

TEST_P(Throwing, ByDefaultItEndsTheExecutor) {
  Options.OnStderr = [](StringRef) {};
  EXPECT_EQ(outcomeOf(function<int(char *)>("fillAndThrow")(in("a")))->Signal,
            SIGABRT);
}

TEST_P(CheckpointedData, EveryForkCatches) {
  Options.CatchExceptions = true;
  auto Throw = function<void(char *)>("fillAndThrow");
  Checkpoint Mark = Must(checkpoint(remote()));
  crashAndRestore(Mark);
  EXPECT_EQ(thrownBy(Throw(in("a"))), TooLong);
  auto Copy = Must(Mark.branch());
  EXPECT_EQ(
      thrownBy(RemoteFunction<void(char *)>(*Copy, Throw.address())(in("a"))),
      TooLong);
}

} // namespace
