//===- SessionDispatcher.cpp - Guarding a user's dispatcher ---------------===//

#include "Orc/SessionDispatcher.h"
#include "Channel/WorkerPool.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace llvm;

namespace outboard {

void SessionDispatcher::dispatch(std::unique_ptr<orc::Task> Work) {
  std::unique_lock Lock(Mutex);
  if (IsShutDown) {
    Lock.unlock();
    return Work->run();
  }
  ++Dispatching;
  Lock.unlock();

  // These hold the user's handlers. The rest keep their types, by which a
  // dispatcher schedules them.
  if (isa<orc::GenericNamedTask>(*Work))
    Work = orc::makeGenericNamedTask(
        [this, Handler = std::move(Work)]() mutable {
          SaveAndRestore<const SessionDispatcher *> InTask(Running, this);
          std::exchange(Handler, nullptr)->run();
        },
        "a handler of the session's");
  {
    SaveAndRestore<const SessionDispatcher *> InTask(Running, this);
    Inner->dispatch(std::move(Work));
  }
  Lock.lock();
  --Dispatching;
  Changed.notify_all();
}

void SessionDispatcher::dispatchCall(unique_function<void()> Call) {
  {
    std::unique_lock Lock(Mutex);
    CallEnded.wait(Lock, [&] { return RunningCalls < WorkerPool::MaxWorkers; });
    ++RunningCalls;
  }
  dispatch(orc::makeGenericNamedTask(
      [this, Call = std::move(Call)]() mutable {
        std::exchange(Call, nullptr)();
        std::lock_guard Lock(Mutex);
        --RunningCalls;
        CallEnded.notify_one();
      },
      "call from the executor"));
}

void SessionDispatcher::shutdown() {
  {
    std::unique_lock Lock(Mutex);
    IsShutDown = true;
    Changed.wait(Lock, [&] { return Dispatching == 0; });
  }
  std::call_once(InnerShutdown, [&] { Inner->shutdown(); });
}

} // namespace outboard
