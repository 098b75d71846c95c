//===- Harness.cpp - The executors under test, and how they are timed -----===//

#include "Harness.h"
#include "Process/ChildProcess.h"

#include "llvm/ExecutionEngine/Orc/Core.h"
#include "llvm/ExecutionEngine/Orc/SelfExecutorProcessControl.h"
#include "llvm/ExecutionEngine/Orc/SimpleRemoteEPC.h"

using namespace llvm;
using namespace llvm::orc;

namespace outboard::bench {

static std::unique_ptr<ExecutorProcessControl>
startStock(std::unique_ptr<TaskDispatcher> Dispatcher) {
  static std::mutex Mutex;
  static std::vector<std::unique_ptr<ChildProcess>> Children;
  auto [Near, Far] = Must(PipePair::create());
  SpawnRequest Request;
  Request.Passed = {Far.In.get(), Far.Out.get()};
  Request.Arguments = {OUTBOARD_STOCK_EXECUTOR,
                       "filedescs=" + std::to_string(Request.Passed[0]) + "," +
                           std::to_string(Request.Passed[1])};
  std::lock_guard Lock(Mutex);
  Children.push_back(Must(ChildProcess::start(Request)));
  return Must(SimpleRemoteEPC::Create<FDSimpleRemoteEPCTransport>(
      std::move(Dispatcher),
#if LLVM_VERSION_MAJOR < 23
      SimpleRemoteEPC::Setup(),
#endif
      Near.In.release(), Near.Out.release()));
}

std::unique_ptr<ExecutorProcessControl> startExecutor(Peer Which) {
  LaunchOptions Options;
  switch (Which) {
  case Peer::StockInPlace:
    return startStock(std::make_unique<InPlaceTaskDispatcher>());
  case Peer::StockThreaded:
    return startStock(
        std::make_unique<DynamicThreadPoolTaskDispatcher>(std::nullopt));
  case Peer::InProcess:
    return Must(SelfExecutorProcessControl::Create());
  case Peer::Socket:
    Options.Transport = TransportKind::Socket;
    break;
  case Peer::Pipe:
    Options.Transport = TransportKind::Pipe;
    break;
  case Peer::Confined:
    Options.Sandbox = {.AllowRead = {OUTBOARD_KERNELS}};
    break;
  case Peer::SharedMemory:
    break;
  }
  return Must(launch(Options));
}

ExecutorAddr kernel(ExecutorProcessControl &Executor, StringRef Name) {
  SymbolLookupSet Names(Executor.intern(Name));
#if LLVM_VERSION_MAJOR >= 23
  auto Libraries = Must(Executor.createDefaultDylibMgr());
  return *Must(Libraries->lookupSymbols(
      Must(Libraries->loadDylib(OUTBOARD_KERNELS)), Names))[0];
#else
  DylibManager &Libraries = Executor.getDylibMgr();
  return Must(Libraries.lookupSymbols(
      {{Must(Libraries.loadDylib(OUTBOARD_KERNELS)), Names}}))[0][0]
      ->getAddress();
#endif
}

std::shared_ptr<MemoryAccess> memoryOf(ExecutorProcessControl &Executor) {
#if LLVM_VERSION_MAJOR >= 23
  return Must(Executor.createDefaultMemoryAccess());
#else
  return {&Executor.getMemoryAccess(), [](MemoryAccess *) {}};
#endif
}

void report(benchmark::State &State, std::vector<double> Nanoseconds) {
  sort(Nanoseconds);
  State.counters["@p50"] = Nanoseconds[Nanoseconds.size() / 2];
  State.counters["@p99"] = Nanoseconds[Nanoseconds.size() * 99 / 100];
}

int registerRow(const char *Row, void (*Body)(benchmark::State &, Peer),
                std::initializer_list<Peer> Peers) {
  constexpr const char *Names[] = {
      "shm",        "socket",  "pipe", "stock-in-place", "stock-threaded",
      "in-process", "confined"};
  for (Peer Which : Peers)
    benchmark::RegisterBenchmark(
        (Twine(Row) + "/" + Names[unsigned(Which)]).str().c_str(), Body, Which)
        ->UseRealTime();
  return 0;
}

} // namespace outboard::bench

int main(int Count, char **Arguments) {
  benchmark::Initialize(&Count, Arguments);
  outboard::bench::IsBrief = Count > 1 && StringRef(Arguments[1]) == "--brief";
  benchmark::RunSpecifiedBenchmarks();
}
