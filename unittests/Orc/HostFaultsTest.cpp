//===- HostFaultsTest.cpp - What must not take a host down ----------------===//

#include "Eventually.h"
#include "JIT.h"
#include "System/Descriptor.h"
#include "outboard/Pool.h"

#include <csignal>
#include <fcntl.h>
#include <latch>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

#include "llvm/Support/FormatVariadic.h"

using namespace llvm;
using namespace llvm::orc;
using namespace outboard;
using namespace outboard::test;
using namespace std::chrono_literals;

namespace {

using testing::HasSubstr;

const char *const Add = R"(
  define i32 @add(i32 %a, i32 %b) {
    %sum = add i32 %a, %b
    ret i32 %sum
  })";

int waitForChild(pid_t Child) {
  int Status = -1;
  ::waitpid(Child, &Status, 0);
  return Status;
}

//===----------------------------------------------------------------------===//
// Ending at any moment
//===----------------------------------------------------------------------===//

TEST(HostFaults, ALazyJITThatIsDestroyedWaitsForItsCompiler) {
  for (const LaunchOptions &Options : {LaunchOptions(), withThreadPool()}) {
    auto JIT = makeJIT<LLLazyJITBuilder>(Options);
    std::latch Compiling(1);
    bool HasCompiled = false;
    JIT->getIRTransformLayer().setTransform(
        [&, Executor = executorOf(*JIT).handle()](ThreadSafeModule Code,
                                                  auto &) {
          Compiling.count_down();
          Executor.wait();
          HasCompiled = true;
          return Code;
        });
    JIT->getExecutionSession().setErrorReporter(consumeError);
    Must(JIT->addLazyIRModule(parseIR(Add)));
    std::jthread Caller([Sum = Must(lookup<int(int, int)>(*JIT, "add"))] {
      EXPECT_TRUE(failsWith<SessionEnded>(Sum(1, 2)));
    });
    Compiling.wait();
    JIT.reset();
    EXPECT_TRUE(HasCompiled);
  }
}

/// Each of its functions is compiled when the one before calls it.
RemoteFunction<int()> addLazyChain(LLLazyJIT &JIT) {
  std::string Chain = "define i32 @f100() { ret i32 1 }\n";
  for (int I = 0; I != 100; ++I)
    Chain +=
        formatv("define i32 @f{0}() {{ %r = call i32 @f{1}()\n ret i32 %r }\n",
                I, I + 1);
  JIT.getExecutionSession().setErrorReporter(consumeError);
  Must(JIT.addLazyIRModule(parseIR(Chain)));
  return Must(lookup<int()>(JIT, "f0"));
}

TEST(HostFaults, ACallbackMayDestroyALazyJITThatIsCompiling) {
  for (const LaunchOptions &Options : {LaunchOptions(), withThreadPool()})
    for (int Round = 0; Round != 10; ++Round) {
      auto JIT = makeJIT<LLLazyJITBuilder>(Options);
      RemoteFunction<int()> First = addLazyChain(*JIT);
      ExecutorHandle Executor = executorOf(*JIT).handle();
      std::latch Destroyed(1);
      auto Destroy = [&] {
        JIT.reset();
        Destroyed.count_down();
      };
      std::chrono::milliseconds Moment(5 + Round);
      First.async(
          [=](Expected<int> Result) {
            consumeError(Result.takeError());
            if (Round % 2)
              Destroy();
          },
          Moment);
      if (Round % 2 == 0)
        Executor.waitFor(ExecutorState::Completed, Moment,
                         [=](ExecutorState) { Destroy(); });
      Destroyed.wait();
      EXPECT_TRUE(Executor.wait()->Requested) << Executor.wait()->Message;
      EXPECT_TRUE(sessionThreadsEnd());
    }
}

TEST(HostFaults, AnOutputCallbackMayDestroyAJITThatHasCode) {
  std::unique_ptr<LLJIT> JIT;
  std::latch Ready(1), Destroyed(1);
  LaunchOptions Options;
  Options.OnStdout = Options.OnStderr = [&](StringRef) {
    Ready.wait();
    ASSERT_TRUE(JIT) << "called again";
    JIT.reset();
    Destroyed.count_down();
  };
  JIT = makeJIT(Options);
  Must(JIT->addIRModule(parseIR(Add)));
  Must(JIT->lookup("add"));
  Must(libc<int(int)>(executorOf(*JIT), "putchar")('\n'));
  Must(libc<void(int, const char *)>(executorOf(*JIT), "psignal")(SIGINT, {}));
  Ready.count_down();
  Destroyed.wait();
  EXPECT_TRUE(sessionThreadsEnd());
}

