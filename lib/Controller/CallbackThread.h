//===- CallbackThread.h - Where a user's callbacks run ----------*- C++ -*-===//

#ifndef OUTBOARD_CONTROLLER_CALLBACKTHREAD_H
#define OUTBOARD_CONTROLLER_CALLBACKTHREAD_H

#include "Controller/TimerQueue.h"
#include "System/Thread.h"

#include <condition_variable>
#include <mutex>

namespace outboard {

/// Runs actions one at a time, in order, so that one which blocks holds up
/// nothing but the next. Thread-safe.
class CallbackThread {
public:
  /// The thread shares \p Owner until it ends, and Thread::isOwnedBy() it.
  llvm::Error start(std::shared_ptr<const void> Owner);

  void post(TimerQueue::Action Run, Deadline When = Deadline::immediate());
  /// How many actions are waiting, due or not.
  size_t backlog();
  /// The thread ends once it has run all that is due, and drops the rest.
  /// False if that hasn't happened by the deadline.
  bool finish(Deadline Until);

  /// One of these must be called, by one thread.
  void join() { Runner.join(); }
  void detach() { Runner.detach(); }

private:
  void run();

  std::mutex Mutex;
  std::condition_variable Changed;
  TimerQueue Actions;
  bool IsFinishing = false, HasFinished = false;
  Thread Runner;
};

} // namespace outboard

#endif // OUTBOARD_CONTROLLER_CALLBACKTHREAD_H
