//===- CheckpointTest.cpp - Halts, restores and what they keep ------------===//

#include "Checkpoints.h"
#include "Eventually.h"
#include "Wire.h"
#include "outboard/Serve.h"

#include "llvm/ExecutionEngine/Orc/MemoryAccess.h"
#include "llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h"

#include <fstream>

using namespace llvm;
using namespace outboard;
using namespace outboard::test;
using namespace std::chrono_literals;

namespace {

using testing::HasSubstr;

/// Field \p Index of /proc/PID/stat, counted from the state.
std::string statField(const std::string &Pid, unsigned Index) {
  std::string Line;
  std::getline(std::ifstream("/proc/" + Pid + "/stat"), Line);
  SmallVector<StringRef> Fields;
  StringRef(Line).rsplit(") ").second.split(Fields, ' ');
  return Index < Fields.size() ? Fields[Index].str() : "";
}

/// This process's descendants that have that name, or with none given, all but
/// a sanitizer's.
std::vector<int> descendants(StringRef Name = "") {
  std::vector<int> Found;
  for (const auto &Entry : std::filesystem::directory_iterator("/proc")) {
    std::string Pid = Entry.path().filename(), Own;
    std::string Ancestor = isDigit(Pid[0]) ? statField(Pid, 1) : "";
    while (!Ancestor.empty() && Ancestor != std::to_string(::getpid()))
      Ancestor = statField(Ancestor, 1);
    std::ifstream(Entry.path() / "comm") >> Own;
    if (!Ancestor.empty() &&
        (Name.empty() ? Own != "llvm-symbolizer" : Own == Name))
      Found.push_back(std::stoi(Pid));
  }
  return Found;
}

size_t descriptorsInUse() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"),
                       {});
}

INSTANTIATE_TEST_SUITE_P(, Checkpointed, routes({"ring", "pipe", "relay"}),
                         [](const auto &Info) { return Info.param; });

//===----------------------------------------------------------------------===//
// Halts
//===----------------------------------------------------------------------===//

TEST_P(Checkpointed, ACrashHaltsAndTheHandleFollows) {
  Workspace Work(Options);
  ExecutorHandle Handle = Work.Remote.handle();
  std::vector<ExecutorState> States;
  Handle.subscribe([&](ExecutorState Next) { States.push_back(Next); });
  Must(Work.call("add", 5));
  Checkpoint Mark = Must(checkpoint(Work.Remote));
  Must(Work.call("add", 100));

  std::optional<Outcome> Crash = haltOf(Work.call("crash"));
  ASSERT_TRUE(Crash);
  EXPECT_EQ(Crash->FaultAddress, 16U);
  EXPECT_EQ(Crash->Backtrace.at(0).Function, "crash");
  EXPECT_EQ(Handle.halt()->Signal, SIGSEGV);
  EXPECT_FALSE(Handle.outcome());
  EXPECT_EQ(Handle.waitFor(ExecutorState::Completed, 1ms),
            ExecutorState::Halted);
  EXPECT_THAT(messageOf(Work.Remote.runAsIntFunction(Work.address("add"), 1)),
              HasSubstr("halted: the executor was killed by SIGSEGV"));

  Must(Mark.restore());
  EXPECT_FALSE(Handle.halt());
  EXPECT_EQ(Must(Work.call("add", 1)), 6);
  EXPECT_EQ(Handle.pid(), Must(libc<int()>(Work.Remote, "getpid")()));
  EXPECT_EQ(messageOf(Work.Remote.disconnect()), "");
  EXPECT_TRUE(Handle.outcome()->Orderly && Handle.outcome()->Requested);
  EXPECT_EQ(Handle.outcome()->ExitCode, 0);
  EXPECT_THAT(States, testing::ElementsAre(ExecutorState::Halted,
                                           ExecutorState::Running,
                                           ExecutorState::Completed));
  EXPECT_TRUE(failsWith<SessionEnded>(Mark.restore()));
  EXPECT_TRUE(failsWith<SessionEnded>(Mark.branch()));
}