TEST(HostFaults, ACallbackMayDropAPoolOrAPendingLaunch) {
  std::optional<Pool> Executors(Must(Pool::create([] { return launch({}); })));
  Must(Executors->waitUntilFull());
  ExecutorHandle Pooled = Executors->ready().at(0);
  std::latch Ready(1), Dropped(2);
  Pooled.subscribe([&](ExecutorState) {
    Executors.reset();
    Dropped.count_down();
  });
  Pooled.kill();

  std::optional<PendingExecutor> Pending;
  LaunchOptions Options;
  // It complains of its arguments, and never sends Setup.
  Options.ExecutorPath = "sleep";
  Options.OnStderr = [&](StringRef) {
    Ready.wait();
    if (std::exchange(Pending, std::nullopt))
      Dropped.count_down();
  };
  Pending = Must(start(Options));
  Ready.count_down();
  Dropped.wait();
  EXPECT_TRUE(sessionThreadsEnd());
}

TEST(HostFaults, OneHandlerMayWaitForAnotherAsTheSessionEnds) {
  std::unique_ptr<RemoteExecutor> Remote = Must(launch({}));
  std::latch All(3);
  std::atomic<int> Failures = 0;
  for (int I = 0; I != 3; ++I)
    libc<void()>(*Remote, "pause").async([&](Error Err) {
      All.arrive_and_wait();
      Failures += failsWith<SessionEnded>(std::move(Err));
    });
  Remote->handle().kill();
  Remote.reset();
  EXPECT_EQ(Failures, 3);
}

TEST(HostFaults, ALookupAfterADisconnectFailsWithAThreadPool) {
  auto JIT = makeJIT(withThreadPool());
  JIT->getExecutionSession().setErrorReporter(consumeError);
  Must(executorOf(*JIT).disconnect());
  Must(JIT->addIRModule(parseIR(Add)));
  EXPECT_THAT(messageOf(JIT->lookup("add")), HasSubstr("add"));
}

TEST(HostFaults, DylibsAreDeinitializedWhileOthersAreRemoved) {
  auto JIT = makeJIT();
  std::vector<std::jthread> Threads(4);
  for (auto [Index, Each] : enumerate(Threads))
    Each = std::jthread([&JIT, Name = std::to_string(Index)] {
      for (int I = 0; I != 500; ++I) {
        JITDylib &Dylib = Must(JIT->createJITDylib(Name));
        EXPECT_EQ(messageOf(JIT->initialize(Dylib)), "");
        EXPECT_EQ(messageOf(JIT->deinitialize(Dylib)), "");
        Must(JIT->getExecutionSession().removeJITDylib(Dylib));
      }
    });
}

TEST(HostFaults, ALazyBuilderOutlivesItsExecutor) {
  initializeTarget();
  std::unique_ptr<RemoteExecutor> Remote = Must(launch({}));
  ExecutorHandle Executor = Remote->handle();
  LLLazyJITBuilder Builder;
  Must(configure(Builder, std::move(Remote)));
  Executor.kill();
  Executor.wait();
  EXPECT_THAT(messageOf(Builder.create()), HasSubstr("SIGKILL"));
}

TEST(HostFaults, ABuilderMayBeDroppedUnused) {
  initializeTarget();
  auto Drop = [](auto Builder) {
    std::unique_ptr<RemoteExecutor> Remote = Must(launch({}));
    ExecutorHandle Executor = Remote->handle();
    Must(configure(*Builder, std::move(Remote)));
    Builder.reset();
    return Executor.outcome()->Kind;
  };
  EXPECT_EQ(Drop(std::make_unique<LLJITBuilder>()), OutcomeKind::Exited);
  EXPECT_EQ(Drop(std::make_unique<LLLazyJITBuilder>()), OutcomeKind::Exited);
}

