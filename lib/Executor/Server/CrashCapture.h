//===- CrashCapture.h - Recording where a crash happened --------*- C++ -*-===//

#ifndef OUTBOARD_EXECUTOR_SERVER_CRASHCAPTURE_H
#define OUTBOARD_EXECUTOR_SERVER_CRASHCAPTURE_H

#include "Protocol/CrashRecord.h"

#include <csignal>

namespace outboard {

/// Makes each fatal signal that has its default action record the stack in
/// \p Capture first. Also answers the keeper's samples. Call it once, on the
/// main thread, which gets an alternate stack.
void installCrashCapture(CrashRecord &Capture);

/// Whether the default action for \p Signal is being stood in for.
bool isCaptured(int Signal);

/// sigaction() and sigaltstack() as a program should see them: the capture
/// reads as the default action, and comes back whenever the default is asked
/// for.
int programSigaction(int Signal, const struct sigaction *New,
                     struct sigaction *Old);
int programSigaltstack(const stack_t *New, stack_t *Old);

} // namespace outboard

#endif // OUTBOARD_EXECUTOR_SERVER_CRASHCAPTURE_H
