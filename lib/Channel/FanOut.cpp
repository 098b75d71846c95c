//===- FanOut.cpp - Tasks that must not hold each other up ----------------===//

#include "Channel/FanOut.h"
#include "Channel/WorkerPool.h"
#include "System/Thread.h"
#include "System/Time.h"

#include <condition_variable>

namespace outboard {

void fanOut(size_t Count, llvm::function_ref<void(size_t)> Task,
            const void *Owner) {
  constexpr Duration Patience = 50ms;
  std::mutex Mutex;
  std::condition_variable AllTaken;
  size_t Next = 0;
  auto Run = [&] {
    for (std::unique_lock Lock(Mutex); Next != Count; Lock.lock()) {
      size_t Mine = Next++;
      if (Next == Count)
        AllTaken.notify_one();
      Lock.unlock();
      Task(Mine);
    }
  };

  std::vector<Thread> Threads;
  std::unique_lock Lock(Mutex);
  for (size_t Seen = 0; Count > 1 && Next != Count;) {
    if (std::exchange(Seen, Next) == Next) {
      auto Body = [&] {
        Thread::setOwner(Owner);
        Run();
      };
      if (Threads.size() == WorkerPool::MaxWorkers ||
          errorToBool(Thread::start("outboard-worker", Body)
                          .moveInto(Threads.emplace_back())))
        break;
    }
    AllTaken.wait_for(Lock, Patience, [&] { return Next == Count; });
  }
  Lock.unlock();
  Run();
}

} // namespace outboard
