//===- SignalHandlers.cpp - Handlers that a program can't see -------------===//

#include "Executor/Glibc/SignalHandlers.h"
#include "Protocol/CrashRecord.h"
#include "System/Mapping.h"
#include "System/Signals.h"
#include "System/Time.h"
#include "System/Uninstrumented.h"

#include "llvm/ADT/STLExtras.h"

#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>

using namespace llvm;

namespace outboard {

extern "C" int __sigaction(int, const struct sigaction *, struct sigaction *);

static constexpr size_t AlternateStackBytes = 128 * 1024;

static SignalHandler *FatalHandler, *SampleHandler;
static void *AlternateStack;

/// libc's, or that of a sanitizer, which must know of a program's handlers.
static decltype(__sigaction) *nextSigaction() {
  static auto *const Next = reinterpret_cast<decltype(__sigaction) *>(
      ::dlsym(RTLD_NEXT, "sigaction"));
  return Next;
}

static struct sigaction captureAction() {
  struct sigaction Action = {};
  Action.sa_sigaction = FatalHandler;
  Action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
  Action.sa_mask = allSignals();
  return Action;
}

/// libc won't touch the sample signal, so it is set by system call.
static RawSignalAction SampleAction;
/// libc's, once the program has cancelled a thread.
static std::atomic<SignalHandler *> CancelHandler;

static void onSampleOrCancel(int Signal, siginfo_t *Info, void *Context) {
  SignalHandler *Cancel = CancelHandler;
  if (!Cancel || Info->si_code != SI_TKILL || Info->si_pid != ::getpid())
    return SampleHandler(Signal, Info, Context);
  // It may not return, and the thread's cleanups must find their own mask.
  ::pthread_sigmask(SIG_SETMASK,
                    &static_cast<ucontext_t *>(Context)->uc_sigmask, nullptr);
  Cancel(Signal, Info, Context);
}

/// Copies an action that libc has prepared, for its return trampoline.
static void installSampleHandler(int Prepared) {
  SampleAction = RawSignalAction::of(Prepared);
  SampleAction.Handler = onSampleOrCancel;
  SampleAction.installFor(CrashRecord::SampleSignal);
}

void reclaimSampleSignal() {
  SignalHandler *Current =
      RawSignalAction::of(CrashRecord::SampleSignal).Handler;
  if (!SampleHandler || Current == onSampleOrCancel)
    return;
  CancelHandler = Current;
  SampleAction.installFor(CrashRecord::SampleSignal);
}

void restoreFatalHandler(int Signal) {
  struct sigaction Ours = captureAction();
  __sigaction(Signal, &Ours, nullptr);
}

OUTBOARD_UNINSTRUMENTED void dieOnReturn(int Signal, ucontext_t &Context) {
  static constexpr RawSignalAction Default{};
  Default.installFor(Signal);
  Context.uc_sigmask.__val[0] &= ~(uint64_t(1) << (Signal - 1));
  ::syscall(SYS_tgkill, ::syscall(SYS_getpid), ::syscall(SYS_gettid), Signal);
}

int signalThisThreadAfter(int Signal, Duration Delay) {
  sigevent Notify{};
  Notify.sigev_notify = SIGEV_THREAD_ID;
  Notify.sigev_signo = Signal;
  Notify._sigev_un._tid = ::gettid();
  itimerspec When{{}, toTimespec(Delay)};
  int Timer = -1;
  if (::syscall(SYS_timer_create, CLOCK_MONOTONIC, &Notify, &Timer) == 0)
    ::syscall(SYS_timer_settime, Timer, 0, &When, nullptr);
  return Timer;
}

void installHiddenHandlers(SignalHandler *OnFatal, SignalHandler *OnSample) {
  FatalHandler = OnFatal;
  SampleHandler = OnSample;
  nextSigaction(); // A signal handler is no place for the first call.
  if (auto Stack = expectedToOptional(Mapping::create(AlternateStackBytes,
                                                      PROT_READ | PROT_WRITE,
                                                      MAP_PRIVATE | MAP_STACK)))
    AlternateStack = Stack->release();
  stack_t Disable{nullptr, SS_DISABLE, 0};
  programSigaltstack(&Disable, nullptr);

  struct sigaction Ours = captureAction(), Inherited;
  bool HasSampleHandler = false;
  for (int Signal : CrashRecord::FatalSignals) {
    __sigaction(Signal, &Ours, &Inherited);
    if (!std::exchange(HasSampleHandler, true))
      installSampleHandler(Signal);
    if (Inherited.sa_handler != SIG_DFL)
      __sigaction(Signal, &Inherited, nullptr);
  }
}

bool isCaptured(int Signal) {
  return FatalHandler && is_contained(CrashRecord::FatalSignals, Signal);
}

static void withdrawAlternateStack() {
  stack_t Current{}, Disable{nullptr, SS_DISABLE, 0};
  if (::gettid() == ::getpid() &&
      ::syscall(SYS_sigaltstack, nullptr, &Current) == 0 &&
      Current.ss_sp == std::exchange(AlternateStack, nullptr))
    ::syscall(SYS_sigaltstack, &Disable, nullptr);
}

int programSigaction(int Signal, const struct sigaction *New,
                     struct sigaction *Old) {
  // Natively this handler would have the whole stack, so take the small one
  // away.
  if (New && (New->sa_flags & SA_ONSTACK))
    withdrawAlternateStack();
  if (!isCaptured(Signal))
    return nextSigaction()(Signal, New, Old);
  struct sigaction Ours = captureAction();
  int Result =
      __sigaction(Signal, New && New->sa_handler == SIG_DFL ? &Ours : New, Old);
  if (Result == 0 && Old && Old->sa_sigaction == FatalHandler)
    *Old = {};
  return Result;
}

int programSigaltstack(const stack_t *New, stack_t *Old) {
  stack_t Ours{AlternateStack, 0, AlternateStackBytes};
  bool WantsOurs = New && (New->ss_flags & SS_DISABLE) && AlternateStack &&
                   ::gettid() == ::getpid();
  int Result = ::syscall(SYS_sigaltstack, WantsOurs ? &Ours : New, Old);
  if (Result == 0 && Old && AlternateStack && Old->ss_sp == AlternateStack)
    *Old = {nullptr, SS_DISABLE, 0};
  return Result;
}

} // namespace outboard
