//===- Objects.cpp - What adding and removing objects costs ---------------===//

#include "Harness.h"
#include "outboard/Checkpoint.h"
#include "outboard/LLJIT.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/TargetSelect.h"

#include <filesystem>
#include <fstream>
#include <thread>

using namespace llvm;
using namespace llvm::orc;
using namespace outboard::bench;
using benchmark::State;

namespace {
class JIT {
public:
  explicit JIT(Peer Which)
      : Small(Must(
            errorOrToExpected(MemoryBuffer::getFile(OUTBOARD_SMALL_OBJECT)))) {
    InitializeNativeTarget();
    LLJITBuilder Builder;
    if (Which != Peer::InProcess) {
      std::unique_ptr<outboard::RemoteExecutor> Remote =
          Must(outboard::launch({}));
      ExecutorPid = *Remote->handle().pid();
      Must(outboard::configure(Builder, std::move(Remote)));
    }
    Engine = Must(Builder.create());
  }

  void run(ExecutorAddr Function) {
    if (Must(Engine->getExecutionSession()
                 .getExecutorProcessControl()
                 .runAsIntFunction(Function, 1)) != 2)
      Must(createStringError("a call gave the wrong answer"));
  }

  ResourceTrackerSP addAndRun() {
    std::string Bytes = Small->getBuffer().str();
    std::string Name = formatv("small{0,0+6}", Added++ % 1000000);
    Bytes.replace(Bytes.find("small000000"), Name.size(), Name);
    ResourceTrackerSP Tracker =
        Engine->getMainJITDylib().createResourceTracker();
    Must(Engine->addObjectFile(Tracker, MemoryBuffer::getMemBufferCopy(Bytes)));
    run(Must(Engine->lookup(Name)));
    return Tracker;
  }

  ExecutorAddr addThrower(StringRef Function = "throwAndCatch") {
    Must(Engine->addObjectFile(Must(
        errorOrToExpected(MemoryBuffer::getFile(OUTBOARD_THROWER_OBJECT)))));
    return Must(Engine->lookup(Function));
  }

  outboard::RemoteExecutor &remote() { return outboard::executorOf(*Engine); }

  int ExecutorPid = 0;

private:
  std::unique_ptr<MemoryBuffer> Small;
  std::unique_ptr<LLJIT> Engine;
  unsigned Added = 0;
};
} // namespace

static void cycle(State &S, Peer Which) {
  JIT Session(Which);
  measure(S, [&] { Must(Session.addAndRun()->remove()); });
}
[[maybe_unused]] static const int Row =
    registerRow("cycle", cycle, {Peer::SharedMemory, Peer::InProcess});

template <typename Fn> static double medianOf(unsigned Runs, Fn Work) {
  std::vector<double> Samples(Runs);
  for (double &Sample : Samples)
    Sample = nanosecondsFor(Work);
  sort(Samples);
  return Samples[Runs / 2];
}

static void live(State &S) {
  unsigned Count = IsBrief ? 400 : 40000, Sampled = Count / 40;
  for ([[maybe_unused]] auto Iteration : S) {
    JIT Session(Peer::SharedMemory);
    std::vector<ResourceTrackerSP> Trackers;
    ExecutorAddr Thrower = Session.addThrower();
    auto Throw = [&] { Session.run(Thrower); };
    auto Add = [&] { Trackers.push_back(Session.addAndRun()); };
    S.counters["@first-throw"] = medianOf(Sampled, Throw);
    S.counters["@first"] = medianOf(Sampled, Add);
    medianOf(Count - 2 * Sampled, Add);
    S.counters["@last"] = medianOf(Sampled, Add);
    S.counters["@last-throw"] = medianOf(Sampled, Throw);
  }
}
BENCHMARK(live)->Iterations(1);

static double residentBytes(int Pid) {
  double Mapped = 0, Resident = 0;
  std::ifstream("/proc/" + std::to_string(Pid) + "/statm") >> Mapped >>
      Resident;
  return Resident * ::getpagesize();
}

