//===- BackgroundWork.h - ORC's work on hidden threads ----------*- C++ -*-===//
///
/// \file
/// A lazy function is compiled when JIT'd code calls it, a link goes on when a
/// reply comes, and a dispatcher runs tasks when it likes. The user can't know
/// when that is, so two things wait for it: destroying the JIT, and fork(),
/// whose child would get the JIT half way through a change.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_ORC_BACKGROUNDWORK_H
#define OUTBOARD_ORC_BACKGROUNDWORK_H

#include "llvm/ADT/STLFunctionalExtras.h"

#include <memory>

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

  /// Gives a continuation that counts as work from now until it is destroyed.
  template <typename Fn> auto track(Fn Continue) {
    count(1);
    struct Tracked {
      std::unique_ptr<BackgroundWork, Uncount> Work;
      Fn Continue;
    };
    return
        [Held = Tracked{{this, {}}, std::move(Continue)}](auto Result) mutable {
          Scope Busy(*Held.Work, /*IsNew=*/false);
          Held.Continue(std::move(Result));
        };
  }

  /// Waits until \p IsDone, or until stop(). What it reads is set by update().
  void await(llvm::function_ref<bool()> IsDone);
  static void update(llvm::function_ref<void()> Change);

  /// Refuses new work, and ends each await().
  void stop();
  /// Waits for the work that has begun, unless this thread is doing some.
  void join();

private:
  struct Uncount {
    void operator()(BackgroundWork *Work) const { Work->count(-1); }
  };

  void count(int Change);

  unsigned Running = 0;
  bool IsStopped = false;
};

} // namespace outboard

#endif
