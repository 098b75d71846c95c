//===- SupervisionTest.cpp - Real executors that misbehave ----------------===//

#include "Controller/Session.h"
#include "LookUp.h"
#include "Orc/ExecutorAccess.h"
#include "Protocol/Services.h"
#include "System/Time.h"
#include "Wire.h"
#include "outboard/Call.h"
#include "outboard/Launch.h"

#include "llvm/ExecutionEngine/Orc/Core.h"

#include "llvm/Support/FileSystem.h"

#include <fstream>
#include <latch>
#include <random>
#include <sys/wait.h>
#include <thread>

using namespace llvm;
using namespace llvm::orc;
using namespace outboard;
using namespace outboard::test;
using testing::ElementsAre;
using testing::HasSubstr;

namespace {

class Supervision : public testing::TestWithParam<TransportKind> {
protected:
  void start() {
    Options.Transport = GetParam();
    Remote = Must(launch(Options));
  }

  ExecutorAddr lookUp(StringRef Name, const char *Library = nullptr) {
    return test::lookUp(*Remote, Name, Library);
  }
  Expected<int32_t> run(StringRef Name, int Argument = 0) {
    return Remote->runAsIntFunction(lookUp(Name), Argument);
  }
  /// Starts a call that never returns. The future is its error.
  std::future<std::string> hang() {
    std::promise<std::string> Failure;
    std::future<std::string> Later = Failure.get_future();
    Remote->callWrapperAsync(
        lookUp("pause"),
        [Failure = std::move(Failure)](WrapperBuffer Result) mutable {
          Failure.set_value(
              Result.getOutOfBandError() ? Result.getOutOfBandError() : "");
        },
        {});
    return Later;
  }

