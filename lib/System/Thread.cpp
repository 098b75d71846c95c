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

Expected<Thread> Thread::start(const char *Name, unique_function<void()> Body) {
  sigset_t Quiet = asynchronousSignals();
  auto *Work = new ThreadStart{Name, std::move(Body)};
  BlockedSignals Restore(signalSet({}));
  ::pthread_sigmask(SIG_SETMASK, &Quiet, nullptr);
  pthread_t Handle;
  if (int Errno = ::pthread_create(&Handle, nullptr, runThreadStart, Work)) {
    delete Work;
    return systemError("cannot start a thread", Errno);
  }
  Thread Started;
  Started.Handle = Handle;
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
