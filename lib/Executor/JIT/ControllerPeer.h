//===- ControllerPeer.h - The controller, as a service sees it --*- C++ -*-===//

#ifndef OUTBOARD_EXECUTOR_JIT_CONTROLLERPEER_H
#define OUTBOARD_EXECUTOR_JIT_CONTROLLERPEER_H

#include "Protocol/Frame.h"

namespace outboard {

/// Any thread may use it.
class ControllerPeer {
public:
  /// Calls it. A failure is an out-of-band error.
  virtual WrapperBuffer call(uint64_t Tag, llvm::ArrayRef<char> Arguments) = 0;
  virtual bool hasEnded() const = 0;
  /// Waits for the session's threads that are starting, and so mapping memory.
  virtual void awaitWorkers() = 0;

protected:
  ~ControllerPeer() = default;
};

} // namespace outboard

#endif // OUTBOARD_EXECUTOR_JIT_CONTROLLERPEER_H
