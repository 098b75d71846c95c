//===- Session.h - What an embedder holds -----------------------*- C++ -*-===//

#ifndef OUTBOARD_CONTROLLER_SESSION_H
#define OUTBOARD_CONTROLLER_SESSION_H

#include "Controller/CallGate.h"
#include "Controller/Checkpoints.h"
#include "Controller/ExposedFunctions.h"
#include "Controller/LoadedObjects.h"
#include "Controller/StagingArea.h"

namespace outboard {

namespace detail {

/// What lasts from launch to Outcome: the state that handles share, the exposed
/// functions, the loaded objects and the checkpoints. At any time it has one
/// current process. It knows nothing of ExecutorProcessControl, and the command
/// line uses it directly. Thread-safe once handshake() has returned.
///
/// A RemoteFunction shares it, so that a call never finds it gone. close()
/// frees its threads, transport and callbacks, and then every call fails.
class Session {
public:
  /// Starts supervising, and returns at once. Only a branch has a \p Parent.
  static llvm::Expected<std::unique_ptr<Session>>
  create(Connection Route, SessionOptions Options, const ProcessOptions &Limits,
         Purpose Use, std::shared_ptr<Session> Parent = nullptr);

  /// Forks a checkpoint of \p Parent's into a session that takes calls, and has
  /// yet to catchUp().
  static llvm::Expected<std::unique_ptr<Session>>
  branch(const std::shared_ptr<Session> &Parent,
         const Checkpoints::Parked &From, const BranchOptions &Options);
  ~Session() { close(); }

  /// Waits until the executor takes calls. Fails with SessionEnded.
  llvm::Error handshake();

  /// The first process. What its Setup said holds for all.
  ExecutorProcess &launched() { return *Launched; }
  std::shared_ptr<ExecutorProcess> current() const {
    return Processes.current();
  }
  /// The same, for a call or an access of the user's. ORC links at the first
  /// lookup, which may well come after the branch that it is for was made.
  std::shared_ptr<ExecutorProcess> ready(Deadline Until = Deadline::never()) {
    if (Parent && CaughtUpTo != Parent->Contents.version())
      followParent(Until);
    return current();
  }
  /// The same again, once whatever must come before the user's code has run.
  std::shared_ptr<ExecutorProcess> readyToCall(Deadline Until = {}) {
    if (HasOverdueWork)
      DoOverdueWork();
    return ready(Until);
  }
  /// Set \p Work once, before there is any. It must lower the flag.
  void onOverdueWork(std::function<void()> Work) {
    DoOverdueWork = std::move(Work);
  }
  void setHasOverdueWork(bool Has) { HasOverdueWork = Has; }

  /// A call of the user's, as Channel::callAsync() but with a deadline.
  template <typename Handler>
  void callAsync(llvm::orc::ExecutorAddr Callee, Pieces Arguments,
                 Deadline Until, Handler Then) {
    std::shared_ptr<ExecutorProcess> Process = readyToCall(Until);
    if (Until.isNever())
      Process->channel().callAsync(Callee.getValue(), Arguments,
                                   std::move(Then));
    else
      callUntil(Process, Callee, Arguments, Until, std::move(Then));
  }
  /// Waits until what the code has written has been delivered. False if the
  /// deadline passes first. Not for an output callback.
  bool awaitOutput(Deadline Until, ProcessMonitor::Extension Extend = nullptr);
  /// See RemoteExecutor::flushOutput().
  llvm::Error flushOutput(Deadline Until);

  /// The one whose timers last as long as the session.
  ProcessMonitor &monitor() { return Monitor; }
  Resources &resources() { return Contents; }
  ZoneAllocator &zone() { return Zone; }
  Lineage &lineage() { return Processes; }
  Checkpoints &checkpoints() { return Saved; }
  LoadedObjects &objects() { return Objects; }
  ExposedFunctions &exposed() { return Exposed; }
  StagingArea &staging() { return Staging; }
  bool wantsHugePages() const { return HugePages; }
  ExecutorHandle handle() const { return ExecutorHandle(State); }

  /// \name Branches
  /// @{
  /// Null unless this is one.
  Session *parent() const { return Parent.get(); }
  /// Gives a branch what has been put into its parent since it last asked.
  llvm::Error catchUp(Deadline Until);
  /// The calls that this session's branches make to it.
  CallGate &branchCalls() { return BranchCalls; }
  /// @}

  /// See SessionState::isInherited(). Such a session must never be destroyed.
  bool isInherited() const { return State->isInherited(); }

  /// Returns at once.
  void hangUp() { Processes.hangUp(); }

  /// Hangs up, and waits for the executor to be gone and, unless this is one of
  /// them, for the handlers. See RemoteExecutor::disconnect().
  llvm::Error disconnect();
  /// Disconnects, and frees the transport and all that is the user's. Must not
  /// run on one of the session's own threads.
  void close();
  /// Whether the caller is a handler or a callback of this session's.
  bool isOnOwnThread() const;
  /// One of those has destroyed the owner. If it is an output callback, what
  /// that refers to may be gone too, so the rest of the output is dropped.
  void disown();

private:
  Session(Connection &Route, std::shared_ptr<SessionState> State,
          const SessionOptions &Options, const ProcessOptions &Limits,
          Purpose Use, std::shared_ptr<Session> Parent);

  void callUntil(const std::shared_ptr<ExecutorProcess> &Process,
                 llvm::orc::ExecutorAddr Callee, Pieces Arguments,
                 Deadline Until, Channel::ReplyHandler Then);
  void followParent(Deadline Until);
  void end(Outcome Ending, llvm::ArrayRef<RawStackFrame> Stack);

  const std::shared_ptr<Session> Parent;
  const std::shared_ptr<SessionState> State;
  const bool HugePages;
  /// Of a branch, its number in the parent's family.
  MemberID Member = 0;
  ExposedFunctions Exposed;
  StagingArea Staging;
  CallGate BranchCalls;
  const std::shared_ptr<ExecutorProcess> Launched;
  ProcessMonitor &Monitor = Launched->monitor();
  ZoneAllocator Zone;
  Resources Contents;
  LoadedObjects Objects;
  Lineage Processes;
  Checkpoints Saved{Processes, Contents, Zone};

  /// What a branch has of its parent's resources, until it ends.
  std::shared_ptr<Resources::Image> Inherited;
  std::mutex InheritedMutex;
  std::atomic<uint64_t> CaughtUpTo{0};

  std::atomic<bool> HasOverdueWork{false};
  std::function<void()> DoOverdueWork;

  std::atomic<bool> HasDisconnected{false};
  std::mutex JoinMutex;
};

} // namespace detail

using detail::Session;

} // namespace outboard

#endif // OUTBOARD_CONTROLLER_SESSION_H
