//===- Checkpoints.cpp - What saving and restoring an executor costs ------===//

#include "Harness.h"
#include "outboard/Call.h"
#include "outboard/Checkpoint.h"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

using namespace llvm;
using namespace outboard::bench;
using benchmark::State;

static size_t preparedBytes() { return IsBrief ? 16 << 20 : 1 << 30; }

static void spawnTrue(State &S) {
  char Path[] = "/bin/true", *Arguments[] = {Path, nullptr};
  measure(S, [&] {
    pid_t Child = 0;
    if (::posix_spawn(&Child, Path, nullptr, nullptr, Arguments, environ) != 0)
      Must(createStringError("cannot run /bin/true"));
    ::waitpid(Child, nullptr, 0);
  });
}
BENCHMARK(spawnTrue)->Name("spawn")->UseRealTime();

static void restoreAndCall(State &S) {
  Executor Small(Peer::SharedMemory);
  outboard::RemoteFunction<uint64_t(uint64_t)> Increment(
      Small.remote(), Small.kernel("increment"));
  outboard::Checkpoint Mark = Must(outboard::checkpoint(Small.remote()));
  measure(S, [&] {
    Must(Mark.restore());
    Must(Increment(1));
  });
}
BENCHMARK(restoreAndCall)->Name("restore")->UseRealTime();

namespace {
/// An executor with a block of touched heap.
struct Prepared {
  Prepared()
      : Remote([] {
          outboard::LaunchOptions Options;
          Options.HugePages = true;
          return Must(outboard::launch(Options));
        }()),
        Sum(*Remote, kernel(*Remote, "sumPages")),
        Data(Must(outboard::RemoteFunction<void *(size_t)>(
            *Remote, kernel(*Remote, "prepareData"))(preparedBytes()))) {}

  std::unique_ptr<outboard::RemoteExecutor> Remote;
  outboard::RemoteFunction<uint64_t(void *, size_t)> Sum;
  orc::ExecutorAddr Data;
};
} // namespace

static void largeCheckpoint(State &S) {
  Prepared Large;
  std::vector<outboard::Checkpoint> Marks;
  measure(S,
          [&] { Marks.push_back(Must(outboard::checkpoint(*Large.Remote))); });
}
BENCHMARK(largeCheckpoint)->Name("large/checkpoint")->Iterations(11);

static void largeFork(State &S) {
  std::vector<char> Touched(preparedBytes(), 1);
  benchmark::DoNotOptimize(Touched.data());
  std::vector<double> Samples;
  for ([[maybe_unused]] auto Iteration : S) {
    pid_t Child = 0;
    Samples.push_back(nanosecondsFor([&] {
      Child = ::fork();
      if (Child == 0)
        ::_exit(0);
    }));
    ::waitpid(Child, nullptr, 0);
  }
  report(S, std::move(Samples));
}
BENCHMARK(largeFork)->Name("large/fork")->Iterations(5);

static void largeRecovery(State &S) {
  Prepared Large;
  outboard::Checkpoint Mark = Must(outboard::checkpoint(*Large.Remote));
  std::vector<double> Samples;
  for ([[maybe_unused]] auto Iteration : S) {
    Must(Large.Sum(Large.Data, preparedBytes()));
    Samples.push_back(nanosecondsFor([&] {
      consumeError(Large.Sum(orc::ExecutorAddr(), 1).takeError());
      Must(Mark.restore());
      Must(Large.Sum(Large.Data, 1));
    }));
  }
  report(S, std::move(Samples));
}
BENCHMARK(largeRecovery)->Name("large/recovery")->Iterations(11);

static void largeLaunch(State &S) {
  std::vector<double> Samples;
  for ([[maybe_unused]] auto Iteration : S) {
    std::optional<Prepared> Large;
    Samples.push_back(nanosecondsFor([&] { Large.emplace(); }));
  }
  report(S, std::move(Samples));
}
BENCHMARK(largeLaunch)->Name("large/launch")->Iterations(3);

static void callWhileHeld(State &S) {
  Executor Small(Peer::SharedMemory);
  outboard::RemoteFunction<uint64_t(uint64_t)> Increment(
      Small.remote(), Small.kernel("increment"));
  Executor Plain(Peer::SharedMemory);
  outboard::RemoteFunction<uint64_t(uint64_t)> Beside(
      Plain.remote(), Plain.kernel("increment"));
  outboard::Checkpoint Mark = Must(outboard::checkpoint(Small.remote()));
  auto Thousand = [](auto &Function) {
    for (int Count = 0; Count != 1000; ++Count)
      Must(Function(1));
  };
  compare(
      S, "held", [&] { Thousand(Increment); }, "plain",
      [&] { Thousand(Beside); }, 1000);
}
BENCHMARK(callWhileHeld)->Name("checkpointed-call")->UseRealTime();
