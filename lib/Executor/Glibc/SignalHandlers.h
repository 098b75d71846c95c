//===- SignalHandlers.h - Handlers that a program can't see -----*- C++ -*-===//
///
/// \file
/// The executor must hear of a crash, and the program must find its signals as
/// it would natively.
///
/// Assumes that __sigaction() is libc's sigaction() under a name that no
/// program interposes, and that libc keeps signal 32 for itself: a program can
/// neither block nor handle it, and libc sets its handler once.
/// Also that a sigevent is laid out as the kernel's. unittests/Executor/Glibc
/// checks it.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_EXECUTOR_GLIBC_SIGNALHANDLERS_H
#define OUTBOARD_EXECUTOR_GLIBC_SIGNALHANDLERS_H

#include <csignal>

#include "outboard/Deadline.h"

namespace outboard {

using SignalHandler = void(int Signal, siginfo_t *Info, void *Context);

/// Has \p OnFatal stand in for the default action of each signal that reports a
/// crash, and \p OnSample take CrashRecord::SampleSignal. Call it once, on the
/// main thread, which gets an alternate stack.
void installHiddenHandlers(SignalHandler *OnFatal, SignalHandler *OnSample);

/// \name For a handler
/// These go past the program's own dispositions.
/// @{
void restoreFatalHandler(int Signal);
/// Raises \p Signal with its default action. It is blocked until the handler
/// returns, so a core dump shows the faulting instruction. This makes system
/// calls only.
void dieOnReturn(int Signal, ucontext_t &Context);
/// @}

/// Starts one of the kernel's timers, and gives it. Unlike libc's wrappers,
/// this never allocates.
int signalThisThreadAfter(int Signal, Duration Delay);

/// libc takes the sample signal over at the first pthread_cancel(). This takes
/// it back, and from then on passes cancellations to libc's handler.
void reclaimSampleSignal();

/// Whether the default action for \p Signal is being stood in for.
bool isCaptured(int Signal);

/// sigaction() and sigaltstack() as a program should see them: the hidden
/// handler reads as the default action, and comes back whenever the default is
/// asked for.
int programSigaction(int Signal, const struct sigaction *New,
                     struct sigaction *Old);
int programSigaltstack(const stack_t *New, stack_t *Old);

} // namespace outboard

#endif // OUTBOARD_EXECUTOR_GLIBC_SIGNALHANDLERS_H
