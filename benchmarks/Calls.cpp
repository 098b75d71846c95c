//===- Calls.cpp - What a call costs --------------------------------------===//

#include "Harness.h"
#include "System/Futex.h"
#include "System/Mapping.h"
#include "System/Thread.h"
#include "outboard/Call.h"
#include "outboard/Pool.h"

#include <barrier>
#include <latch>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <thread>

using namespace llvm;
using namespace llvm::orc;
using namespace outboard;
using namespace outboard::bench;
using benchmark::State;
using enum Peer;

/// Long enough for a session's threads, and then the CPUs, to go to sleep.
static constexpr std::chrono::milliseconds IdleTime(20);

/// The floor after a pause: two processes that sleep until the other wakes
/// them.
static void futexFromIdle(State &S) {
  Mapping Memory = Must(Mapping::create(2 * sizeof(FutexWord),
                                        PROT_READ | PROT_WRITE, MAP_SHARED));
  auto *Words = reinterpret_cast<FutexWord *>(Memory.base());
  auto Send = [](FutexWord &Word) {
    Word = 1;
    futexWake(Word, FutexScope::Shared);
  };
  auto Receive = [](FutexWord &Word) {
    while (!Word.exchange(0))
      futexWait(Word, 0, Deadline::never(), FutexScope::Shared);
  };
  pid_t Child = ::fork();
  if (Child == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (;; Send(Words[1]))
      Receive(Words[0]);
  }
  std::vector<double> Samples;
  for ([[maybe_unused]] auto Iteration : S) {
    std::this_thread::sleep_for(IdleTime);
    Samples.push_back(nanosecondsFor([&] {
      Send(Words[0]);
      Receive(Words[1]);
    }));
  }
  report(S, std::move(Samples));
  ::kill(Child, SIGKILL);
  ::waitpid(Child, nullptr, 0);
}
BENCHMARK(futexFromIdle)->Name("futex")->Iterations(31);

static void behindLongCall(State &S) {
  Executor Remote(SharedMemory);
  ExecutorAddr Echo = Remote.kernel("echoWrapper");
  ExecutorAddr Long = Remote.kernel("longWrapper");
  std::vector<double> Samples;
  for ([[maybe_unused]] auto Iteration : S) {
    std::this_thread::sleep_for(IdleTime);
    std::latch Done(1);
    Remote->callWrapperAsync(
        Long, [&](shared::WrapperFunctionBuffer) { Done.count_down(); }, {});
    Samples.push_back(nanosecondsFor([&] { callOnce(Remote, Echo); }));
    Done.wait();
  }
  report(S, std::move(Samples));
}
BENCHMARK(behindLongCall)->Name("behind-long")->Iterations(31);

static void synchronous(State &S, Peer Which) {
  Executor Remote(Which);
  ExecutorAddr Echo = Remote.kernel("echoWrapper");
  measure(S, [&] { callOnce(Remote, Echo); });
}

static void typed(State &S, Peer Which) {
  Executor Remote(Which);
  RemoteFunction<uint64_t(uint64_t)> Increment(Remote.remote(),
                                               Remote.kernel("increment"));
  measure(S, [&] { check(Must(Increment(1)) == 2); });
}

/// Times \p Call by turns with a plain typed call to the same executor.
template <typename Fn>
static void besideTyped(State &S, const Executor &Remote, Fn Call) {
  constexpr unsigned Calls = 100;
  RemoteFunction<uint64_t(uint64_t)> Increment(Remote.remote(),
                                               Remote.kernel("increment"));
  auto Repeated = [](auto Once) {
    return [=] {
      for (unsigned I = 0; I != Calls; ++I)
        Once();
    };
  };
  compare(S, "ours", Repeated(Call), "typed",
          Repeated([&] { check(Must(Increment(1)) == 2); }), Calls);
}

static void shortString(State &S) {
  Executor Remote(SharedMemory);
  RemoteFunction<uint64_t(const char *)> Length(Remote.remote(),
                                                Remote.kernel("length"));
  besideTyped(S, Remote,
              [&] { check(Must(Length(in("a short string"))) == 14); });
}
BENCHMARK(shortString)->Name("string")->UseRealTime();

static void runTimeSignature(State &S) {
  Executor Remote(SharedMemory);
  DynamicFunction Increment(Remote.remote(), Remote.kernel("increment"),
                            {CType::UInt64, {CType::UInt64}});
  besideTyped(S, Remote, [&] {
    uint64_t Result = 0;
    Must(Increment(out(Result), {uint64_t(1)}));
    check(Result == 2);
  });
}
BENCHMARK(runTimeSignature)->Name("signature")->UseRealTime();

/// The time from one arrival in the controller to the next is one round trip.
static void toController(State &S, Peer Which) {
  Executor Remote(Which);
  std::vector<Deadline::Clock::time_point> Arrivals(S.max_iterations + 1);
  ExecutorAddr Arrive = Must(expose(Remote.remote(), [&](uint64_t Number) {
    Arrivals[Number] = Deadline::Clock::now();
    return Number + 1;
  }));
  RemoteFunction<uint64_t(void *, uint64_t)> Repeat(
      Remote.remote(), Remote.kernel("callRepeatedly"));
  while (S.KeepRunningBatch(S.max_iterations))
    check(Must(Repeat(Arrive, Arrivals.size())) == Arrivals.size());
  std::vector<double> Samples;
  for (size_t I = 1; I != Arrivals.size(); ++I)
    Samples.push_back((Arrivals[I] - Arrivals[I - 1]).count());
  report(S, std::move(Samples));
}

