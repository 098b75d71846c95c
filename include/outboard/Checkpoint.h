//===- Checkpoint.h - Saving and restoring a live executor ------*- C++ -*-===//
///
/// \file
/// While a checkpoint is held, the end of the executor's process only halts the
/// session: calls fail with Halted until a restore. docs/checkpoints.md says
/// what rolls back and what doesn't.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_CHECKPOINT_H
#define OUTBOARD_CHECKPOINT_H

#include "outboard/RemoteExecutor.h"

namespace outboard {

/// The executor as it once was. Copies share it, and it is dropped with the
/// last of them. It may be used from any number of threads at once, and may
/// outlive its session.
///
/// Each operation can fail with CheckpointLost, TimedOut or SessionEnded, or
/// with a message. The session is then as it was.
class Checkpoint {
public:
  /// A move copies too, so none is ever left empty.
  Checkpoint(const Checkpoint &) = default;
  Checkpoint &operator=(const Checkpoint &) = default;

  /// Gives the session a new process, which has the checkpoint's data and all
  /// of today's code. Calls that the old one is still running fail with Halted.
  llvm::Error restore(const RestoreOptions &Options = {}) const;

  /// Gives such a process a session of its own, with the same addresses and
  /// exposed functions. Nothing can be linked into it, and it ends with the
  /// checkpoint's session at the latest.
  llvm::Expected<std::unique_ptr<RemoteExecutor>>
  branch(const BranchOptions &Options = {}) const;

private:
  friend llvm::Expected<Checkpoint> checkpoint(RemoteExecutor &,
                                               const CheckpointOptions &);
  struct Saved;
  explicit Checkpoint(std::shared_ptr<const Saved> Impl)
      : Impl(std::move(Impl)) {}

  std::shared_ptr<const Saved> Impl;
};

/// Saves the executor. Fails with Busy while a call of yours is running, and
/// with Halted. Needs Outboard's own executor, started by launch(), start() or
/// a Pool.
llvm::Expected<Checkpoint> checkpoint(RemoteExecutor &Remote,
                                      const CheckpointOptions &Options = {});

} // namespace outboard

#endif // OUTBOARD_CHECKPOINT_H
