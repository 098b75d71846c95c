//===- ExitHandlers.cpp - Constructors and exit handlers, for a JIT -------===//
///
/// \file
/// libc's list of exit handlers won't do for a JIT, whose objects come and go:
/// an entry can leave that list only by running. So a JIT's objects register
/// theirs here, each under a handle of its own, which is a word that points to
/// the table.
///
//===----------------------------------------------------------------------===//

#include "Executor/Server/ExecutorSession.h"
#include "Protocol/Services.h"

#include <cxxabi.h>
#include <dlfcn.h>
#include <set>
#include <unistd.h>

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

namespace {
class ExitHandlers : public std::enable_shared_from_this<ExitHandlers> {
public:
  using Handle = ExitHandlers *const *;
  /// Stands for the process, where a thread is expected.
  static constexpr pthread_t Process = 0;

  struct Handler {
    void (*Function)(void *);
    void *Argument;
    Handle Object;
  };

  ~ExitHandlers() {
    Handlers.clear();
    if (IsHooked)
      abi::__cxa_finalize(this);
  }

  void add(pthread_t Thread, Handler New);
  /// Runs, newest first, those of \p Objects, or with none given, all.
  void run(pthread_t Thread, const std::set<Handle> *Objects = nullptr);
  void forget(Handle Object);

private:
  using Key = std::pair<pthread_t, uint64_t>;

  std::mutex Mutex;
  uint64_t Added = 0;
  std::map<Key, Handler> Handlers;
  std::map<Handle, std::set<Key>> KeysByObject;
  bool IsHooked = false;
};

struct ThreadExitHook {
  ~ThreadExitHook() {
    if (std::shared_ptr<ExitHandlers> Live = Table.lock())
      Live->run(::pthread_self());
  }
  std::weak_ptr<ExitHandlers> Table;
};
} // namespace

void ExitHandlers::add(pthread_t Thread, Handler New) {
  std::lock_guard Lock(Mutex);
  if (Thread != Process) {
    static thread_local ThreadExitHook Hook;
    Hook.Table = weak_from_this();
  } else if (!std::exchange(IsHooked, true)) {
    // JIT'd code that calls exit() expects its handlers to run.
    abi::__cxa_atexit(
        [](void *Self) { static_cast<ExitHandlers *>(Self)->run(Process); },
        this, this);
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

void ExitHandlers::forget(Handle Object) {
  std::lock_guard Lock(Mutex);
  if (auto Keys = KeysByObject.extract(Object))
    for (Key Each : Keys.mapped())
      Handlers.erase(Each);
}

static int atExit(void (*Function)(void *), void *Argument,
                  ExitHandlers::Handle Object) {
  (*Object)->add(ExitHandlers::Process, {Function, Argument, Object});
  return 0;
}

static int atThreadExit(void (*Function)(void *), void *Argument,
                        ExitHandlers::Handle Object) {
  (*Object)->add(::pthread_self(), {Function, Argument, Object});
  return 0;
}

static void runExitHandlers(const std::vector<ExecutorAddr> &Handles) {
  std::set<ExitHandlers::Handle> Objects;
  for (ExecutorAddr Each : Handles)
    Objects.insert(Each.toPtr<ExitHandlers::Handle>());
  auto &Table = ExecutorSession::current().state<ExitHandlers>();
  Table.run(::pthread_self(), &Objects);
  Table.run(ExitHandlers::Process, &Objects);
}

static Error forgetExitHandlers(ExecutorAddr Handle) {
  ExecutorSession::current().state<ExitHandlers>().forget(
      Handle.toPtr<ExitHandlers::Handle>());
  // libc holds the object's fork and quick_exit handlers, and drops them now.
  abi::__cxa_finalize(Handle.toPtr<void *>());
  return Error::success();
}

static void runInitializers(const std::vector<ExecutorAddr> &Slots) {
  using Initializer = void(int, char **, char **);
  static char *Arguments[] = {program_invocation_name, nullptr};
  for (ExecutorAddr Slot : Slots)
    if (Initializer *Function = *Slot.toPtr<Initializer **>())
      Function(1, Arguments, environ);
}

static Error resolveIndirectFunctions(ExecutorAddrRange Slots) {
  for (void *&Slot :
       make_range(Slots.Start.toPtr<void **>(), Slots.End.toPtr<void **>()))
    Slot = reinterpret_cast<void *(*)()>(Slot)();
  return Error::success();
}

void publishInitializers(ExecutorSession &S) {
  using namespace service;
  for (const char *Name : CPUFeatureSymbols)
    if (void *Found = ::dlvsym(RTLD_DEFAULT, Name, "GCC_4.8.0"))
      S.publishAddress(Name, Found);
  S.publishAddress(ExitHandlerTable, &S.state<ExitHandlers>());
  S.publishAddress(AtExit, atExit);
  S.publishAddress(AtThreadExit, atThreadExit);
  S.publish<AddressListSignature, runExitHandlers>(RunExitHandlers);
  S.publish<ForgetExitHandlersSignature, forgetExitHandlers>(
      ForgetExitHandlers);
  S.publish<AddressListSignature, runInitializers>(RunInitializers);
  S.publish<ResolveIndirectFunctionsSignature, resolveIndirectFunctions>(
      ResolveIndirectFunctions);
}

} // namespace outboard