TEST_P(Checkpointed, SoDoExitAndSIGKILL) {
  Workspace Work(Options);
  Checkpoint Mark = Must(checkpoint(Work.Remote));
  EXPECT_EQ(haltOf(libc<int(int)>(Work.Remote, "exit")(3))->ExitCode, 3);
  Must(Mark.restore());
  Work.Remote.handle().signal(SIGKILL);
  EXPECT_EQ(Work.Remote.handle().waitFor(ExecutorState::Halted),
            ExecutorState::Halted);
  EXPECT_EQ(Work.Remote.handle().halt()->Signal, SIGKILL);
  Must(Mark.restore());
  EXPECT_EQ(Must(Work.call("add", 1)), 1);
}

TEST_P(Checkpointed, DroppingTheLastEndsAHaltedSession) {
  Workspace Work(Options);
  std::optional<Checkpoint> First = Must(checkpoint(Work.Remote)),
                            Second = Must(checkpoint(Work.Remote));
  EXPECT_TRUE(haltOf(Work.call("crash")));
  First.reset();
  EXPECT_TRUE(haltOf(Work.call("add")));
  Second.reset();
  Outcome Ending = *Work.Remote.handle().outcome();
  EXPECT_TRUE(hasFrame(Ending, "crash"));
  EXPECT_FALSE(Ending.Requested);
  EXPECT_TRUE(outcomeOf(Work.call("add")));
  EXPECT_TRUE(failsWith<SessionEnded>(Work.Remote.disconnect()));
}

TEST_P(Checkpointed, WithNoneLeftACrashEndsTheSession) {
  Workspace Work(Options);
  Must(Must(checkpoint(Work.Remote)).restore());
  std::optional<Outcome> Ending = outcomeOf(Work.call("crash"));
  ASSERT_TRUE(Ending);
  EXPECT_TRUE(hasFrame(*Ending, "crash"));
  EXPECT_TRUE(failsWith<SessionEnded>(Work.Remote.disconnect()));
}

TEST_P(Checkpointed, AnInterruptSaysWhereAndALateOneDoesNothing) {
  Workspace Work(Options);
  ExecutorHandle Handle = Work.Remote.handle();
  Handle.interrupt();
  std::optional<Checkpoint> Mark = Must(checkpoint(Work.Remote));
  auto Spinning = Work.spinIn(Work.Remote);
  EXPECT_TRUE(failsWith<Busy>(checkpoint(Work.Remote)));
  Handle.interrupt();
  Outcome Ending = *haltOf(Spinning.get());
  EXPECT_EQ(Ending.Kind, OutcomeKind::Interrupted);
  EXPECT_TRUE(hasFrame(Ending, "spin"));
  Must(Mark->restore());
  Handle.interrupt();
  EXPECT_EQ(Must(Work.call("add", 1)), 1);

  Mark.reset();
  Spinning = Work.spinIn(Work.Remote);
  Handle.interrupt();
  EXPECT_EQ(outcomeOf(Spinning.get())->Kind, OutcomeKind::Interrupted);
  EXPECT_TRUE(failsWith<SessionEnded>(Work.Remote.disconnect()));
}

TEST(Interrupt, FindsACallThatIsNotOnTheMainThread) {
  Workspace Work({});
  std::binary_semaphore Entered(0), Released(0);
  RemoteFunction<void()> Block(Work.Remote, Must(expose(Work.Remote, [&] {
                                 Entered.release();
                                 Released.acquire();
                               })));
  auto OnMain = std::async(std::launch::async, [&] { Must(Block()); });
  Entered.acquire();
  auto Spinning = Work.spinIn(Work.Remote);
  Released.release();
  OnMain.get();
  Work.Remote.handle().interrupt();
  EXPECT_TRUE(hasFrame(*outcomeOf(Spinning.get()), "spin"));
  EXPECT_TRUE(failsWith<SessionEnded>(Work.Remote.disconnect()));
}

