//===- Thread.cpp - A thread that can fail to start -----------------------===//

#include "System/Thread.h"
#include "Support/Error.h"
#include "System/Signals.h"

#include <sched.h>

using namespace llvm;

namespace outboard {

namespace {
struct Errand {
  const char *Name;
  unique_function<void()> Body;
};
} // namespace

static thread_local const void *Employer = nullptr;

static void *runErrand(void *Argument) {
  std::unique_ptr<Errand> Mine(static_cast<Errand *>(Argument));

  ::pthread_setname_np(::pthread_self(), Mine->Name);
  Mine->Body();
  return nullptr;
}

Expected<Thread> Thread::start(const char *Name, unique_function<void()> Body,
                               const sigset_t *Mask) {
  // A fault whose signal is blocked would bypass the host's crash handler.
  sigset_t Quiet = allSignals();
  for (int Fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS})
    sigdelset(&Quiet, Fault);

  auto *Work = new Errand{Name, std::move(Body)};
  BlockedSignals Restore(signalSet({}));
  ::pthread_sigmask(SIG_SETMASK, Mask ? Mask : &Quiet, nullptr);
  pthread_t Handle;
  if (int Errno = ::pthread_create(&Handle, nullptr, runErrand, Work)) {
    delete Work;
    return systemError("cannot start a thread", Errno);
  }
  Thread Started;
  Started.Handle = Handle;
  return Started;
}

void Thread::workFor(const void *Owner) { Employer = Owner; }
bool Thread::isWorkingFor(const void *Owner) { return Employer == Owner; }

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