TEST(HostFaults, ABuilderThatFailsToBeConfiguredKeepsNoSession) {
  initializeTarget();
  // The executor is killed at each frame of configure()'s in turn.
  bool IsPastTheEnd = false;
  for (int Last = 1; !IsPastTheEnd; ++Last) {
    std::atomic<int> Left = 0, Pid = 0;
    LaunchOptions Options;
    Options.Trace = [&](StringRef) {
      if (--Left == 0)
        ::kill(Pid, SIGKILL);
    };
    std::unique_ptr<RemoteExecutor> Remote = Must(launch(Options));
    Pid = *Remote->handle().pid();
    Left = Last;
    LLLazyJITBuilder Builder;
    bool HasFailed = errorToBool(configure(Builder, std::move(Remote)));
    IsPastTheEnd = Left.exchange(0) > 0;
    ASSERT_EQ(!Builder.ES, HasFailed) << Last;
    if (!HasFailed)
      consumeError(Builder.ES->endSession());
  }
}

TEST(HostFaults, AnExecutorMayBeDestroyedFromAnyOfItsCallbacks) {
  enum { ByExposed, ByResult, ByOutput, BySubscriber };
  for (LaunchOptions Options : {LaunchOptions(), withThreadPool()})
    for (int Who : {ByExposed, ByResult, ByOutput, BySubscriber}) {
      struct Shared {
        std::latch Ready{1}, Destroyed{1};
        std::unique_ptr<RemoteExecutor> Remote;
      };
      auto State = std::make_shared<Shared>();
      auto Destroy = [State](auto...) {
        State->Ready.wait();
        if (std::exchange(State->Remote, nullptr))
          State->Destroyed.count_down();
      };
      Options.OnStdout = Destroy;
      RemoteExecutor &Remote = *(State->Remote = Must(launch(Options)));
      ExecutorHandle Executor = Remote.handle();
      if (Who == ByExposed) {
        RemoteFunction<void()>(Remote, Must(expose(Remote, [=] { Destroy(); })))
            .async(consumeError);
      } else if (Who == ByResult) {
        libc<void()>(Remote, "pause").async([=](Error Err) {
          consumeError(std::move(Err));
          Destroy();
        });
        Executor.kill();
      } else if (Who == ByOutput) {
        Must(libc<int(int)>(Remote, "putchar")('\n'));
      } else {
        Executor.subscribe(Destroy);
        Executor.signal(SIGSTOP);
      }
      State->Ready.count_down();
      State->Destroyed.wait();
      EXPECT_TRUE(Executor.wait()->Requested) << Who;
    }
  EXPECT_TRUE(sessionThreadsEnd());
}

TEST(HostFaults, AFunctionOutlivesItsJIT) {
  auto JIT = makeJIT();
  Must(JIT->addIRModule(parseIR(Add)));
  auto Sum = Must(lookup<int(int, int)>(*JIT, "add"));
  JIT.reset();
  EXPECT_TRUE(failsWith<SessionEnded>(Sum(1, 2)));
  int Failures = 0;
  Sum.async(
      [&](Expected<int> Result) {
        Failures += failsWith<SessionEnded>(std::move(Result));
      },
      1, 2, 1h);
  EXPECT_EQ(Failures, 1);
}

//===----------------------------------------------------------------------===//
// A host is somebody else's program
//===----------------------------------------------------------------------===//

TEST(HostFaults, NoBlockedCallbackHoldsUpAKillOrALimit) {
  enum { ByKill, ByCancel, ByTimeout };
  for (bool IsFar : {false, true})
    for (int How : {ByKill, ByCancel, ByTimeout}) {
      std::latch Release(1);
      LaunchOptions Options;
      Options.OnStdout = [&](StringRef) { Release.wait(); };
      if (IsFar) {
        Options.Via = {"env"};
        Options.StdinFD = -1;
      }
      if (How == ByTimeout)
        Options.Timeout = 1s;
      std::unique_ptr<RemoteExecutor> Remote = Must(launch(Options));
      ExecutorHandle Executor = Remote->handle();
      Executor.waitFor(ExecutorState::Completed, Deadline::immediate(),
                       [&](ExecutorState) { Release.wait(); });
      // On a slow machine the time may be up already.
      SymbolLookupSet Names(Remote->intern("putchar"));
      if (auto Found = expectedToOptional(
              lookUpAll(Remote->getDylibMgr(), nullptr, Names)))
        consumeError(
            RemoteFunction<int(int)>(*Remote, Found->at(0))('\n').takeError());
      if (How == ByKill)
        Executor.kill();
      if (How == ByCancel)
        Executor.cancel();
      EXPECT_TRUE(eventually([&] { return ::kill(*Executor.pid(), 0) != 0; }))
          << How;
      EXPECT_THAT(messageOf(Remote->runAsVoidFunction(ExecutorAddr(8))),
                  testing::ContainsRegex("SIGKILL|SIGTERM|timed out"));
      Release.count_down();
      EXPECT_EQ(Executor.wait()->Signal, How == ByKill ? SIGKILL : SIGTERM);
    }
}

