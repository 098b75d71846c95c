//===- Launch.h - Getting an executor ---------------------------*- C++ -*-===//

#ifndef OUTBOARD_LAUNCH_H
#define OUTBOARD_LAUNCH_H

#include "outboard/RemoteExecutor.h"

namespace outboard {

/// Starts an executor, and waits until it takes calls. Fails with SessionEnded,
/// whose Outcome says why. Any number of threads may launch at once.
///
/// With no ExecutorPath, a local executor is looked for in $OUTBOARD_EXECUTOR,
/// beside the running program, where the CMake package said it was, and then as
/// `outboard-executor` on PATH.
///
/// The executor never outlives this process, and doesn't depend on the thread
/// that launched it.
llvm::Expected<std::unique_ptr<RemoteExecutor>>
launch(const LaunchOptions &Options);

/// An executor that is on its way up. Dropping it cancels the launch. For one
/// thread at a time; its handle is for any.
class PendingExecutor {
public:
  PendingExecutor(PendingExecutor &&) noexcept;
  PendingExecutor &operator=(PendingExecutor &&) noexcept;
  ~PendingExecutor();

  ExecutorHandle handle() const { return Handle; }

  /// Waits until the executor takes calls, and gives it, once. After TimedOut
  /// the launch goes on and this may be called again.
  llvm::Expected<std::unique_ptr<RemoteExecutor>>
  get(Deadline Until = Deadline::never());

private:
  friend llvm::Expected<PendingExecutor> start(const LaunchOptions &Options);
  struct Attempt;

  PendingExecutor(ExecutorHandle Handle, std::unique_ptr<Attempt> Impl);

  ExecutorHandle Handle;
  std::unique_ptr<Attempt> Impl;
};

/// As launch(), but returns before the executor is up.
llvm::Expected<PendingExecutor> start(const LaunchOptions &Options);

/// Gives a handle on the Slurm job whose ExecutorHandle::id() is \p Id, in any
/// process that can use that cluster. It can watch the job and cancel it, and
/// dropping it does nothing to the job. It knows what Slurm records, so it has
/// no pid and its Outcome has no backtrace.
llvm::Expected<ExecutorHandle> attach(llvm::StringRef Id);

} // namespace outboard

#endif // OUTBOARD_LAUNCH_H
