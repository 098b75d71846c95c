//===- ExitHandlers.cpp - The exit handlers of a JIT's objects ------------===//

#include "Executor/JIT/ExitHandlers.h"

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

struct ExitHandlers::ThreadExitHook {
  ~ThreadExitHook() {
    if (std::shared_ptr<ExitHandlers> Live = Table.lock())
      Live->run(::pthread_self());
  }
  std::weak_ptr<ExitHandlers> Table;
};

void ExitHandlers::add(pthread_t Thread, Handler New) {
  std::lock_guard Lock(Mutex);
  if (Thread != Process) {
    static thread_local ThreadExitHook Hook;
    Hook.Table = weak_from_this();
  } else if (!AtProcessExit) {
    // JIT'd code that calls exit() expects its handlers to run.
    AtProcessExit.emplace([this] { run(Process); });
  }
  Key Place(Thread, ++Added);
  Handlers.emplace(Place, New);
  KeysByObject[New.Object].insert(Place);
}

void ExitHandlers::run(pthread_t Thread, const std::set<Handle> *Objects) {
  std::unique_lock Lock(Mutex);
  for (Key Before(Thread, UINT64_MAX);;) {
    auto Entry = Handlers.lower_bound(Before);
    if (Entry == Handlers.begin())
      return;
    Before = (--Entry)->first;
    if (Before.first != Thread)
      return;
    Handler Due = Entry->second;
    if (Objects && !Objects->contains(Due.Object))
      continue;
    Handlers.erase(Entry);
    KeysByObject[Due.Object].erase(Before);

    uint64_t AddedBefore = Added;
    Lock.unlock();
    Due.Function(Due.Argument);
    Lock.lock();
    if (Added != AddedBefore)
      Before.second = UINT64_MAX;
  }
}

int ExitHandlers::atExit(void (*Function)(void *), void *Argument,
                         Handle Object) {
  (*Object)->add(Process, {Function, Argument, Object});
  return 0;
}

int ExitHandlers::atThreadExit(void (*Function)(void *), void *Argument,
                               Handle Object) {
  (*Object)->add(::pthread_self(), {Function, Argument, Object});
  return 0;
}

void ExitHandlers::runFor(const std::vector<ExecutorAddr> &Handles) {
  std::set<Handle> Objects;
  for (ExecutorAddr Each : Handles)
    Objects.insert(Each.toPtr<Handle>());
  run(::pthread_self(), &Objects);
  run(Process, &Objects);
}

void ExitHandlers::afterFork(bool IsChild) {
  // A new thread could get a lost one's identity. The process's come first.
  if (IsChild)
    for (auto Entry = Handlers.lower_bound({Process + 1, 0});
         Entry != Handlers.end();)
      Entry = Entry->first.first == ::pthread_self() ? std::next(Entry)
                                                     : Handlers.erase(Entry);
  Mutex.unlock();
}

Error ExitHandlers::forget(ExecutorAddr Object) {
  dropLibcHandlers(Object.toPtr<void *>());
  std::lock_guard Lock(Mutex);
  if (auto Keys = KeysByObject.extract(Object.toPtr<Handle>()))
    for (Key Each : Keys.mapped())
      Handlers.erase(Each);
  return Error::success();
}

} // namespace outboard