  LaunchOptions Options;
  std::unique_ptr<RemoteExecutor> Remote;
};
INSTANTIATE_TEST_SUITE_P(Controller, Supervision,
                         testing::Values(TransportKind::SharedMemory,
                                         TransportKind::Socket,
                                         TransportKind::Pipe));

bool isRunning(int Pid) { return ::kill(Pid, 0) == 0; }

TEST_P(Supervision, ACrashFailsEveryCallWithItsSignal) {
  start();
  std::future<std::string> Pending = hang();
  EXPECT_THAT(messageOf(run("atoi", 16)), HasSubstr("SIGSEGV"));
  EXPECT_THAT(Pending.get(), HasSubstr("SIGSEGV"));
  Outcome Ending = *Remote->handle().outcome();
  EXPECT_TRUE(Ending.Kind == OutcomeKind::Signaled && !Ending.Orderly &&
              !Ending.Requested);
  EXPECT_EQ(Ending.FaultAddress, 16U);
  ASSERT_FALSE(Ending.Backtrace.empty());
  EXPECT_THAT(Ending.Backtrace[0].Module, HasSubstr("libc.so"));
}

TEST_P(Supervision, ExitIsOrderlyAndUnderscoreExitIsNot) {
  for (StringRef Exit : {"exit", "_exit"}) {
    start();
    EXPECT_EQ(messageOf(run(Exit, 3)), "the executor exited with status 3");
    EXPECT_EQ(Remote->handle().outcome()->Orderly, Exit == "exit");
  }
}

TEST_P(Supervision, DisconnectEndsABusyExecutorAtOnce) {
  start();
  std::future<std::string> Pending = hang();
  EXPECT_EQ(messageOf(Remote->disconnect()), "");
  EXPECT_EQ(Pending.wait_for(0s), std::future_status::ready);
  Outcome Ending = *Remote->handle().outcome();
  EXPECT_TRUE(Ending.ExitCode == 0 && Ending.Orderly && Ending.Requested);
  EXPECT_FALSE(isRunning(*Remote->handle().pid()));
}

TEST_P(Supervision, DisconnectEndsAStoppedExecutor) {
  Options.KillAfter = 20ms;
  start();
  ExecutorHandle Handle = Remote->handle();
  Handle.signal(SIGSTOP);
  ASSERT_EQ(Handle.waitFor(ExecutorState::Stopped), ExecutorState::Stopped);
  Remote.reset();
  EXPECT_TRUE(Handle.outcome()->Requested);
  EXPECT_FALSE(isRunning(*Handle.pid()));
}

TEST_P(Supervision, SubscribersHearEachState) {
  start();
  ExecutorHandle Handle = Remote->handle();
  std::vector<ExecutorState> Heard;
  Handle.subscribe([&](ExecutorState State) { Heard.push_back(State); });
  std::promise<ExecutorState> AtDeadline;
  Handle.waitFor(ExecutorState::Completed, 1ms,
                 [&](ExecutorState State) { AtDeadline.set_value(State); });
  EXPECT_EQ(AtDeadline.get_future().get(), ExecutorState::Running);
  EXPECT_FALSE(Handle.wait(1ms));

  Handle.signal(SIGSTOP);
  Handle.waitFor(ExecutorState::Stopped);
  Handle.signal(SIGCONT);
  Handle.waitFor(ExecutorState::Running);
  Handle.kill();
  Outcome Ending = *Handle.wait();
  Remote.reset();
  EXPECT_TRUE(Ending.Signal == SIGKILL && Ending.Requested);
  EXPECT_THAT(Heard, ElementsAre(ExecutorState::Stopped, ExecutorState::Running,
                                 ExecutorState::Completed));
}

TEST_P(Supervision, AKillFromOutsideWasNotRequested) {
  start();
  ::kill(*Remote->handle().pid(), SIGKILL);
  Outcome Ending = *Remote->handle().wait();
  EXPECT_TRUE(Ending.Signal == SIGKILL && !Ending.Requested);
}

TEST_P(Supervision, ATimeLimitEndsTheSession) {
  Options.Timeout = 20ms;
  start();
  EXPECT_EQ(Remote->handle().wait()->Message,
            "the executor timed out after 20ms");
}

TEST_P(Supervision, TheExecutorOutlivesTheThreadThatLaunchedIt) {
  std::jthread([&] { start(); }).join();
  EXPECT_EQ(Must(run("getpid")), Remote->handle().pid());
}

TEST_P(Supervision, AForkedChildNeverAnswers) {
  start();
  EXPECT_GT(Must(run("fork")), 0);
  EXPECT_GT(Must(run("wait")), 0);
  EXPECT_EQ(Must(run("abs", -5)), 5);
}

TEST_P(Supervision, TheExecutorDiesWithAHostWhoseChildLivesOn) {
  Pipe Report = Must(Pipe::create()), Linger = Must(Pipe::create());
  Options.StdoutFD = Report.Write.get();
  if (::fork() == 0) {
    start();
    if (::fork() != 0)
      ::_exit(0);
    // This one has every descriptor of the session's, until the test lets go.
    Report.Write.reset();
    Linger.Write.reset();
    pollfd Closed{Linger.Read.get(), POLLIN, 0};
    pollUntil(Closed, Deadline::never());
    ::_exit(0);
  }
  Report.Write.reset();
  pollfd Closed{Report.Read.get(), POLLIN, 0};
  EXPECT_TRUE(pollUntil(Closed, 60s));
  ::wait(nullptr);
}

TEST_P(Supervision, LargeBuffersArriveAndABadAddressStillCrashes) {
  start();
  std::string Sent = pattern(5'000'003);
  ExecutorAddr Block = Must(
      RemoteFunction<void *(size_t)>(*Remote, lookUp("malloc"))(Sent.size()));
  MemoryAccess &Memory = Remote->getMemoryAccess();
  Must(Memory.writeBuffers({{Block, asBytes(Sent)}}));
  EXPECT_TRUE(
      toStringRef(Must(Memory.readBuffers({{Block, Sent.size()}}))[0]) == Sent);
  // The kernel refuses this copy, so it goes through the channel.
  EXPECT_THAT(
      messageOf(Memory.writeBuffers({{ExecutorAddr(8), asBytes(Sent)}})),
      HasSubstr("SIGSEGV"));
}

/// How often the threads of a process have given up the CPU.
uint64_t contextSwitches(int Pid) {
  uint64_t Total = 0;
  std::error_code Problem;
  for (sys::fs::directory_iterator
           Task("/proc/" + Twine(Pid) + "/task", Problem),
       End;
       Task != End; Task.increment(Problem)) {
    std::ifstream Status(Task->path() + "/status");
    for (std::string Line; std::getline(Status, Line);)
      if (Line.find("ctxt_switches") != std::string::npos)
        Total += std::stoull(Line.substr(Line.find(':') + 1));
  }
  return Total;
}

TEST_P(Supervision, AnIdleExecutorStopsWakingUp) {
  start();
  Must(run("abs"));
  // A periodic wake-up would keep this from ever seeing a quiet stretch.
  int Pid = *Remote->handle().pid();
  bool WasQuiet = false;
  for (int Look = 0; Look != 200 && !WasQuiet; ++Look) {
    uint64_t Before = contextSwitches(Pid);
    Remote->handle().wait(50ms);
    WasQuiet = contextSwitches(Pid) == Before;
  }
  EXPECT_TRUE(WasQuiet);
}

/// Takes the executor's calls, and answers each with its own bytes.
struct Echo final : ExecutorProcess::CallHandler {
  void handleCall(ExecutorProcess &, Frame Call) override {
    Calls->sendResult(Call, Call.Payload);
  }
  bool runsInline(uint64_t Tag) override { return Tag % 2; }
  Channel *Calls = nullptr;
};

TEST_P(Supervision, EveryHandlerRunsOnceWhateverBefallsThePeer) {
  Options.KillAfter = 20ms;
  Options.HeartbeatTimeout = 20ms;
  const std::string Filler = pattern(700000);
  for (unsigned Seed = 0; Seed != 24; ++Seed) {
    SCOPED_TRACE(Seed);
    Echo Answers;
    start();
    Answers.Calls = &ExecutorAccess::session(*Remote)->launched().channel();
    ExecutorAccess::session(*Remote)->launched().setCallHandler(&Answers);
    ExecutorAddr CallBack = lookUp("callBack", OUTBOARD_CALL_BACK_LIBRARY);
    auto [Dispatch, Context] = Remote->getJITDispatchInfo();

    std::atomic<unsigned> Started{0}, Finished{0};
    std::atomic<bool> HasFailed{false};
    auto MakeCalls = [&, Dispatch = Dispatch,
                      Context = Context](unsigned ThreadSeed) {
      std::mt19937 Random(ThreadSeed);
      while (!HasFailed) {
        std::string Bytes =
            words({Dispatch.getValue(), Context.getValue(), Random() % 4}) +
            Filler.substr(0, Random() % (Random() % 20 ? 100 : Filler.size()));
        auto Check = [&, Bytes, Runs = 0](WrapperBuffer Result) mutable {
          EXPECT_EQ(++Runs, 1);
          if (Result.getOutOfBandError())
            HasFailed = true;
          else
            EXPECT_TRUE(toStringRef(bytesOf(Result)) == Bytes);
          ++Finished;
        };
        ++Started;
        if (Random() % 2)
          Check(Remote->callWrapper(CallBack, asBytes(Bytes)));
        else
          Remote->callWrapperAsync(CallBack, Check, asBytes(Bytes));
      }
    };
    {
      std::vector<std::jthread> Callers;
      Callers.reserve(4);
      for (unsigned T = 0; T != 4; ++T)
        Callers.emplace_back(MakeCalls, Seed * 4 + T);
      std::mt19937 Random(Seed);
      // On a busy machine, the short heartbeat can end the session first.
      for (unsigned Goal = Random() % 200; Started < Goal && !HasFailed;)
        std::this_thread::yield();

      constexpr int Signals[] = {SIGKILL, SIGSTOP, SIGSEGV, SIGTERM};
      if (unsigned Fate = Seed % 6; Fate < 4)
        ::kill(*Remote->handle().pid(), Signals[Fate]);
      else if (Fate == 4)
        Remote->handle().cancel();
      else
        consumeError(Remote->disconnect());
    }
    Remote.reset();
    EXPECT_EQ(Finished, Started);
  }
}

} // namespace
