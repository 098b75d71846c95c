//===- Pool.h - Executors that are ready when wanted ------------*- C++ -*-===//

#ifndef OUTBOARD_POOL_H
#define OUTBOARD_POOL_H

#include "outboard/RemoteExecutor.h"

namespace outboard {

/// Set members by name: later releases add more.
struct PoolOptions {
  /// How many executors to keep ready, beside those that have been taken.
  unsigned Size = 2;
  /// The pause after a launch fails or an executor dies young. It doubles each
  /// time, up to the second.
  Duration FirstBackoff = std::chrono::milliseconds(10);
  Duration MaxBackoff = std::chrono::seconds(10);
  /// take() stops waiting once each of the pool's slots has had this many
  /// failures in a row. The pool itself goes on trying.
  unsigned MaxFailures = 3;
};

/// Keeps executors warm, and replaces each that is taken or dies. An executor
/// is handed out once and never comes back, so each is new and empty, and the
/// pool never sees a call, let alone repeats one.
///
/// Any number of threads may use a pool at once.
class Pool {
public:
  /// Gets an executor by any route, such as `[] { return launch({}); }`. It is
  /// called on the pool's threads, by several at once, and must not throw.
  using Launcher =
      std::function<llvm::Expected<std::unique_ptr<RemoteExecutor>>()>;

  /// Starts to fill the pool, and returns at once.
  static llvm::Expected<Pool> create(Launcher Launch,
                                     const PoolOptions &Options = {});

  Pool(Pool &&) noexcept;
  Pool &operator=(Pool &&) noexcept;
  /// Waits for launches that have begun, and disconnects the executors that are
  /// still in the pool. Those that were taken live on.
  ~Pool();

  /// Waits for an executor, and gives it for good. Fails with TimedOut, or with
  /// what went wrong last if launches keep failing.
  llvm::Expected<std::unique_ptr<RemoteExecutor>>
  take(Deadline Until = Deadline::never());

  /// Waits until every slot holds an executor. Fails as take() does.
  llvm::Error waitUntilFull(Deadline Until = Deadline::never());

  /// The executors that are waiting to be taken, at this moment.
  std::vector<ExecutorHandle> ready() const;

private:
  class Slots;
  explicit Pool(std::unique_ptr<Slots> Impl);

  std::unique_ptr<Slots> Impl;
};

} // namespace outboard

#endif // OUTBOARD_POOL_H
