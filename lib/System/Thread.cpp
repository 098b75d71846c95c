//===- Thread.cpp - A thread that can fail to start -----------------------===//

#include "System/Thread.h"
#include "Support/Error.h"
#include "System/Signals.h"

#include <sched.h>

using namespace llvm;

namespace outboard {

namespace {
struct ThreadStart {
  const char *Name;
  unique_function<void()> Body;
};
} // namespace

static thread_local const void *CurrentOwner = nullptr;

static void *runThreadStart(void *Argument) {
  std::unique_ptr<ThreadStart> Mine(static_cast<ThreadStart *>(Argument));

  ::pthread_setname_np(::pthread_self(), Mine->Name);
  Mine->Body();
  return nullptr;
}

Expected<Thread> Thread::create(const char *Name, unique_function<void()> Body,
                                const pthread_attr_t *Attributes) {
  sigset_t Quiet = asynchronousSignals();
  auto *Work = new ThreadStart{Name, std::move(Body)};
  BlockedSignals Restore(signalSet({}));
  ::pthread_sigmask(SIG_SETMASK, &Quiet, nullptr);
  pthread_t Handle;
  if (int Errno = ::pthread_create(&Handle, Attributes, runThreadStart, Work)) {
    delete Work;
    return systemError("cannot start a thread", Errno);
  }
  Thread Started;
  Started.Handle = Handle;
  return Started;
}

Expected<Thread> Thread::start(const char *Name, unique_function<void()> Body) {
  return create(Name, std::move(Body), nullptr);
}

Expected<Thread> Thread::startBeside(const char *Name,
                                     unique_function<void()> Body) {
  cpu_set_t Allowed;
  int Here = ::sched_getcpu();
  if (Here < 0 || ::sched_getaffinity(0, sizeof(Allowed), &Allowed) != 0)
    return start(Name, std::move(Body));
  cpu_set_t Others = Allowed;
  CPU_CLR(Here, &Others);

  pthread_attr_t Attributes;
  ::pthread_attr_init(&Attributes);
  ::pthread_attr_setaffinity_np(&Attributes, sizeof(Others), &Others);
  auto FreeAndRun = [Allowed, Body = std::move(Body)]() mutable {
    ::sched_setaffinity(0, sizeof(Allowed), &Allowed);
    Body();
  };
  Expected<Thread> Started = create(Name, std::move(FreeAndRun), &Attributes);
  ::pthread_attr_destroy(&Attributes);
  return Started;
}

void Thread::setOwner(const void *Owner) { CurrentOwner = Owner; }
bool Thread::isOwnedBy(const void *Owner) { return CurrentOwner == Owner; }

void Thread::join() {
  if (Handle)
    ::pthread_join(*std::exchange(Handle, std::nullopt), nullptr);
}

void Thread::detach() {
  if (Handle)
    ::pthread_detach(*std::exchange(Handle, std::nullopt));
}

unsigned usableCPUs() {
  cpu_set_t Allowed;
  // It fails only where the kernel has more CPUs than the set has bits.
  if (::sched_getaffinity(0, sizeof(Allowed), &Allowed) != 0)
    return CPU_SETSIZE;
  return CPU_COUNT(&Allowed);
}

} // namespace outboard
