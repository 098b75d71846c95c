//===- SessionDispatcher.cpp - Guarding a user's dispatcher ---------------===//

#include "Orc/SessionDispatcher.h"
#include "Channel/WorkerPool.h"
#include "Orc/Internals.h"

#include "llvm/ExecutionEngine/Orc/Core.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace llvm;

namespace outboard {

/// Stands in for one of ORC's tasks, and passes for its kind, by which a
/// dispatcher schedules it.
class SessionDispatcher::QueuedTask final : public orc::Task {
public:
  QueuedTask(SessionDispatcher &Owner, uint64_t Key, Task &Real)
      : Owner(Owner), Key(Key),
        Kind(isa<orc::MaterializationTask>(Real)
                 ? orc::MaterializationTask::classID()
             : isa<orc::IdleTask>(Real) ? orc::IdleTask::classID()
                                        : Real.dynamicClassID()) {}
  /// A dispatcher may drop a task.
  ~QueuedTask() override { Owner.take(Key); }

  const void *dynamicClassID() const override { return Kind; }
  bool isA(const void *ID) const override {
    return ID == Kind || Task::isA(ID);
  }
  void printDescription(raw_ostream &OS) override {
    std::lock_guard Lock(Owner.Mutex);
    if (auto Real = Owner.Queued.find(Key); Real != Owner.Queued.end())
      Real->second->printDescription(OS);
  }
  void run() override { Owner.runQueued(Key); }

private:
  SessionDispatcher &Owner;
  const uint64_t Key;
  const void *const Kind;
};

/// Null if it has been taken already.
std::unique_ptr<orc::Task> SessionDispatcher::take(uint64_t Key) {
  std::lock_guard Lock(Mutex);
  auto Entry = Queued.extract(Key);
  return Entry ? std::move(Entry.mapped()) : nullptr;
}

void SessionDispatcher::runQueued(uint64_t Key) {
  BackgroundWork::Scope Busy(Background, /*IsNew=*/false);
  SaveAndRestore<const SessionDispatcher *> InTask(Running, this);
  if (std::unique_ptr<orc::Task> Real = take(Key))
    runTask(std::move(Real));
}

void SessionDispatcher::takeBack() {
  std::unique_lock Lock(Mutex);
  IsShutDown = true;
  std::vector<uint64_t> Keys;
  append_range(Keys, make_first_range(Queued));
  Lock.unlock();
  for (uint64_t Key : Keys)
    runQueued(Key);
}

void SessionDispatcher::dispatch(std::unique_ptr<orc::Task> Work) {
  std::unique_lock Lock(Mutex);
  if (IsShutDown) {
    Lock.unlock();
    return runTask(std::move(Work));
  }
  ++Dispatching;
  if (isa<orc::GenericNamedTask>(*Work)) {
    Work = orc::makeGenericNamedTask(
        [this, Handler = std::move(Work)]() mutable {
          SaveAndRestore<const SessionDispatcher *> InTask(Running, this);
          std::exchange(Handler, nullptr)->run();
        },
        "a handler of the session's");
  } else {
    orc::Task &Real = *(Queued[NextKey] = std::move(Work));
    Work = std::make_unique<QueuedTask>(*this, NextKey++, Real);
  }
  Lock.unlock();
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
