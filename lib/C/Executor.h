//===- Executor.h - What the C API's handles refer to -----------*- C++ -*-===//
///
/// \file
/// C frees its handles in any order, and closes an executor while other threads
/// use it. So the outboard_executor alone owns a LiveExecutor, until it is
/// closed; every handle has an ExecutorRef; and each call or callback shares
/// the ownership while it runs. Whichever leaves last destroys the JIT, which
/// the library allows on any thread.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_C_EXECUTOR_H
#define OUTBOARD_C_EXECUTOR_H

#include "C/Code.h"
#include "C/Errors.h"
#include "C/Interrupter.h"
#include "Controller/CallGate.h"
#include "System/ForkDetector.h"

namespace outboard::capi {

/// Where each of an executor's shared buffers is, on both sides. Thread-safe.
class SharedRanges {
public:
  void add(const SharedBuffer &Buffer);
  void remove(const SharedBuffer &Buffer);
  /// Null unless one buffer holds all of \p Bytes.
  llvm::orc::ExecutorAddr translate(llvm::ArrayRef<char> Bytes) const;

private:
  mutable std::mutex Mutex;
  std::map<uintptr_t, llvm::orc::ExecutorAddrRange> ByStart;
};

struct LiveExecutor {
  /// Waits for the output callback to have what the code has written.
  void awaitOutput(Interrupter *Watch) const;

  const std::unique_ptr<Code> TheCode;
  const std::shared_ptr<detail::Session> TheSession;
  const bool CapturesOutput;
  const Duration KillAfter;
  const std::function<bool()> ShouldInterrupt;
  SharedRanges Shared;
};

class ExecutorRef {
public:
  explicit ExecutorRef(const std::shared_ptr<LiveExecutor> &Live)
      : Live(Live), Handle(Live->TheCode->remote().handle()) {}

  const ExecutorHandle &handle() const { return Handle; }
  bool isInherited() const { return Origin.hasForked(); }
  /// Null once it has been closed, and in a forked child.
  std::shared_ptr<LiveExecutor> lock() const {
    return isInherited() ? nullptr : Live.lock();
  }

  /// Halted, SessionEnded or success.
  llvm::Error status() const;

  /// Does what every function of the API must around its \p Work: keeps the
  /// executor alive, interrupts the code, delivers its output, and reports.
  outboard_error *run(llvm::function_ref<llvm::Error(LiveExecutor &)> Work,
                      double Timeout = OUTBOARD_NO_TIMEOUT) const;

private:
  std::weak_ptr<LiveExecutor> Live;
  ExecutorHandle Handle;
  ForkDetector Origin;
};

} // namespace outboard::capi

struct outboard_executor {
  const outboard::capi::ExecutorRef Ref;
  /// For its exposed functions and its output callback.
  const std::shared_ptr<outboard::CallGate> Callbacks;
  /// Only whoever sets the flag touches it.
  std::shared_ptr<outboard::capi::LiveExecutor> Owner;
  std::atomic_flag IsClosed = {};
};

#endif // OUTBOARD_C_EXECUTOR_H
