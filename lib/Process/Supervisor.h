//===- Supervisor.h - Whoever watches an executor's process -----*- C++ -*-===//

#ifndef OUTBOARD_PROCESS_SUPERVISOR_H
#define OUTBOARD_PROCESS_SUPERVISOR_H

#include "Protocol/ProcessMessages.h"
#include "System/MemberFiles.h"

namespace outboard {

/// A keeper, a direct child or a relay, as the rest of the code sees it.
///
/// One thread calls next(); any may call the rest. Destroying a supervisor
/// ends an executor that still runs, and takes a bounded time.
class Supervisor {
public:
  virtual ~Supervisor() = default;

  /// Waits for the next event. Gives none after interrupt(), at the deadline,
  /// or when it pleases. By the time of the last event, all that the executor
  /// sent can be read from its transport without waiting.
  virtual std::optional<ProcessEvent> next(Deadline Until) = 0;

  /// Makes the current or the next call of next() return.
  virtual void interrupt() = 0;

  /// Never blocks. Does nothing once the executor has ended.
  virtual void send(ProcessCommand Command) = 0;

  /// Whether it knows of checkpoints and members, if the executor does. Ask
  /// once Setup has come.
  virtual bool canFork() const { return false; }

  /// As send(), for a Fork. \p Files are the new member's own ends.
  virtual void fork(ProcessCommand Command, MemberFiles Files) {}

  /// What ExecutorHandle::id() says, where a pid won't do.
  virtual std::string id() const { return {}; }

  /// Whether the executor is on another machine, or may be. Then the last event
  /// may trail the end of the frames by any time, and the supervisor itself
  /// reports silence, as Lost.
  virtual bool isFar() const { return false; }
  /// Whether Started is sure to come, after any event that names the node.
  virtual bool reportsPlace() const { return false; }

  /// Says that this whole process is about to be suspended, and returns when
  /// the far side has been told or a short time has passed.
  virtual void aboutToSuspend() {}
};

} // namespace outboard

#endif // OUTBOARD_PROCESS_SUPERVISOR_H
