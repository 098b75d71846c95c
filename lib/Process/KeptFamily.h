//===- KeptFamily.h - The keeper's view of all its processes ----*- C++ -*-===//
///
/// \file
/// Until the first checkpoint there is one process, the keeper's child. Then:
///
///     keeper ─┬─ the first member
///             ├─ a parked process ─┬─ a restored member
///             │                    └─ a branch
///             └─ another parked process
///
/// A parked process passes on its children's statuses before it reaps them. So
/// if it is killed, the keeper, which inherits them, hears of each at least
/// once.
///
/// In a sandbox any of them may lie, or never stop talking.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_PROCESS_KEPTFAMILY_H
#define OUTBOARD_PROCESS_KEPTFAMILY_H

#include "Process/KeptProcess.h"
#include "Protocol/FamilyMessages.h"
#include "System/MemberFiles.h"

#include <functional>
#include <map>
#include <set>

namespace outboard {

class KeptFamily {
public:
  using EventSink = std::function<void(const ProcessEvent &)>;

  /// \p Report gets every event but the session's last.
  KeptFamily(pid_t First, Mapping Record, Descriptor Lifeline, bool IsConfined,
             EventSink Report);

  KeptProcess &current() { return Members.at(Current); }

  /// Whether the current process has ended, and that ends the session.
  bool hasEnded() { return current().Ending && !mayHalt(); }

  ProcessEvent lastEvent();

  /// The session is being ended, so its checkpoints no longer keep it.
  void doom();

  /// Kills all but the current process. False once none is left.
  bool killTheRest();

  /// Carries out any command but those that end the session.
  void apply(const ProcessCommand &Command, std::vector<Descriptor> Files);
  void childChanged(pid_t Pid, int Status, const rusage &Usage);
  void passedCPULimit(MemberID ID);

  /// Appends what to poll for, and gives when serve() is due anyway.
  Deadline watch(std::vector<pollfd> &Watched) const;
  /// Takes what watch() appended, after the poll.
  void serve(llvm::ArrayRef<pollfd> Polled);
  /// Both of those, without waiting.
  void readAll();

  /// \name For a sandbox
  /// @{
  KeptProcess *memberWithPid(pid_t Pid);
  bool isParked(pid_t Pid) const;
  /// Whether it has begun a checkpoint that the controller has yet to announce.
  bool awaitsHold(pid_t Pid);
  /// Whether a checkpoint, a restore or a branch is due a fork of \p Pid. If so
  /// calls \p Allow, which says whether that has been used.
  bool useFork(pid_t Pid, llvm::function_ref<bool()> Allow);
  /// @}

private:
  struct ParkedProcess {
    Descriptor Socket;
    /// Zero until it has said.
    pid_t Pid = 0;
    unsigned ForksDue = 0;
  };

  /// Whether the controller knows of members, as it does from the first Hold.
  bool isFounded() const { return LastHeld != 0; }
  bool mayHalt() const { return !Held.empty() && !IsDoomed; }
  bool isOwn(pid_t Pid) const;
  bool isUnclaimed(pid_t Pid);
  void applyToMember(MemberID ID, const ProcessCommand &Command);
  void drop(uint64_t Checkpoint);
  llvm::Error fork(ProcessCommand Command, std::vector<Descriptor> Files);
  void follow(MemberID ID);
  void end(MemberID ID, ProcessEvent Last);
  void readLifeline(MemberID ID);
  void acceptParking();
  void readLifelines();
  void readParked(uint64_t Checkpoint);

  const bool IsConfined;
  const EventSink Report;
  /// One that has ended stays only while it is the current one.
  std::map<MemberID, KeptProcess> Members;
  MemberID Current = FirstMember;
  std::map<uint64_t, ParkedProcess> Parked;
  std::set<uint64_t> Held;
  /// Their numbers count up from one.
  uint64_t LastHeld = 0, LastParked = 0;
  bool IsDoomed = false;
  /// The session's limit, and what its earlier processes have used.
  std::optional<Duration> CPULimit;
  Duration CPUSpent{};
};

} // namespace outboard

#endif // OUTBOARD_PROCESS_KEPTFAMILY_H
