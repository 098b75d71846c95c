//===- Harness.h - The executors, and how they are timed --------*- C++ -*-===//

#ifndef OUTBOARD_BENCHMARKS_HARNESS_H
#define OUTBOARD_BENCHMARKS_HARNESS_H

#include "outboard/Launch.h"

#include "llvm/ExecutionEngine/Orc/MemoryAccess.h"

#include <benchmark/benchmark.h>

namespace outboard::bench {

enum class Peer {
  SharedMemory,
  Socket,
  Pipe,
  /// LLVM's SimpleRemoteEPC over pipes, with each of its dispatchers.
  StockInPlace,
  StockThreaded,
  /// LLVM's SelfExecutorProcessControl.
  InProcess,
  /// Shared memory, in a sandbox.
  Confined,
};

/// Whether the benchmarks of a fixed size should use a small one.
inline bool IsBrief = false;

inline const llvm::ExitOnError Must("benchmarks: error: ");

std::unique_ptr<llvm::orc::ExecutorProcessControl> startExecutor(Peer Which);

/// The address of a symbol of Kernels.cpp, which this loads.
llvm::orc::ExecutorAddr kernel(llvm::orc::ExecutorProcessControl &Executor,
                               llvm::StringRef Name);

std::shared_ptr<llvm::orc::MemoryAccess>
memoryOf(llvm::orc::ExecutorProcessControl &Executor);

/// An executor for the length of one benchmark, with default options.
class Executor {
public:
  explicit Executor(Peer Which) : Control(startExecutor(Which)) {}
  ~Executor() { Must(Control->disconnect()); }

  llvm::orc::ExecutorProcessControl *operator->() const {
    return Control.get();
  }
  std::shared_ptr<llvm::orc::MemoryAccess> memory() const {
    return memoryOf(*Control);
  }
  RemoteExecutor &remote() const {
    return static_cast<RemoteExecutor &>(*Control);
  }
  llvm::orc::ExecutorAddr kernel(llvm::StringRef Name) const {
    return bench::kernel(*Control, Name);
  }

private:
  std::unique_ptr<llvm::orc::ExecutorProcessControl> Control;
};

inline constexpr char EightBytes[8] = "payload";

inline void check(bool IsRight) {
  if (!IsRight)
    Must(llvm::createStringError("a call gave the wrong answer"));
}

inline void callOnce(const Executor &Remote, llvm::orc::ExecutorAddr Echo) {
  check(Remote->callWrapper(Echo, EightBytes).size() == sizeof(EightBytes));
}

/// Reports the median and the 99th percentile of samples, in nanoseconds.
/// table.py takes each counter whose name starts with @.
void report(benchmark::State &State, std::vector<double> Nanoseconds);

template <typename Fn> double nanosecondsFor(Fn &&Work) {
  auto Start = Deadline::Clock::now();
  Work();
  return Duration(Deadline::Clock::now() - Start).count();
}

/// Times each run of \p Work by itself. A run stands for \p Operations of them.
template <typename Fn>
void measure(benchmark::State &State, Fn &&Work, unsigned Operations = 1) {
  // The clock takes a tenth of the fastest rows' time, so its cost comes off.
  std::vector<double> Samples(101);
  for (double &Sample : Samples)
    Sample = nanosecondsFor([] {});
  llvm::sort(Samples);
  double Clock = Samples[50];

  Samples.clear();
  Samples.reserve(State.max_iterations);
  Work();
  for ([[maybe_unused]] auto Iteration : State)
    Samples.push_back((nanosecondsFor(Work) - Clock) / Operations);
  report(State, std::move(Samples));
}

/// Times two kinds of work by turns, so that the machine's moods fall on both
/// alike. Each runs once untimed first, while the other's executor goes to
/// sleep.
template <typename FirstFn, typename SecondFn>
void compare(benchmark::State &State, const char *FirstName, FirstFn &&First,
             const char *SecondName, SecondFn &&Second, unsigned Operations) {
  std::map<std::string, std::vector<double>> Samples;
  auto Sample = [&](const char *Name, auto &Work) {
    Work();
    Samples[Name].push_back(nanosecondsFor(Work) / Operations);
  };
  for ([[maybe_unused]] auto Iteration : State) {
    Sample(FirstName, First);
    Sample(SecondName, Second);
  }
  for (auto &[Name, Times] : Samples) {
    llvm::sort(Times);
    State.counters["@" + Name] = Times[Times.size() / 2];
  }
}

/// Registers \p Body as "<Row>/<peer>" for each peer.
int registerRow(const char *Row, void (*Body)(benchmark::State &, Peer),
                std::initializer_list<Peer> Peers);

} // namespace outboard::bench

#endif // OUTBOARD_BENCHMARKS_HARNESS_H
