//===- CrashCapture.h - Recording where a crash happened --------*- C++ -*-===//

#ifndef OUTBOARD_EXECUTOR_SERVER_CRASHCAPTURE_H
#define OUTBOARD_EXECUTOR_SERVER_CRASHCAPTURE_H

#include "System/Descriptor.h"
#include "System/Mapping.h"

#include <atomic>

namespace outboard {

/// Makes each fatal signal that has its default action record the stack in
/// the CrashRecord in \p Record first. Also answers the keeper's samples. Call
/// it once, on the main thread, which gets an alternate stack.
void installCrashCapture(Mapping Record);

/// In a fork that has a record of its own, and as yet one thread.
llvm::Error moveCrashCapture(const Descriptor &Record);

/// While one exists, a sample prefers this thread to an idle one.
class SampledCall {
public:
  SampledCall();
  SampledCall(const SampledCall &) = delete;
  ~SampledCall() {
    if (Slot)
      Slot->store(0, std::memory_order_relaxed);
  }

private:
  std::atomic<int32_t> *Slot = nullptr;
};

} // namespace outboard

#endif // OUTBOARD_EXECUTOR_SERVER_CRASHCAPTURE_H
