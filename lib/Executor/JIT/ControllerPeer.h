//===- ControllerPeer.h - The controller, as a service sees it --*- C++ -*-===//

#ifndef OUTBOARD_EXECUTOR_JIT_CONTROLLERPEER_H
#define OUTBOARD_EXECUTOR_JIT_CONTROLLERPEER_H

#include "Protocol/Frame.h"

#include "llvm/Support/raw_ostream.h"

namespace outboard {

/// Any thread may use it.
class ControllerPeer {
public:
  /// Calls it. A failure is an out-of-band error.
  virtual WrapperBuffer call(uint64_t Tag, llvm::ArrayRef<char> Arguments) = 0;
  virtual bool hasEnded() const = 0;
  /// Waits for the session's threads that are starting, and so mapping memory.
  virtual void awaitWorkers() = 0;

  /// For a C function, which has no way to fail. Gives \p ResultBytes, or none
  /// if the session has ended.
  WrapperBuffer callOrAbort(uint64_t Tag, llvm::ArrayRef<char> Arguments,
                            size_t ResultBytes) {
    WrapperBuffer Result = call(Tag, Arguments);
    const char *Why = Result.getOutOfBandError();
    if (!Why && Result.size() == ResultBytes)
      return Result;
    // No caller will see what comes of a zero, and serve() can't return until
    // this call has.
    if (hasEnded())
      return {};
    abortCall(Why ? Why : "its result is malformed");
  }

  [[noreturn]] static void abortCall(const llvm::Twine &Why) {
    llvm::errs() << "executor: error: a call to the controller failed: " + Why +
                        "\n";
    std::abort();
  }

protected:
  ~ControllerPeer() = default;
};

} // namespace outboard

#endif // OUTBOARD_EXECUTOR_JIT_CONTROLLERPEER_H
