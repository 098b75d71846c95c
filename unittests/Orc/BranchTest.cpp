//===- BranchTest.cpp - Forks of a checkpoint with their own sessions -----===//

#include "Checkpoints.h"

using namespace llvm;
using namespace outboard;
using namespace outboard::test;
using namespace std::chrono_literals;

namespace {

using testing::HasSubstr;

TEST_P(Checkpointed, BranchesRunSideBySideAndEndAlone) {
  Workspace Work(Options);
  orc::ExecutorAddr Total = Work.address("total");
  Must(expose(*Work.JIT, "peek",
              [=] { return Must(readValue<int>(caller(), Total)); }));
  Must(Work.JIT->addLazyIRModule(parseIR(R"(
    declare i32 @add(i32)
    declare i32 @peek()
    define i32 @addAndPeek(i32 %n) {
      call i32 @add(i32 %n)
      %seen = call i32 @peek()
      ret i32 %seen
    })")));
  Work.address("addAndPeek");
  Must(Work.call("add", 100));
  Checkpoint Mark = Must(checkpoint(Work.Remote));

  std::vector<std::jthread> Threads;
  for (int Number = 0; Number != 8; ++Number)
    Threads.emplace_back([&, Number] {
      std::unique_ptr<RemoteExecutor> Copy = Must(Mark.branch());
      EXPECT_EQ(Must(Work.callIn(*Copy, "addAndPeek", Number)), 100 + Number);
      if (Number % 2)
        Copy->handle().kill();
      else
        EXPECT_TRUE(hasFrame(*outcomeOf(Work.callIn(*Copy, "crash")), "crash"));
      EXPECT_EQ(Copy->handle().wait()->Signal, Number % 2 ? SIGKILL : SIGSEGV);
    });
  Threads.clear();
  EXPECT_EQ(Must(Work.call("addAndPeek", 1)), 101);
}

TEST_P(Checkpointed, ABranchHasItsOwnOutputAndLimits) {
  std::string Own, Sessions;
  Options.OnStdout = [&](StringRef Bytes) { Sessions += Bytes; };
  Workspace Work(Options);
  orc::ExecutorAddr Put = lookUp(Work.Remote, "putchar");
  std::optional<Checkpoint> Mark = Must(checkpoint(Work.Remote));
  auto Talker =
      Must(Mark->branch({.OnStdout = [&](StringRef Bytes) { Own += Bytes; }}));
  auto Late = Must(Mark->branch({.Timeout = 1s}));
  auto Greedy = Must(Mark->branch({.CPULimit = 100ms}));
  auto Plain = Must(Mark->branch());
  Mark.reset();

  EXPECT_THAT(outcomeOf(Work.spinIn(*Greedy).get())->Message,
              HasSubstr("CPU limit of 100ms"));
  EXPECT_EQ(Late->handle().wait()->Kind, OutcomeKind::TimedOut);
  Must(Talker->runAsIntFunction(Put, 'b'));
  Must(Talker->disconnect());
  EXPECT_EQ(Own, "b");
  Must(Plain->runAsIntFunction(Put, 'p'));
  Must(Plain->disconnect());
  Must(Work.Remote.disconnect());
  EXPECT_EQ(Sessions, "p");
}

TEST_P(Checkpointed, ANewBranchMissesNoCommand) {
  Workspace Work(Options);
  Checkpoint Mark = Must(checkpoint(Work.Remote));
  for (int Time = 0; Time != 10; ++Time) {
    auto Limited = Must(Mark.branch({.CPULimit = 40ms}));
    EXPECT_EQ(outcomeOf(Work.callIn(*Limited, "spin"))->Signal, SIGXCPU);
    auto Signaled = Must(Mark.branch());
    Signaled->handle().signal(SIGUSR1);
    EXPECT_EQ(Signaled->handle().wait()->Signal, SIGUSR1);
  }
}

TEST_P(Checkpointed, ABranchHasWhatIsFirstLookedUpAfterIt) {
  Workspace Work(Options);
  Must(Work.JIT->addIRModule(returning("eager", 1)));
  Must(Work.JIT->addLazyIRModule(returning("lazy", 2)));
  Must(Work.JIT->addIRModule(parseIR("@datum = global i32 3")));
  auto Copy = Must(Must(checkpoint(Work.Remote)).branch());
  EXPECT_EQ(Must(Work.callIn(*Copy, "eager")), 1);
  EXPECT_EQ(Must(Copy->runAsIntFunction(Work.address("lazy"), 0)), 2);
  EXPECT_EQ(Must(readValue<int>(*Copy, Work.address("datum"))), 3);
}

TEST_P(Checkpointed, ABranchMayHaveLessMemory) {
  if (OUTBOARD_IS_SANITIZED)
    GTEST_SKIP() << "a sanitizer's own mappings are past any limit";
  Workspace Work(Options);
  Checkpoint Mark = Must(checkpoint(Work.Remote));
  auto Small = Must(Mark.branch({.MemoryLimit = 64 << 20}));
  RemoteFunction<void *(size_t)> Allocate(*Small,
                                          lookUp(Work.Remote, "malloc"));
  EXPECT_FALSE(Must(Allocate(64 << 20)));
  EXPECT_TRUE(Must(Allocate(16 << 20)));
  // That takes a second thread there.
  Must(Work.JIT->addLazyIRModule(returning("lazy", 3)));
  EXPECT_EQ(Must(Work.callIn(*Small, "lazy")), 3);
  EXPECT_TRUE(Must(libc<void *(size_t)>(Work.Remote, "malloc")(1 << 30)));
}

TEST_P(Checkpointed, ABranchOutlivesItsJITAndSaysWhatItLacks) {
  std::optional<Workspace> Work(Options);
  Checkpoint Mark = Must(checkpoint(Work->Remote));
  std::unique_ptr<RemoteExecutor> Copy = Must(Mark.branch());
  RemoteFunction<int(int)> Add(*Copy, Work->address("add"));
  EXPECT_THAT(messageOf(checkpoint(*Copy)), HasSubstr("of a branch"));
  EXPECT_THAT(messageOf(expose(*Copy, [] {})), HasSubstr("into a branch"));
  orc::LLJITBuilder Builder;
  EXPECT_THAT(messageOf(configure(Builder, Must(Mark.branch()))),
              HasSubstr("a branch"));
  Work.reset();
  EXPECT_THAT(messageOf(Add(1)),
              HasSubstr("that it was forked from has ended"));
}

} // namespace
