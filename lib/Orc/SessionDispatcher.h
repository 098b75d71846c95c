//===- SessionDispatcher.h - Guarding a user's dispatcher -------*- C++ -*-===//
///
/// \file
/// A session may end at any moment, and other threads go on using its JIT until
/// they see that. LLVM's thread pool drops the tasks that come after its
/// shutdown, and then whoever waits for one waits for ever.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_ORC_SESSIONDISPATCHER_H
#define OUTBOARD_ORC_SESSIONDISPATCHER_H

#include "Orc/BackgroundWork.h"

#include "llvm/ADT/FunctionExtras.h"
#include "llvm/ExecutionEngine/Orc/TaskDispatch.h"

#include <condition_variable>
#include <map>
#include <mutex>

namespace outboard {

/// Thread-safe.
class SessionDispatcher final : public llvm::orc::TaskDispatcher {
public:
  SessionDispatcher(std::unique_ptr<TaskDispatcher> Inner,
                    BackgroundWork &Background)
      : Background(Background), Inner(std::move(Inner)) {}

  /// After shutdown(), runs \p Work on this thread.
  void dispatch(std::unique_ptr<llvm::orc::Task> Work) override;
  /// The same for a call from the executor. While WorkerPool::MaxWorkers of
  /// those are running it waits, since a dispatcher may start a thread for
  /// each.
  void dispatchCall(llvm::unique_function<void()> Call);
  /// Waits for the tasks. May be called again, but not by one of them.
  void shutdown() override;

  /// For a thread that can't wait for the inner dispatcher: runs here those of
  /// ORC's own tasks that haven't begun, and dispatches no more.
  void takeBack();

  TaskDispatcher &inner() const { return *Inner; }
  /// Whether this thread is running a task that shutdown() would wait for.
  bool isInTask() const { return Running == this; }

private:
  class QueuedTask;

  std::unique_ptr<llvm::orc::Task> take(uint64_t Key);
  void runQueued(uint64_t Key);

  static inline thread_local const SessionDispatcher *Running = nullptr;

  BackgroundWork &Background;
  std::mutex Mutex;
  /// ORC's own tasks, as opposed to the user's handlers.
  std::map<uint64_t, std::unique_ptr<llvm::orc::Task>> Queued;
  uint64_t NextKey = 0;
  std::condition_variable Changed, CallEnded;
  unsigned Dispatching = 0, RunningCalls = 0;
  bool IsShutDown = false;
  std::once_flag InnerShutdown;
  /// Last, since the tasks that it still holds use the rest.
  const std::unique_ptr<TaskDispatcher> Inner;
};

} // namespace outboard

#endif // OUTBOARD_ORC_SESSIONDISPATCHER_H