static void pipelined(State &S, Peer Which) {
  constexpr unsigned InFlight = 2000;
  Executor Remote(Which);
  ExecutorAddr Echo = Remote.kernel("echoWrapper");
  measure(
      S,
      [&] {
        std::latch Done(InFlight);
        for (unsigned I = 0; I != InFlight; ++I)
          Remote->callWrapperAsync(
              Echo,
              [&](shared::WrapperFunctionBuffer Result) {
                check(Result.size() == sizeof(EightBytes));
                Done.count_down();
              },
              EightBytes);
        Done.wait();
      },
      InFlight);
}

/// Runs \p Work on a thread that, like all that it starts, has only \p Count
/// CPUs.
template <typename Fn> static void confinedTo(int Count, Fn Work) {
  std::jthread([&] {
    cpu_set_t CPUs;
    ::sched_getaffinity(0, sizeof(CPUs), &CPUs);
    for (int CPU = CPU_SETSIZE - 1; CPU_COUNT(&CPUs) > Count; --CPU)
      CPU_CLR(CPU, &CPUs);
    ::sched_setaffinity(0, sizeof(CPUs), &CPUs);
    Work();
  }).join();
}

static void oneCPU(State &S, Peer Which) {
  confinedTo(1, [&] { synchronous(S, Which); });
}

/// A sample is the time for every session to make its calls, over the calls of
/// one.
static void eightSessions(State &S, Peer Which) {
  constexpr unsigned Sessions = 8, CallsEach = 200;
  confinedTo(2, [&] {
    std::barrier Round(Sessions + 1);
    std::atomic<bool> IsOver{false};
    std::vector<std::jthread> Callers(Sessions);
    for (std::jthread &Caller : Callers)
      Caller = std::jthread([&] {
        Executor Remote(Which);
        ExecutorAddr Echo = Remote.kernel("echoWrapper");
        for (Round.arrive_and_wait(); !IsOver; Round.arrive_and_wait()) {
          for (unsigned I = 0; I != CallsEach; ++I)
            callOnce(Remote, Echo);
          Round.arrive_and_wait();
        }
      });
    measure(
        S,
        [&] {
          Round.arrive_and_wait();
          Round.arrive_and_wait();
        },
        CallsEach);
    IsOver = true;
    Round.arrive_and_wait();
  });
}

/// Times getting an executor and one call to it, but not \p Prepare or the end.
template <typename Fn, typename Getter>
static void firstCall(State &S, Fn Prepare, Getter Get) {
  std::vector<double> Samples;
  for ([[maybe_unused]] auto Iteration : S) {
    Prepare();
    std::unique_ptr<RemoteExecutor> Remote;
    Samples.push_back(nanosecondsFor([&] {
      Remote = Must(Get());
      Must(Remote->getMemoryAccess().readUInt8s(
          {Remote->getJITDispatchInfo().JITDispatchFunction}));
    }));
  }
  report(S, std::move(Samples));
}

static void coldLaunch(State &S) {
  firstCall(S, [] {}, [] { return launch({}); });
}
BENCHMARK(coldLaunch)->Name("launch/cold")->UseRealTime();

static void confinedLaunch(State &S) {
  outboard::LaunchOptions Confined;
  Confined.Sandbox.emplace();
  std::vector<double> Samples[2];
  for ([[maybe_unused]] auto Iteration : S)
    for (bool IsConfined : {false, true}) {
      std::unique_ptr<RemoteExecutor> Remote;
      Samples[IsConfined].push_back(nanosecondsFor(
          [&] { Remote = Must(IsConfined ? launch(Confined) : launch({})); }));
    }
  for (auto [Name, Times] : zip(std::array{"@plain", "@confined"}, Samples)) {
    llvm::sort(Times);
    S.counters[Name] = Times[Times.size() / 2];
  }
}
BENCHMARK(confinedLaunch)->Name("sandbox-launch")->Iterations(31);

static void confinedCall(State &S) {
  Executor Confined(Peer::Confined), Plain(Peer::SharedMemory);
  auto Thousand = [](const Executor &In) {
    return [Increment = RemoteFunction<uint64_t(uint64_t)>(
                In.remote(), In.kernel("increment"))] {
      for (int Count = 0; Count != 1000; ++Count)
        Must(Increment(1));
    };
  };
  compare(S, "confined", Thousand(Confined), "plain", Thousand(Plain), 1000);
}
BENCHMARK(confinedCall)->Name("sandbox-call")->UseRealTime();

static void warmPool(State &S) {
  Pool Warm = Must(Pool::create([] { return launch({}); }));
  firstCall(
      S, [&] { Must(Warm.waitUntilFull()); }, [&] { return Warm.take(); });
}
BENCHMARK(warmPool)->Name("launch/pool")->UseRealTime();

[[maybe_unused]] static const int Rows[] = {
    registerRow(
        "call", synchronous,
        {SharedMemory, Socket, Pipe, StockInPlace, StockThreaded, InProcess}),
    registerRow("typed", typed, {SharedMemory}),
    registerRow("to-controller", toController, {SharedMemory}),
    registerRow("pipelined", pipelined,
                {SharedMemory, StockInPlace, StockThreaded}),
    registerRow("one-cpu", oneCPU, {SharedMemory, StockInPlace, StockThreaded}),
    registerRow("eight-sessions", eightSessions,
                {SharedMemory, StockInPlace, StockThreaded}),
};
