//===- SignalInterposers.cpp - Hiding the crash handlers ------------------===//
///
/// \file
/// A program must find its signals as it would natively. These stand in front
/// of libc's functions, and so are linked into the executor program alone.
///
/// Assumes that signal() and sigaction() in a program's source lead to one of
/// these names, and that ssignal() is libc's signal().
/// test/program/dispositions.c checks it.
///
//===----------------------------------------------------------------------===//

#include "Executor/Glibc/SignalHandlers.h"

#include <dlfcn.h>
#include <pthread.h>

using namespace outboard;

/// That sanitizer holds signals back, so a handler must be set through it.
extern "C" [[gnu::weak]] void __tsan_init();

static sighandler_t setHandler(int Signal, sighandler_t Handler, int Flags) {
  struct sigaction New = {}, Old = {};
  New.sa_handler = Handler;
  New.sa_flags = Flags;
  return programSigaction(Signal, &New, &Old) == 0 ? Old.sa_handler : SIG_ERR;
}

extern "C" {

int sigaction(int Signal, const struct sigaction *New,
              struct sigaction *Old) noexcept {
  return programSigaction(Signal, New, Old);
}

int sigaltstack(const stack_t *New, stack_t *Old) noexcept {
  return programSigaltstack(New, Old);
}

sighandler_t signal(int Signal, sighandler_t Handler) noexcept {
  if (isCaptured(Signal) || __tsan_init)
    return setHandler(Signal, Handler, SA_RESTART);
  // libc's also honours siginterrupt(), and is still there under this name.
  return ::ssignal(Signal, Handler);
}

int pthread_cancel(pthread_t Thread) {
  static auto *const Cancel = reinterpret_cast<decltype(pthread_cancel) *>(
      ::dlsym(RTLD_NEXT, "pthread_cancel"));
  // A thread may cancel itself, and must get as far as the next line.
  int State = 0;
  ::pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &State);
  int Failure = Cancel(Thread);
  reclaimSampleSignal();
  ::pthread_setcancelstate(State, nullptr);
  return Failure;
}

/// What signal() means in strict ISO C.
sighandler_t __sysv_signal(int Signal, sighandler_t Handler) noexcept {
  return setHandler(Signal, Handler, SA_RESETHAND | SA_NODEFER);
}

// NOLINTBEGIN(readability-identifier-naming)
[[gnu::alias("signal")]] sighandler_t bsd_signal(int, sighandler_t) noexcept;
[[gnu::alias("__sysv_signal")]] sighandler_t sysv_signal(int,
                                                         sighandler_t) noexcept;
// NOLINTEND(readability-identifier-naming)
}