TEST_P(Checkpointed, ARestoreEndsARunningCall) {
  Workspace Work(Options);
  Checkpoint Mark = Must(checkpoint(Work.Remote));
  auto Spinning = Work.spinIn(Work.Remote);
  Must(Mark.restore());
  EXPECT_THAT(haltOf(Spinning.get())->Message, HasSubstr("restored"));
  EXPECT_EQ(Must(Work.call("add", 1)), 1);
}

TEST_P(Checkpointed, AFailedCallsHandlerMayRestore) {
  Workspace Work(Options);
  Checkpoint Mark = Must(checkpoint(Work.Remote));
  std::promise<int> After;
  Must(lookup<int(int)>(*Work.JIT, "crash"))
      .async(
          [&](Expected<int> Result) {
            EXPECT_TRUE(haltOf(std::move(Result)));
            Must(Mark.restore());
            After.set_value(Must(Work.call("add", 2)));
          },
          0);
  EXPECT_EQ(After.get_future().get(), 2);
}

//===----------------------------------------------------------------------===//
// What is there after a restore
//===----------------------------------------------------------------------===//

TEST_P(Checkpointed, WhatIsAddedWhileHaltedIsThere) {
  Workspace Work(Options);
  Checkpoint Mark = Must(checkpoint(Work.Remote));
  EXPECT_TRUE(haltOf(Work.call("crash")));
  FreshLibrary Library;
  Work.JIT->getMainJITDylib().addToLinkOrder(
      Must(Work.JIT->loadPlatformDynamicLibrary(Library.path())));
  Must(expose(*Work.JIT, "twice", [](int N) { return 2 * N; }));
  Must(Work.JIT->addIRModule(parseIR(R"(
    declare i32 @twice(i32)
    declare i32 @addToCount(i32)
    declare i32 @abs(i32)
    define i32 @late(i32 %n) {
      %a = call i32 @abs(i32 %n) nobuiltin
      %b = call i32 @twice(i32 %a)
      %c = call i32 @addToCount(i32 %b)
      ret i32 %c
    })")));
  EXPECT_TRUE(haltOf(Work.call("late")));
  for (int Time = 0; Time != 2; ++Time) {
    Must(Mark.restore());
    EXPECT_EQ(Must(Work.call("late", -4)), 508);
  }
}

TEST_P(Checkpointed, RemovedCodeStaysForTheHeapThatPointsToIt) {
  Workspace Work(Options);
  orc::ResourceTrackerSP Old =
      Work.JIT->getMainJITDylib().createResourceTracker();
  Must(Work.JIT->addIRModule(Old, parseIR(R"(
    define i32 @divide(i32 %n) uwtable {
      ; Not every processor traps by itself.
      %isZero = icmp eq i32 %n, 0
      br i1 %isZero, label %trap, label %sound
    trap:
      call void @llvm.trap()
      unreachable
    sound:
      %result = sdiv i32 42, %n
      ret i32 %result
    })")));
  orc::ExecutorAddr Divide = Work.address("divide");
  Work.keep(Divide);
  Checkpoint Mark = Must(checkpoint(Work.Remote));
  Must(Old->remove());
  Must(Work.JIT->addIRModule(returning("divide", 9)));
  EXPECT_NE(Work.address("divide"), Divide);

  Must(Mark.restore());
  EXPECT_EQ(Must(Work.call("divide")), 9);
  EXPECT_EQ(Must(Work.call("callKept", 6)), 7);
  EXPECT_TRUE(hasFrame(*haltOf(Work.call("callKept", 0)), "divide"));
}

TEST_P(Checkpointed, TheUsersWritesRollBackAndStubsDoNot) {
  Workspace Work(Options);
  Must(Work.JIT->addIRModule(returning("one", 1)));
  Must(Work.JIT->addIRModule(returning("two", 2)));
  Must(Work.JIT->addLazyIRModule(returning("lazy", 3)));
  orc::JITDylib &Main = Work.JIT->getMainJITDylib();
  auto Stubs = makeRedirector(
      cast<orc::ObjectLinkingLayer>(Work.JIT->getObjLinkingLayer()),
      Work.Remote);
  auto PointingAt = [&](StringRef Name) {
    return orc::SymbolMap{{Work.Remote.intern("chosen"),
                           {Work.address(Name), JITSymbolFlags::Exported}}};
  };
  Must(Stubs->createRedirectableSymbols(Main.getDefaultResourceTracker(),
                                        PointingAt("one")));
  EXPECT_EQ(Must(Work.call("chosen")), 1);
  Work.address("lazy");

  Checkpoint Mark = Must(checkpoint(Work.Remote));
  EXPECT_EQ(Must(Work.call("lazy")), 3);
  Must(Stubs->redirect(Main, PointingAt("two")));
  orc::ExecutorAddr Kept = Work.address("kept");
  Must(Work.Remote.getMemoryAccess().writePointers({{Kept, Kept}}));
  Must(Mark.restore());
  EXPECT_EQ(Must(Work.call("chosen")), 2);
  EXPECT_FALSE(Must(readValue<void *>(Work.Remote, Kept)));
  // A lazy call that had to ask again would fail in a forked child.
  Must(Work.JIT->addIRModule(parseIR(R"(
    declare i32 @fork()
    declare void @_exit(i32)
    declare i32 @wait(ptr)
    declare i32 @lazy(i32)
    define i32 @lazyInChild(i32 %n) {
      %status = alloca i32
      %pid = call i32 @fork()
      %isChild = icmp eq i32 %pid, 0
      br i1 %isChild, label %child, label %parent
    child:
      %result = call i32 @lazy(i32 0)
      call void @_exit(i32 0)
      unreachable
    parent:
      call i32 @wait(ptr %status)
      %ended = load i32, ptr %status
      ret i32 %ended
    })")));
  EXPECT_EQ(Must(Work.call("lazyInChild")), 0);
}

TEST_P(Checkpointed, PendingConstructorsKeepTheirOrder) {
  Workspace Work(Options);
  Checkpoint Mark = Must(checkpoint(Work.Remote));
  orc::JITDylib &Main = Work.JIT->getMainJITDylib();
  // Linked together, these would run the other way round.
  for (int Digit : {1, 2, 3}) {
    orc::ThreadSafeModule Module = parseIR(formatv(R"(
      @total = external global i32
      @llvm.global_ctors = appending global [1 x {{ i32, ptr, ptr }]
        [{{ i32, ptr, ptr } {{ i32 {1}, ptr @append{0}, ptr null }]
      define void @append{0}() {{
        %old = load i32, ptr @total
        %shifted = mul i32 %old, 10
        %new = add i32 %shifted, {0}
        store i32 %new, ptr @total
        ret void
      })",
                                                   Digit, 1000 - Digit));
    Module.getModuleUnlocked()->setModuleIdentifier(std::to_string(Digit));
    Must(Digit == 2 ? Work.JIT->addLazyIRModule(std::move(Module))
                    : Work.JIT->addIRModule(std::move(Module)));
    Must(Work.JIT->initialize(Main));
  }
  for (int Time = 0; Time != 2; ++Time) {
    EXPECT_EQ(Must(Work.callIn(*Must(Mark.branch()), "add")), 123);
    Must(Mark.restore());
    Must(Work.JIT->initialize(Main));
    EXPECT_EQ(Must(Work.call("add")), 123);
  }
}

TEST_P(Checkpointed, AGraphPastTheArenaIsThereToo) {
  Workspace Work(Options);
  Checkpoint Mark = Must(checkpoint(Work.Remote));
  Must(Work.JIT->addIRModule(parseIR(R"(
    @huge = global [1800000000 x i8] zeroinitializer
    define i32 @touch(i32 %n) {
      %old = atomicrmw add ptr @huge, i32 %n monotonic
      ret i32 %old
    })")));
  EXPECT_EQ(Must(Work.call("touch", 1)), 0);
  Must(Mark.restore());
  EXPECT_EQ(Must(Work.call("touch", 1)), 0);
  EXPECT_EQ(Must(Work.call("touch", 1)), 1);
}

TEST_P(Checkpointed, OutputAppearsOnce) {
  std::string Output;
  Options.OnStdout = [&](StringRef Bytes) { Output += Bytes; };
  Workspace Work(Options);
  auto Put = libc<int(int)>(Work.Remote, "putchar");
  Must(Put('a'));
  Checkpoint Mark = Must(checkpoint(Work.Remote));
  Must(Put('b'));
  Must(Mark.restore());
  Must(Put('c'));
  Must(Work.Remote.disconnect());
  EXPECT_EQ(Output, "abc");
}

TEST(CheckpointedLocally, SharedBuffersKeepTheirPlaceAndTheirContents) {
  Workspace Work({});
  std::optional<SharedBuffer> Before =
      Must(SharedBuffer::create(Work.Remote, 4));
  orc::ExecutorAddr BeforeAt = Before->address();
  Checkpoint Mark = Must(checkpoint(Work.Remote));
  SharedBuffer After = Must(SharedBuffer::create(Work.Remote, 5000));
  Before->contents<int>()[0] = 1;
  After.contents<int>()[0] = 2;
  Before.reset();
  Must(Mark.restore());
  EXPECT_EQ(Must(readValue<int>(Work.Remote, BeforeAt)), 1);
  EXPECT_EQ(Must(readValue<int>(Work.Remote, After.address())), 2);
  EXPECT_EQ(Must(readValue<int>(*Must(Mark.branch()), After.address())), 2);
}

TEST(CheckpointedLocally, LargeCopiesGoToTheirOwnProcess) {
  Workspace Work({});
  constexpr size_t Size = 1 << 20;
  orc::ExecutorAddr Block =
      Must(libc<void *(size_t, size_t)>(Work.Remote, "calloc")(Size, 1));
  Checkpoint Mark = Must(checkpoint(Work.Remote));
  std::unique_ptr<RemoteExecutor> Copy = Must(Mark.branch());
  Must(Mark.restore());
  for (auto [Which, Byte] :
       {std::pair(&Work.Remote, 'r'), std::pair(Copy.get(), 'b')})
    Must(Which->getMemoryAccess().writeBuffers(
        {{Block, std::vector<char>(Size, Byte)}}));
  EXPECT_EQ(Must(readValue<char>(Work.Remote, Block)), 'r');
  EXPECT_EQ(Must(readValue<char>(*Copy, Block)), 'b');
}

TEST_P(Checkpointed, HugePagesAreAskedFor) {
  OUTBOARD_SKIP_IN_GUEST("it reads this machine's /proc");
  std::string Setting;
  std::getline(std::ifstream("/sys/kernel/mm/transparent_hugepage/enabled"),
               Setting);
  if (!StringRef(Setting).contains("[madvise]") || OUTBOARD_IS_SANITIZED)
    GTEST_SKIP() << "glibc's malloc doesn't ask here";
  auto HasAdvice = [&](bool Wanted, bool InBuffer) {
    Options.HugePages = Wanted;
    std::unique_ptr<RemoteExecutor> Remote = Must(launch(Options));
    std::optional<RemoteBuffer> Buffer;
    if (InBuffer)
      Buffer = Must(allocate(*Remote, 64 << 20));
    else
      Must(libc<void *(size_t)>(*Remote, "malloc")(64 << 20));
    std::stringstream Maps;
    Maps << std::ifstream(formatv("/proc/{0}/smaps", *Remote->handle().pid()))
                .rdbuf();
    return StringRef(Maps.str()).contains(" hg ");
  };
  for (bool InBuffer : {false, true}) {
    EXPECT_TRUE(HasAdvice(true, InBuffer));
    EXPECT_FALSE(HasAdvice(false, InBuffer));
  }
}

//===----------------------------------------------------------------------===//
// Refusals
//===----------------------------------------------------------------------===//

TEST_P(Checkpointed, OtherThreadsAreNamedUnlessAllowed) {
  Workspace Work(Options);
  Must(Work.JIT->addIRModule(parseIR(R"(
    declare i32 @pthread_create(ptr, ptr, ptr, ptr)
    declare i32 @pause()
    define i32 @startThread(i32 %n) {
      %thread = alloca i64
      %result = call i32 @pthread_create(ptr %thread, ptr null, ptr @pause, ptr null)
      ret i32 %result
    })")));
  EXPECT_EQ(Must(Work.call("startThread")), 0);
  EXPECT_THAT(messageOf(checkpoint(Work.Remote)),
              HasSubstr("has 1 other thread"));
  EXPECT_EQ(Must(Work.call("add", 1)), 1);
  if (LLVM_THREAD_SANITIZER_BUILD)
    GTEST_SKIP() << "ThreadSanitizer lets no thread start after such a fork";
  Must(Must(checkpoint(Work.Remote, {.AllowThreads = true})).restore());
  Must(Work.JIT->addIRModule(parseIR(R"(
    @mine = thread_local global i32 4
    define i32 @readMine(i32 %n) {
      %value = load i32, ptr @mine
      ret i32 %value
    })")));
  EXPECT_EQ(Must(Work.call("readMine")), 4);
  Must(checkpoint(Work.Remote));
}

TEST_P(Checkpointed, ACallbackIsPartOfACall) {
  Workspace Work(Options);
  auto Try = [&] { return failsWith<Busy>(checkpoint(Work.Remote)); };
  EXPECT_TRUE(Must(
      RemoteFunction<bool()>(Work.Remote, Must(expose(Work.Remote, Try)))()));
}

TEST_P(Checkpointed, AKilledOrStoppedCheckpointLeavesTheSessionAsItWas) {
  OUTBOARD_SKIP_IN_GUEST("it signals processes here");
  Workspace Work(Options);
  Checkpoint Doomed = Must(checkpoint(Work.Remote));
  ASSERT_TRUE(
      eventually([] { return descendants("outboard-parked").size() == 1; }));
  int Parked = descendants("outboard-parked").front();
  Must(Doomed.restore());
  Must(Work.call("add", 1));
  Checkpoint Sound = Must(checkpoint(Work.Remote));

  ::kill(Parked, SIGSTOP);
  ASSERT_TRUE(
      eventually([&] { return statField(std::to_string(Parked), 0) == "T"; }));
  EXPECT_TRUE(failsWith<TimedOut>(Doomed.restore({.Until = 20ms})));
  EXPECT_TRUE(failsWith<TimedOut>(Doomed.branch({.Until = 20ms})));
  ::kill(Parked, SIGKILL);
  EXPECT_TRUE(failsWith<CheckpointLost>(Doomed.restore()));
  EXPECT_TRUE(failsWith<CheckpointLost>(Doomed.branch()));
  EXPECT_EQ(Must(Work.call("add", 1)), 2);
  EXPECT_TRUE(hasFrame(*haltOf(Work.call("crash")), "crash"));
  Must(Sound.restore());
  EXPECT_EQ(Must(Work.call("add")), 1);
}

TEST_P(Checkpointed, ALibraryThatIsGoneFailsTheRestoreByName) {
  OUTBOARD_SKIP_IN_GUEST("9p goes on mapping a file that has been replaced");
  Workspace Work(Options);
  Checkpoint Mark = Must(checkpoint(Work.Remote));
  std::optional<FreshLibrary> Library(std::in_place);
  std::string Path = Library->path();
  RemoteFunction<int(int)> Count(
      Work.Remote, lookUp(Work.Remote, "addToCount", Path.c_str()));
  Library.reset();
  EXPECT_THAT(messageOf(Mark.restore()), HasSubstr("the library '" + Path));
  std::filesystem::copy_file(builtLibrary(OUTBOARD_OTHER_LIBRARY), Path);
  EXPECT_THAT(messageOf(Mark.restore()), HasSubstr("has changed"));
  std::filesystem::remove(Path);
  EXPECT_EQ(Must(Count(1)), 501);
}

TEST_P(Checkpointed, ALibraryThatCrashesAsItLoadsCostsOnlyThatLoad) {
  Options.Environment["CRASH_WHEN_LOADED"] = "1";
  Workspace Work(Options);
  Checkpoint Mark = Must(checkpoint(Work.Remote));
  EXPECT_EQ(haltOf(Work.Remote.getDylibMgr().loadDylib(
                       builtLibrary(OUTBOARD_COUNTER_LIBRARY).c_str()))
                ->Signal,
            SIGABRT);
  Must(Mark.restore());
  EXPECT_EQ(Must(Work.call("add", 1)), 1);
}

TEST(CheckpointSupport, IsRefusedByName) {
  TransportPair Ends = makeTransports("socket");
  std::jthread Served([&] { Must(serve(std::move(Ends.Executor))); });
  std::unique_ptr<RemoteExecutor> Remote =
      Must(connect(std::move(Ends.Controller)));
  EXPECT_THAT(messageOf(checkpoint(*Remote)),
              HasSubstr("a transport of your own"));

  LaunchOptions Stock;
  Stock.ExecutorPath = OUTBOARD_STOCK_EXECUTOR;
  EXPECT_THAT(messageOf(checkpoint(*Must(launch(Stock)))),
              HasSubstr("Outboard's own executor"));

  // As a relay of the first version greets.
  LaunchOptions Old = onRoute("relay");
  Old.Via = {"sh", "-c",
             R"("$@" | { read -r line; echo outboard-relay 1-1; exec cat; })",
             "sh"};
  EXPECT_THAT(messageOf(checkpoint(*Must(launch(Old)))),
              HasSubstr("only version 1"));
}

//===----------------------------------------------------------------------===//
// Limits and endings
//===----------------------------------------------------------------------===//

TEST_P(Checkpointed, TheCPULimitCoversEveryProcess) {
  Options.CPULimit = 1s;
  Workspace Work(Options);
  Checkpoint Mark = Must(checkpoint(Work.Remote));
  auto Used = libc<long()>(Work.Remote, "clock");
  while (Must(Used()) < CLOCKS_PER_SEC * 6 / 10)
    ;
  Must(Mark.restore());
  Outcome Ending = *haltOf(Work.spinIn(Work.Remote).get());
  EXPECT_EQ(Ending.Signal, SIGXCPU);
  EXPECT_LT(Ending.CPUTime, 1500ms);
}

TEST_P(Checkpointed, TheTimeoutEndsEvenAHaltedSession) {
  Options.Timeout = 2s;
  std::unique_ptr<RemoteExecutor> Remote = Must(launch(Options));
  Checkpoint Mark = Must(checkpoint(*Remote));
  Remote->handle().signal(SIGKILL);
  EXPECT_EQ(Remote->handle().wait()->Kind, OutcomeKind::TimedOut);
}

TEST_P(Checkpointed, EveryEndingTakesTheWholeFamily) {
  for (int Way = 0; Way != 6; ++Way) {
    Workspace Work(Options);
    Checkpoint Mark = Must(checkpoint(Work.Remote));
    std::unique_ptr<RemoteExecutor> Copy = Must(Mark.branch());
    Must(Mark.restore());
    std::vector<int> Family = descendants();
    if (Way >= 3) {
      EXPECT_TRUE(haltOf(Work.call("crash")));
    }
    ExecutorHandle Handle = Work.Remote.handle();
    if (Way % 3 != 2)
      Way % 3 ? Handle.cancel() : Handle.kill();
    EXPECT_EQ(messageOf(Work.Remote.disconnect()), "") << Way;
    EXPECT_TRUE(Handle.outcome()->Requested) << Way;
    EXPECT_TRUE(Copy->handle().wait());
    for (int Pid : Family)
      EXPECT_EQ(statField(std::to_string(Pid), 0), "") << Way;
  }
}

TEST(CheckpointedLocally, NothingOutlivesAKilledKeeper) {
  Workspace Work({});
  Checkpoint Mark = Must(checkpoint(Work.Remote));
  Must(Mark.restore());
  auto Spinning = Work.spinIn(Work.Remote);
  std::vector<int> Family = descendants();
  ::kill(descendants("outboard-keeper").at(0), SIGKILL);
  EXPECT_TRUE(outcomeOf(Spinning.get()));
  for (int Pid : Family)
    EXPECT_TRUE(eventually([&] {
      return is_contained({"", "Z"}, statField(std::to_string(Pid), 0));
    }));
  EXPECT_TRUE(failsWith<SessionEnded>(Work.Remote.disconnect()));
}

TEST_P(Checkpointed, CyclesLeaveNothingBehind) {
  OUTBOARD_SKIP_IN_GUEST("it counts processes here");
  Workspace Work(Options);
  Checkpoint Mark = Must(checkpoint(Work.Remote));
  std::set<orc::ExecutorAddr> Addresses;
  auto Cycle = [&] {
    orc::ResourceTrackerSP Tracker =
        Work.JIT->getMainJITDylib().createResourceTracker();
    Must(Work.JIT->addIRModule(Tracker, returning("candidate", 8)));
    Addresses.insert(Work.address("candidate"));
    Must(Must(checkpoint(Work.Remote)).branch());
    Must(Mark.restore());
    EXPECT_EQ(Must(Work.call("candidate")), 8);
    Must(Tracker->remove());
  };
  Cycle();
  size_t Descriptors = descriptorsInUse();
  for (int Count = 0; Count != 40; ++Count)
    Cycle();
  EXPECT_EQ(Addresses.size(), 1U);
  EXPECT_TRUE(eventually([&] { return descriptorsInUse() <= Descriptors; }));
  // The keeper, the checkpoint and the current process, and perhaps a relay.
  EXPECT_TRUE(eventually(
      [&] { return descendants().size() == 3 + Options.Via.size(); }));
  std::string Parked = std::to_string(descendants("outboard-parked").at(0));
  EXPECT_TRUE(eventually([&] { return statField(Parked, 0) == "S"; }));
}

TEST_P(Checkpointed, LinksSurviveAThreadThatCrashesAndRestores) {
  Workspace Work(Options);
  Checkpoint Mark = Must(checkpoint(Work.Remote));
  std::jthread Crasher([&](const std::stop_token &Stop) {
    for (int Turn = 0; !Stop.stop_requested(); ++Turn) {
      if (Turn % 2) {
        EXPECT_TRUE(haltOf(Work.call("crash")));
      }
      Must(Mark.restore());
    }
  });
  constexpr int Count = 60;
  for (int Number = 0; Number != Count; ++Number) {
    std::string Name = "f" + std::to_string(Number);
    Must(Work.JIT->addIRModule(returning(Name, Number)));
    Work.address(Name);
  }
  Crasher = {};
  for (int Number = 0; Number != Count; ++Number)
    EXPECT_EQ(Must(Work.call("f" + std::to_string(Number))), Number);
}

} // namespace
