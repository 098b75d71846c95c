//===- Parallel.cpp - Sharing work among the CPUs -------------------------===//

#include "System/Parallel.h"
#include "System/Time.h"

#include <atomic>

using namespace llvm;

namespace outboard {

/// Several times what it takes to start a thread and join it.
static constexpr Duration WorthAThread = 500us;

/// Starts as many as \p Work can keep busy, beside the calling thread.
template <typename Fn>
static std::vector<Thread> startHelpers(Duration Work, size_t Most, Fn Body) {
  size_t Count = std::min<size_t>(Work / WorthAThread, Most);
  if (Count)
    Count = std::min<size_t>(Count, usableCPUs() - 1);
  std::vector<Thread> Helpers;
  while (Helpers.size() != Count) {
    std::optional<Thread> Next =
        expectedToOptional(Thread::startBeside("outboard-helper", Body));
    if (!Next)
      break;
    Helpers.push_back(std::move(*Next));
  }
  return Helpers;
}

Error forEachInParallel(size_t Count, Duration Estimate,
                        function_ref<Error(size_t)> Body) {
  constexpr size_t Shares = 256, MostHelpers = 15;
  const size_t Share = std::max<size_t>(Count / Shares, 1);
  std::atomic<size_t> Next{0}, FirstFailure{Count};
  std::mutex Mutex;
  Error Failure = Error::success();
  auto TakeShares = [&] {
    for (size_t First; (First = Next.fetch_add(Share)) < FirstFailure;) {
      for (size_t I = First; I != std::min(First + Share, Count); ++I) {
        Error Err = Body(I);
        if (!Err)
          continue;
        std::lock_guard Lock(Mutex);
        if (I < FirstFailure) {
          FirstFailure = I;
          Err = std::exchange(Failure, std::move(Err));
        }
        return consumeError(std::move(Err));
      }
    }
  };
  std::vector<Thread> Helpers =
      startHelpers(Estimate / 2, std::min(Count / 2, MostHelpers), TakeShares);
  TakeShares();
  Helpers.clear();
  return Failure;
}

void runBoth(Duration Estimate, function_ref<void()> Here,
             function_ref<void()> Elsewhere) {
  std::vector<Thread> Helper = startHelpers(Estimate, 1, Elsewhere);
  Here();
  if (Helper.empty())
    Elsewhere();
}

void Follower::add(Duration Estimate, Task Work) {
  std::unique_lock Lock(Mutex);
  Batch.push_back(std::move(Work));
  Duration Waiting = BatchTime += Estimate;
  Lock.unlock();
  if (Waiting < WorthAThread)
    return;
  IsDue.notify_one();
  if (Helper.empty())
    Helper = startHelpers(Waiting, 1, [this] {
      while (runBatch())
        ;
    });
}

bool Follower::runBatch() {
  std::unique_lock Lock(Mutex);
  IsDue.wait(Lock, [&] { return IsFinishing || BatchTime >= WorthAThread; });
  std::vector<Task> Taken = std::exchange(Batch, {});
  BatchTime = {};
  bool IsLast = IsFinishing;
  Lock.unlock();
  for (Task &Work : Taken)
    Work();
  return !IsLast;
}

void Follower::finish() {
  std::unique_lock Lock(Mutex);
  IsFinishing = true;
  Lock.unlock();
  IsDue.notify_one();
  Helper.clear();
  runBatch();
}

} // namespace outboard