static void churn(State &S) {
  unsigned Count = IsBrief ? 1000 : 100000;
  for ([[maybe_unused]] auto Iteration : S) {
    JIT Session(Peer::SharedMemory);
    for (unsigned Done = 1; Done <= Count; ++Done) {
      Must(Session.addAndRun()->remove());
      if (Done != Count / 10 && Done != Count)
        continue;
      // Free memory that earlier benchmarks left in the heap would hide growth.
      std::string When = Done == Count ? "after" : "before";
      S.counters["@controller-" + When + "/bytes"] =
          sys::Process::GetMallocUsage();
      S.counters["@executor-" + When + "/bytes"] =
          residentBytes(Session.ExecutorPid);
    }
  }
}
BENCHMARK(churn)->Iterations(1);

static void linkWhileHeld(State &S) {
  JIT Held(Peer::SharedMemory), Plain(Peer::SharedMemory);
  outboard::Checkpoint Mark = Must(outboard::checkpoint(Held.remote()));
  auto Twenty = [](JIT &Session) {
    for (int Count = 0; Count != 20; ++Count)
      Must(Session.addAndRun()->remove());
  };
  compare(
      S, "held", [&] { Twenty(Held); }, "plain", [&] { Twenty(Plain); }, 20);
}
BENCHMARK(linkWhileHeld)->Name("checkpointed-link")->UseRealTime();

static void crashAndRestore(State &S) {
  JIT Session(Peer::SharedMemory);
  outboard::RemoteFunction<int(void *)> Load(Session.remote(),
                                             Session.addThrower("load"));
  outboard::Checkpoint Mark = Must(outboard::checkpoint(Session.remote()));
  measure(S, [&] {
    Must(handleErrors(
        Load(ExecutorAddr()).takeError(), [](const outboard::Halted &Crash) {
          return Crash.outcome().Backtrace.at(0).Function == "load"
                     ? Error::success()
                     : createStringError("a crash had the wrong backtrace");
        }));
    Must(Mark.restore());
  });
}
BENCHMARK(crashAndRestore)->Name("crash")->UseRealTime();

static double countEntries(const std::string &Directory) {
  return std::distance(std::filesystem::directory_iterator(Directory), {});
}

/// Those that are below \p Pid, and haven't ended.
static double countDescendants(const std::string &Pid) {
  double Count = 0;
  std::error_code Gone;
  for (const auto &Task :
       std::filesystem::directory_iterator("/proc/" + Pid + "/task", Gone)) {
    std::ifstream Children(Task.path() / "children");
    for (std::string Child; Children >> Child;)
      Count += 1 + countDescendants(Child);
  }
  return Count;
}

static void restoreChurn(State &S) {
  unsigned Count = IsBrief ? 200 : 10000, Sampled = Count / 10;
  for ([[maybe_unused]] auto Iteration : S) {
    JIT Session(Peer::SharedMemory);
    outboard::Checkpoint Mark = Must(outboard::checkpoint(Session.remote()));
    auto Cycle = [&] {
      ResourceTrackerSP Tracker = Session.addAndRun();
      Must(Mark.restore());
      Must(Tracker->remove());
    };
    auto Sample = [&](const std::string &When) {
      S.counters["@" + When] = medianOf(Sampled, Cycle);
      // The last process but one is still on its way out.
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
      S.counters["@" + When + "/bytes"] =
          sys::Process::GetMallocUsage() +
          residentBytes(*Session.remote().handle().pid());
      S.counters["@" + When + "/descriptors/count"] =
          countEntries("/proc/self/fd");
      S.counters["@" + When + "/processes/count"] = countDescendants("self");
    };
    Sample("first");
    medianOf(Count - 2 * Sampled, Cycle);
    Sample("last");
  }
}
BENCHMARK(restoreChurn)->Name("restore-churn")->Iterations(1);
