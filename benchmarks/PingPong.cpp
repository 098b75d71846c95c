//===- PingPong.cpp - Calls, beside the least that one could cost ---------===//
///
/// \file
/// On a virtual machine the floor changes fourfold from one moment to the next,
/// as the host moves the CPUs about. So the calls take turns with it.
///
//===----------------------------------------------------------------------===//

#include "Harness.h"
#include "System/Futex.h"
#include "System/Mapping.h"
#include "System/Thread.h"
#include "outboard/Call.h"

#include <sys/prctl.h>
#include <sys/wait.h>

using namespace llvm;
using namespace llvm::orc;
using namespace outboard;
using namespace outboard::bench;

static constexpr unsigned CallsPerTurn = 2000;

namespace {
/// Two processes that spin, each on a cache line that the other writes.
class PingPong {
public:
  PingPong() {
    if (Child == 0)
      answer();
  }
  PingPong(const PingPong &) = delete;
  ~PingPong() {
    ::kill(Child, SIGKILL);
    ::waitpid(Child, nullptr, 0);
  }

  void play() {
    futexWake(Shared.Ping, FutexScope::Shared);
    for (unsigned I = 0; I != CallsPerTurn; ++I) {
      Shared.Ping.store(++Count, std::memory_order_release);
      while (Shared.Pong.load(std::memory_order_acquire) != Count)
        relaxCPU();
    }
  }

private:
  struct Lines {
    alignas(128) FutexWord Ping;
    alignas(128) FutexWord Pong;
  };

  /// Leaves its CPU to the executor between turns.
  [[noreturn]] void answer() {
    constexpr unsigned MostLooks = 2000;
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (;; Shared.Pong.store(++Count, std::memory_order_release))
      for (unsigned Looks = 0;
           Shared.Ping.load(std::memory_order_acquire) == Count; relaxCPU())
        if (++Looks > MostLooks)
          futexWait(Shared.Ping, Count, std::chrono::milliseconds(10),
                    FutexScope::Shared);
  }

  Mapping Memory =
      Must(Mapping::create(sizeof(Lines), PROT_READ | PROT_WRITE, MAP_SHARED));
  Lines &Shared = *reinterpret_cast<Lines *>(Memory.base());
  uint32_t Count = 0;
  const pid_t Child = ::fork();
};
} // namespace

template <typename Fn> static void besideFloor(benchmark::State &S, Fn Call) {
  if (usableCPUs() < 2)
    return S.SkipWithError("needs two CPUs");
  PingPong Floor;
  auto Turn = [&] {
    for (unsigned I = 0; I != CallsPerTurn; ++I)
      Call();
  };
  compare(S, "ours", Turn, "floor", [&] { Floor.play(); }, CallsPerTurn);
}

static void typedBesideFloor(benchmark::State &S) {
  Executor Remote(Peer::SharedMemory);
  RemoteFunction<uint64_t(uint64_t)> Increment(Remote.remote(),
                                               Remote.kernel("increment"));
  besideFloor(S, [&] { check(Must(Increment(1)) == 2); });
}
BENCHMARK(typedBesideFloor)->Name("typed-floor")->UseRealTime();

static void wrapperBesideFloor(benchmark::State &S) {
  Executor Remote(Peer::SharedMemory);
  ExecutorAddr Echo = Remote.kernel("echoWrapper");
  besideFloor(S, [&] { callOnce(Remote, Echo); });
}
BENCHMARK(wrapperBesideFloor)->Name("call-floor")->UseRealTime();
