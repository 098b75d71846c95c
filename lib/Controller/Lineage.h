//===- Lineage.h - The session's current process, and its halts -*- C++ -*-===//
///
/// \file
/// At first the session's monitor watches its one process. From the first
/// checkpoint it watches the family, for the limits and endings that cover all
/// of it, and each process has a monitor of its own. The end of the current one
/// is then a halt if a checkpoint is held, and otherwise leads to the
/// session's.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_CONTROLLER_LINEAGE_H
#define OUTBOARD_CONTROLLER_LINEAGE_H

#include "Controller/ProcessFamily.h"
#include "Controller/Resources.h"
#include "Symbolize/Symbolizer.h"

namespace outboard {

/// Has all the session's processes but its branches. Thread-safe.
class Lineage {
public:
  using ProcessRef = std::shared_ptr<ExecutorProcess>;

  Lineage(ProcessRef First, std::shared_ptr<SessionState> State,
          Resources &Contents, const Symbolizer &Symbols,
          const SessionOptions &Options, const ProcessOptions &Limits);

  /// While the session is halted, the one that ended.
  ProcessRef current() const {
    // First never changes, and Current has the mutex. A thread that has heard
    // of a restore, by any ordering, also sees the flag that was set before it.
    if (!IsFounded.load(std::memory_order_acquire) || State->isInherited())
      return First;
    std::lock_guard Lock(CurrentMutex);
    return Current;
  }

  /// \name For checkpoints
  /// Only drop() may overlap with another of these.
  /// @{
  llvm::Error hold(uint64_t Checkpoint);
  /// If that ends the session, waits until it has.
  void drop(uint64_t Checkpoint);

  /// Starts a process, which takes no part until it is promoted. Calls
  /// \p Meanwhile while it is on its way.
  llvm::Expected<ProcessRef> fork(uint64_t Checkpoint, Deadline Until,
                                  llvm::function_ref<void()> Meanwhile);
  /// Calls \p Prepare first, unless it fails.
  llvm::Error promote(const ProcessRef &Process,
                      llvm::function_ref<void()> Prepare);
  /// Fails if it has ended.
  llvm::Error checkAlive(const ProcessRef &Process);
  /// Ends one that isn't the current process. Waits for that only if it may be
  /// running the user's code.
  void dismiss(const ProcessRef &Process);
  /// @}

  bool canFork() const { return Root.canFork(); }
  ProcessFamily &family() { return Family; }
  /// What a fork's session or monitor starts from.
  LaunchOptions memberOptions();
  /// Gives SessionEnded if that is so, or is about to be.
  llvm::Error checkOpen();
  /// Gives the user's view of why a fork didn't come up.
  llvm::Error explainFailedFork(llvm::Error Cause);

  /// \name Ending the session
  /// @{
  void hangUp();
  /// Takes the family's ending, and gives the session's.
  Outcome conclude(Outcome OfFamily, llvm::ArrayRef<RawStackFrame> Stack);
  bool isInHandler() const;
  /// As the channel's and the process's own, for all of them.
  void join();
  void release();
  /// @}

private:
  using Guard = std::unique_lock<std::mutex>;

  struct Member {
    ProcessRef Process;
    std::optional<Outcome> Ending;
    /// Whether its threads have nothing left to wait for.
    bool IsDone = false;
  };

  llvm::Error found();
  void memberEnded(MemberID ID, Outcome Ending,
                   llvm::ArrayRef<RawStackFrame> Stack);
  void addBacktrace(Outcome &Ending, llvm::ArrayRef<RawStackFrame> Stack) const;
  void forgetTheDone();
  std::vector<ProcessRef> all() const;
  /// Needs the lock.
  std::map<MemberID, Member>::iterator find(const ProcessRef &Process);

  const ProcessRef First;
  const std::shared_ptr<SessionState> State;
  ProcessMonitor &Root;
  Resources &Contents;
  const Symbolizer &Symbols;
  ProcessFamily Family{Root};

  std::atomic<bool> IsFounded{false};
  /// Changing Current takes both locks.
  mutable AdaptiveMutex CurrentMutex;
  ProcessRef Current;

  mutable std::mutex Mutex;
  std::condition_variable Changed;
  LaunchOptions Options;
  std::map<MemberID, Member> Members;
  /// Of the current process.
  std::optional<Outcome> CurrentEnding;
  bool IsHalted = false;
  unsigned Held = 0;
};

} // namespace outboard

#endif // OUTBOARD_CONTROLLER_LINEAGE_H
