//===- CrashCapture.h - Recording where a crash happened --------*- C++ -*-===//

#ifndef OUTBOARD_EXECUTOR_SERVER_CRASHCAPTURE_H
#define OUTBOARD_EXECUTOR_SERVER_CRASHCAPTURE_H

#include "Protocol/CrashRecord.h"

namespace outboard {

/// Makes each fatal signal that has its default action record the stack in
/// \p Capture first. Also answers the keeper's samples. Call it once, on the
/// main thread, which gets an alternate stack.
void installCrashCapture(CrashRecord &Capture);

} // namespace outboard

#endif // OUTBOARD_EXECUTOR_SERVER_CRASHCAPTURE_H
