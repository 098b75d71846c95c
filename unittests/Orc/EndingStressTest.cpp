//===- EndingStressTest.cpp - Sessions that end at random moments ---------===//

#include "JIT.h"

#include "llvm/Support/FormatVariadic.h"

#include <csignal>
#include <random>
#include <thread>

using namespace llvm;
using namespace llvm::orc;
using namespace outboard;
using namespace outboard::test;
using namespace std::chrono_literals;

namespace {

enum class Means {
  Disconnect,
  Kill,
  Cancel,
  Signal,
  Crash,
  Exit,
  Timeout,
  Destroy
};
constexpr int MeansCount = int(Means::Destroy) + 1;

/// Counts the callbacks that are owed, each of which must run exactly once.
class CallbackLedger {
public:
  std::function<void()> open() {
    std::lock_guard Lock(Mutex);
    return [this, Index = (Runs.push_back(0), Runs.size() - 1)] {
      std::lock_guard Lock(Mutex);
      ++Runs[Index];
    };
  }
  std::vector<int> runs() {
    std::lock_guard Lock(Mutex);
    return Runs;
  }

private:
  std::mutex Mutex;
  std::vector<int> Runs;
};

/// Adds, calls and removes code on several threads, until the session ends.
class Workload {
public:
  Workload(const LaunchOptions &Options, bool IsLazy, CallbackLedger &Ledger)
      : Ledger(Ledger) {
    initializeTarget();
    if (IsLazy)
      Lazy = create<LLLazyJITBuilder>(Options);
    else
      create<LLJITBuilder>(Options);
  }

  /// Returns once the session has ended, or \p Stop has been requested.
  void run(std::stop_token Stop, int Thread) {
    for (int I = 0; !Stop.stop_requested(); ++I)
      if (errorToBool(step(formatv("t{0}_{1}", Thread, I), I)))
        return;
  }

  /// Null if the session ended before there was one.
  std::shared_ptr<LLJIT> JIT;
  std::optional<ExecutorHandle> Executor;

private:
  template <typename Builder>
  typename decltype(Builder().create())::value_type::pointer
  create(const LaunchOptions &Options) {
    std::unique_ptr<RemoteExecutor> Remote;
    Builder New;
    if (errorToBool(launch(Options).moveInto(Remote)))
      return nullptr;
    Executor = Remote->handle();
    if (errorToBool(configure(New, std::move(Remote))))
      return nullptr;
    auto Made = expectedToOptional(New.create());
    if (!Made)
      return nullptr;
    auto *Raw = Made->get();
    JIT = std::move(*Made);
    JIT->getExecutionSession().setErrorReporter(consumeError);
    consumeError(expose(*JIT, "back", [](int Value) { return Value + 1; }));
    return Raw;
  }

  Error step(const std::string &Name, int Value) {
    ThreadSafeModule Code = parseIR(formatv(R"(
      declare i32 @back(i32)
      define i32 @{0}_inner(i32 %x) noinline {{
        %r = call i32 @back(i32 %x)
        ret i32 %r
      }
      define i32 @{0}(i32 %x) {{
        %r = call i32 @{0}_inner(i32 %x)
        ret i32 %r
      })",
                                            Name));
    ResourceTrackerSP Tracker = JIT->getMainJITDylib().createResourceTracker();
    if (Error Err = Lazy ? Lazy->addLazyIRModule(std::move(Code))
                         : JIT->addIRModule(Tracker, std::move(Code)))
      return Err;
    Expected<RemoteFunction<int(int)>> Function = lookup<int(int)>(*JIT, Name);
    if (!Function)
      return Function.takeError();
    Executor->waitFor(ExecutorState::Completed, Value % 2 ? 1ms : 1h,
                      [Done = Ledger.open()](ExecutorState) { Done(); });
    // A lazy function is left to be compiled while this thread goes on.
    if (Value % 2 == 0) {
      Function->async(
          [Done = Ledger.open()](Expected<int> Result) {
            consumeError(Result.takeError());
            Done();
          },
          Value, Value % 4 ? 1ms : 1h);
      return Error::success();
    }
    Expected<int> Result = (*Function)(Value);
    if (!Result)
      return Result.takeError();
    // Once the session has ended, a call back gives zero.
    EXPECT_THAT(*Result, testing::AnyOf(Value + 1, 0));
    return Tracker->remove();
  }

  CallbackLedger &Ledger;
  LLLazyJIT *Lazy = nullptr;
};

void endBy(Means How, Workload &Work) {
  RemoteExecutor &Remote = executorOf(*Work.JIT);
  switch (How) {
  case Means::Disconnect:
    return consumeError(Remote.disconnect());
  case Means::Kill:
    return Work.Executor->kill();
  case Means::Cancel:
    return Work.Executor->cancel();
  case Means::Signal:
    return Work.Executor->signal(SIGABRT);
  case Means::Crash:
    return consumeError(RemoteFunction<void()>(Remote, ExecutorAddr(8))());
  case Means::Exit:
    return consumeError(libc<void(int)>(Remote, "_exit")(3));
  case Means::Timeout:
  case Means::Destroy:
    return;
  }
}

/// Whether the JIT is lazy, and whether it has a thread pool.
using EndingStress = testing::TestWithParam<std::tuple<bool, bool>>;
INSTANTIATE_TEST_SUITE_P(Orc, EndingStress,
                         testing::Combine(testing::Bool(), testing::Bool()));

TEST_P(EndingStress, EveryCallbackRunsOnceAndEveryThreadReturns) {
  auto [IsLazy, HasPool] = GetParam();
  // --gtest_shuffle and --gtest_random_seed vary it.
  std::mt19937 Random(GTEST_FLAG_GET(shuffle) *
                          testing::UnitTest::GetInstance()->random_seed() +
                      IsLazy + 2 * HasPool);
  for (int Round = 0; Round != 3 * MeansCount; ++Round) {
    SCOPED_TRACE(Round);
    auto How = Means(Round % MeansCount);
    std::chrono::microseconds Moment(Random() % 60000);
    LaunchOptions Options = HasPool ? withThreadPool() : LaunchOptions();
    Options.Transport = TransportKind(Random() % 4);
    if (How == Means::Timeout)
      Options.Timeout = Moment + 1us;

    CallbackLedger Ledger;
    Workload Work(Options, IsLazy, Ledger);
    ASSERT_TRUE(Work.JIT || How == Means::Timeout);
    if (Work.JIT) {
      std::vector<std::jthread> Threads;
      for (int I = 0; I != 3; ++I)
        Threads.emplace_back(std::bind_front(&Workload::run, &Work), I);
      Work.Executor->wait(Moment);
      endBy(How, Work);
      // Otherwise they must find out for themselves.
      if (How != Means::Destroy)
        for (std::jthread &Each : Threads)
          Each.join();
    }
    Work.JIT.reset();
    EXPECT_TRUE(!Work.Executor || Work.Executor->outcome());
    EXPECT_THAT(Ledger.runs(), testing::Each(1));
  }
}

} // namespace
