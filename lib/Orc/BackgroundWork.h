//===- BackgroundWork.h - ORC's work on threads that the user doesn't see -*-
// C++ -*-===//
///
/// \file
/// A lazy function is compiled when JIT'd code calls it, and a dispatcher runs
/// tasks when it likes. The user can't know when that is, so two things wait
/// for it: destroying the JIT, and fork(), whose child would get the JIT half
/// way through a change.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_ORC_BACKGROUNDWORK_H
#define OUTBOARD_ORC_BACKGROUNDWORK_H

#include "llvm/ADT/STLFunctionalExtras.h"

namespace outboard {

/// Counts one executor's. Thread-safe.
class BackgroundWork {
public:
  /// Held while a piece of it runs.
  class Scope {
  public:
    /// \p IsNew if no work that has begun depends on this. It then gives way to
    /// a fork.
    Scope(BackgroundWork &Work, bool IsNew);
    Scope(const Scope &) = delete;
    ~Scope();

    /// False for new work after stop(), which must not go on.
    explicit operator bool() const { return IsAllowed; }

  private:
    BackgroundWork &Work;
    bool IsAllowed = true;
  };

  /// Waits until \p IsDone, or until stop(). What it reads is set by update().
  void await(llvm::function_ref<bool()> IsDone);
  static void update(llvm::function_ref<void()> Change);

  /// Refuses new work, and ends each await().
  void stop();
  /// Waits for the work that has begun, unless this thread is doing some.
  void join();

private:
  unsigned Running = 0;
  bool IsStopped = false;
};

} // namespace outboard

#endif
