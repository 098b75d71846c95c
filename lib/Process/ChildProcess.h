//===- ChildProcess.h - A child, from spawn to reaping ----------*- C++ -*-===//

#ifndef OUTBOARD_PROCESS_CHILDPROCESS_H
#define OUTBOARD_PROCESS_CHILDPROCESS_H

#include "Process/Spawn.h"
#include "Process/Supervisor.h"
#include "System/Thread.h"

#include <condition_variable>
#include <deque>
#include <mutex>

struct rusage;

namespace outboard {

/// Owns one child process, without a signal handler and without disturbing the
/// host's other children. Thread-safe.
///
/// A thread of its own is the child's parent and waits for it. The kernel sends
/// the death signal when the parent *thread* ends, so it can't be the caller's.
class ChildProcess {
public:
  static llvm::Expected<std::unique_ptr<ChildProcess>>
  start(const SpawnRequest &Request);

  /// Kills the child if it still runs, and reaps it.
  ~ChildProcess();

  pid_t pid() const { return Pid; }
  /// Readable while takeEvent() has something.
  int eventFD() const { return HasEvent.fd(); }
  /// Stopped and Continued; then Exited, Signaled, or Lost if the host ignores
  /// SIGCHLD or has reaped the child itself.
  std::optional<ProcessEvent> takeEvent();
  /// Waits for the end, leaving the events to be taken. False at the deadline.
  bool waitForEnd(Deadline Until);

  void signal(int Signal);
  /// Signals the process group that the child leads, unless it is Foreground.
  void signalGroup(int Signal);
  /// Also signals the descendants that can still be traced to the child.
  void signalTree(int Signal);

private:
  explicit ChildProcess(EventFD HasEvent) : HasEvent(std::move(HasEvent)) {}
  void watch();

  pid_t Pid = 0;
  EventFD HasEvent;
  std::mutex Mutex;
  std::condition_variable Changed;
  std::deque<ProcessEvent> Events;
  /// Set as the child is reaped, after which its pid may be anyone's.
  bool HasEnded = false;
  Thread Parent;
};

/// The event for a status from wait4().
ProcessEvent eventForWaitStatus(int Status, const rusage &Usage);

} // namespace outboard

#endif // OUTBOARD_PROCESS_CHILDPROCESS_H