TEST(HostFaults, AForkedChildLeavesTheSessionToItsParent) {
  for (const LaunchOptions &Options : {LaunchOptions(), withThreadPool()}) {
    auto JIT = makeJIT<LLLazyJITBuilder>(Options);
    Must(JIT->addLazyIRModule(parseIR(Add)));
    auto Sum = Must(lookup<int(int, int)>(*JIT, "add"));
    pid_t Child = ::fork();
    if (Child == 0) {
      ::alarm(60);
      bool SaysWhy = StringRef(messageOf(Sum(1, 2))).contains("fork");
      executorOf(*JIT).handle().kill();
      JIT.reset();
      ::_exit(!SaysWhy);
    }
    EXPECT_EQ(waitForChild(Child), 0);
    EXPECT_EQ(Must(Sum(1, 2)), 3);
  }
}

TEST(HostFaults, AForkWaitsForALazyFunctionToBeCompiled) {
  auto JIT = makeJIT<LLLazyJITBuilder>();
  std::latch Compiling(1);
  std::atomic<bool> IsForking = false, HasCompiled = false;
  JIT->getIRTransformLayer().setTransform([&](ThreadSafeModule Code, auto &) {
    Compiling.count_down();
    IsForking.wait(false);
    // A fork that didn't wait would be over by then.
    std::this_thread::sleep_for(50ms);
    HasCompiled = true;
    return Code;
  });
  Must(JIT->addLazyIRModule(parseIR(Add)));
  std::jthread Caller([Sum = Must(lookup<int(int, int)>(*JIT, "add"))] {
    EXPECT_EQ(Must(Sum(1, 2)), 3);
  });
  Compiling.wait();
  IsForking = true;
  IsForking.notify_one();
  pid_t Child = ::fork();
  if (Child == 0) {
    ::alarm(60);
    JIT.reset();
    ::_exit(!HasCompiled);
  }
  EXPECT_EQ(waitForChild(Child), 0);
}

TEST(HostFaults, ABacktraceRunsNoneOfTheHostsForkHandlers) {
  static std::atomic<int> Forks;
  ::pthread_atfork([] { ++Forks; }, nullptr, nullptr);
  // A library's frames may be known already.
  auto JIT = makeJIT<LLJITBuilder>();
  Must(JIT->addIRModule(parseIR(R"(
    define i32 @fall() {
      %never = load volatile i32, ptr null
      ret i32 %never
    })")));
  auto Fall = Must(lookup<int()>(*JIT, "fall"));
  int Before = Forks;
  Outcome Ending = *outcomeOf(Fall());
  EXPECT_THAT(Ending.Backtrace, testing::Contains(testing::Field(
                                    &StackFrame::Function, HasSubstr("fall"))));
  EXPECT_EQ(Forks, Before);
}

TEST(HostFaults, CodeReadsTheHostsTerminal) {
  Descriptor Terminal(::posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC));
  ASSERT_EQ(::unlockpt(Terminal.get()), 0);
  ASSERT_EQ(::write(Terminal.get(), "x\n", 2), 2);
  pid_t Child = ::fork();
  if (Child == 0) {
    ::setsid();
    ::dup2(::open(::ptsname(Terminal.get()), O_RDWR), STDIN_FILENO);
    ::_exit(Must(libc<int()>(*Must(launch({})), "getchar")(60s)));
  }
  EXPECT_EQ(WEXITSTATUS(waitForChild(Child)), 'x');
}

TEST(HostFaults, AJITThatIsNotOursIsRefused) {
  initializeTarget();
  auto JIT = Must(LLJITBuilder().create());
  Must(JIT->addIRModule(parseIR(Add)));
  EXPECT_THAT(messageOf(lookup<int(int, int)>(*JIT, "add")),
              HasSubstr("outboard::configure()"));
  EXPECT_THAT(messageOf(expose(*JIT, "f", [] {})),
              HasSubstr("outboard::configure()"));
}

} // namespace
