//===- ExitHandlers.cpp - The exit handlers of a JIT's objects ------------===//

#include "Executor/JIT/ExitHandlers.h"
#include "Executor/Glibc/Warning.h"
#include "Executor/JIT/Calls.h"
#include "Executor/JIT/CatchScope.h"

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

void ExitHandlers::hook() {
  AtProcessExit.emplace([this](int Status) { runAtExit(Status); });
}

void ExitHandlers::moveToFront() {
  std::lock_guard Lock(Mutex);
  if (AtProcessExit)
    hook();
}

void ExitHandlers::addForLibrary(void (*Function)(void *), void *Argument) {
  add(::pthread_self(), {Function, Argument, nullptr});
}

void ExitHandlers::finish(pthread_t ServingThread) {
  std::set<Handle> Libraries = {nullptr};
  run(ServingThread, &Libraries);
  std::lock_guard Lock(Mutex);
  AtProcessExit.reset();
  AheadOfLibraries.clear();
}

void ExitHandlers::runAtExit(int Status) {
  run(Process, nullptr, Status);
  std::multimap<std::pair<int64_t, uint64_t>, ExecutorAddr> Sorted;
  std::unique_lock Lock(Mutex);
  for (const auto &[Object, Table] : std::exchange(Destructors, {}))
    if (!Unconstructed.contains(Table.LastConstructor))
      for (auto [Priority, Word] : Table.Functions)
        Sorted.insert({{Priority, Table.Order}, Word});
  Lock.unlock();
  // As crtbegin does, between those with no priority and the rest.
  bool IsPastPlainOnes = false;
  for (const auto &[Place, Word] : reverse(Sorted)) {
    if (Place.first != INT64_MAX && !std::exchange(IsPastPlainOnes, true))
      run(Process, nullptr, Status);
    runInitializer(Word);
  }
  run(Process, nullptr, Status);
}

Error ExitHandlers::addDestructors(ExecutorAddr Object, uint64_t Order,
                                   ExecutorAddr LastConstructor,
                                   const Slots &Functions) {
  std::lock_guard Lock(Mutex);
  if (!AtProcessExit)
    hook();
  Destructors[Object.toPtr<Handle>()] = {Order, LastConstructor, Functions};
  if (LastConstructor)
    Unconstructed.insert(LastConstructor);
  return Error::success();
}

void ExitHandlers::dropDestructors(Handle Object) {
  if (auto Table = Destructors.extract(Object))
    Unconstructed.erase(Table.mapped().LastConstructor);
}

void ExitHandlers::runInitializers(const std::vector<ExecutorAddr> &Words) {
  // Natively, all destructors run even if an early constructor calls exit().
  std::unique_lock Lock(Mutex);
  for (ExecutorAddr Word : Words)
    Unconstructed.erase(Word);
  Lock.unlock();
  // The controller has marked them all as run, so one that throws stops no
  // other.
  for (ExecutorAddr Word : Words)
    CatchScope::run([Word] { runInitializer(Word); });
}

void ExitHandlers::add(pthread_t Thread, Handler New) {
  std::lock_guard Lock(Mutex);
  if (Thread != Process) {
    static thread_local ThreadExitHook Hook;
    Hook.Table = weak_from_this();
  } else if (!AtProcessExit) {
    hook();
  } else if (IsBehind.exchange(false)) {
    AheadOfLibraries.emplace_back([this, Oldest = Added + 1](int Status) {
      run(Process, nullptr, Status, Oldest);
    });
  }
  Key Place(Thread, ++Added);
  Handlers.emplace(Place, New);
  KeysByObject[New.Object].insert(Place);
}

void ExitHandlers::run(pthread_t Thread, const std::set<Handle> *Objects,
                       std::optional<int> Status, uint64_t Oldest) {
  std::unique_lock Lock(Mutex);
  for (Key Before(Thread, UINT64_MAX);;) {
    auto Entry = Handlers.lower_bound(Before);
    if (Entry == Handlers.begin())
      return;
    Before = (--Entry)->first;
    if (Before.first != Thread || Before.second < Oldest)
      return;
    Handler Due = Entry->second;
    if (Objects && !Objects->contains(Due.Object))
      continue;
    Handlers.erase(Entry);
    KeysByObject[Due.Object].erase(Before);

    uint64_t AddedBefore = Added;
    Lock.unlock();
    if (Due.WithStatus && !Status)
      printWarning(
          "deinitialize has no exit status, and gives an on_exit handler 0");
    Due.WithStatus ? Due.WithStatus(Status.value_or(0), Due.Argument)
                   : Due.Function(Due.Argument);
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

int ExitHandlers::onExit(void (*Function)(int, void *), void *Argument,
                         Handle Object) {
  (*Object)->add(Process, {nullptr, Argument, Object, Function});
  return 0;
}

void ExitHandlers::runFor(const std::vector<ExecutorAddr> &Handles) {
  std::set<Handle> Objects;
  for (ExecutorAddr Each : Handles)
    Objects.insert(Each.toPtr<Handle>());
  run(::pthread_self(), &Objects);
  run(Process, &Objects);
  std::lock_guard Lock(Mutex);
  for (Handle Object : Objects)
    dropDestructors(Object);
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

void ExitHandlers::spare(ExecutorAddr Address,
                         const std::vector<ExecutorAddr> &Arguments) {
  dropLibcHandlers(Address.toPtr<void *>());
  const auto *Object = Address.toPtr<Handle>();
  std::lock_guard Lock(Mutex);
  dropDestructors(Object);
  auto Keys = KeysByObject.extract(Object);
  if (!Keys)
    return;
  for (Key Each : Keys.mapped())
    if (auto Entry = Handlers.extract(Each);
        Entry && is_contained(Arguments,
                              ExecutorAddr::fromPtr(Entry.mapped().Argument))) {
      Handlers.insert(std::move(Entry));
      KeysByObject[Object].insert(Each);
    }
}

Error ExitHandlers::forget(ExecutorAddr Object) {
  spare(Object, {});
  return Error::success();
}

} // namespace outboard
