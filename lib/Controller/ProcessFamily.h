//===- ProcessFamily.h - One supervisor for many processes ------*- C++ -*-===//
///
/// \file
/// A session has one keeper, or one relay, whatever the number of its
/// processes. This gives each member a Supervisor of its own, so that it can be
/// monitored as an only process is.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_CONTROLLER_PROCESSFAMILY_H
#define OUTBOARD_CONTROLLER_PROCESSFAMILY_H

#include "Controller/ProcessMonitor.h"

#include <map>

namespace outboard {

/// Thread-safe.
class ProcessFamily {
public:
  /// \p Root has the session's supervisor. This must outlive the members'.
  explicit ProcessFamily(ProcessMonitor &Root) : Root(Root) {}

  std::unique_ptr<Supervisor> watch(MemberID ID);

  /// Has \p Checkpoint fork a member, and gives the way to it without waiting.
  /// A branch has options, of which the limits and the callbacks for output
  /// count.
  llvm::Expected<Connection> fork(uint64_t Checkpoint, MemberID ID,
                                  bool UsesRing,
                                  const LaunchOptions *Branch = nullptr);
  MemberID nextID() { return ++LastID; }

  /// The session's last event will be this member's.
  void follow(MemberID ID);

  /// Takes each event that Root hands over.
  void deliver(const ProcessEvent &Event);

private:
  class MemberSupervisor;
  ProcessEvent lastEventFor(MemberID ID) const;

  ProcessMonitor &Root;
  std::atomic<MemberID> LastID{FirstMember};

  /// Also guards what each of those has been given.
  std::mutex Mutex;
  std::map<MemberID, MemberSupervisor *> Watchers;
  MemberID Current = FirstMember;
  std::optional<ProcessEvent> Last;
};

} // namespace outboard

#endif // OUTBOARD_CONTROLLER_PROCESSFAMILY_H
