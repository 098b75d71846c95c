//===- Retries.h - Taking back a failed link --------------------*- C++ -*-===//
///
/// \file
/// ORC marks the symbols of a failed link, and of every link that depends on
/// it, as failed for good. Here they are defined again, as they were before
/// anything asked for them, so that the next lookup is a new attempt.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_ORC_RETRIES_H
#define OUTBOARD_ORC_RETRIES_H

#include "Orc/Initializers.h"
#include "Orc/Internals.h"

#include <condition_variable>
#include <list>

namespace outboard {

/// Thread-safe, by the ExecutionSession's lock.
class Retries {
public:
  using Unit = llvm::orc::MaterializationUnit;

  /// The message of a LinkFailed.
  using Cause = std::shared_ptr<const std::string>;

  struct Attempt {
    /// Gives a unit that would make the same attempt.
    std::function<std::unique_ptr<Unit>(Unit::Interface)> Remake;
    /// Frees what this one has made.
    std::function<void()> Undo;

  private:
    friend class Retries;
    HeldTracker Owner;
    Unit::Interface Defines;
    llvm::orc::SymbolNameVector Needs;
    /// Set once it is sure to fail.
    Cause Doom;
    bool IsRunning = true, HasFailed = false, SawFailure = false;
  };

  Retries(llvm::orc::ExecutionSession &ES, Initializers &Pending)
      : ES(ES), Pending(Pending) {}

  /// Keep the result until ORC has been told how it went.
  std::shared_ptr<Attempt> begin(llvm::orc::MaterializationResponsibility &MR,
                                 Attempt New);
  /// It is about to look these up, and has claimed all that it is going to.
  void noteNeeds(Attempt &Which, llvm::orc::MaterializationResponsibility &MR,
                 llvm::orc::SymbolNameVector Needs);
  /// Call it before ORC is told.
  void noteFailure(Attempt &Which);
  bool hasFailures();

  /// Has the lookups that wait for \p Symbols say \p Why, when they fail.
  void attach(llvm::orc::JITDylib &JD, const llvm::orc::SymbolFlagsMap &Symbols,
              const Cause &Why);
  /// The same, for all that wait for \p Which or for what depends on it. An
  /// echo says only that a dependency has failed, and gives way to the cause.
  void blame(Attempt &Which, Cause Why, bool IsEcho);
  /// Gives what \p LookUp does. If that only finds that another thread's link
  /// has just failed, it is made again, to get the cause.
  llvm::Expected<llvm::orc::ExecutorAddr> lookUpWithCause(
      llvm::function_ref<llvm::Expected<llvm::orc::ExecutorAddr>()> LookUp);

  /// Defines again whatever has failed. That follows a failure by itself, but
  /// the user may hear first; so call this before whatever could mend a link.
  void takeBack();
  /// The same, once the links that were under way at a failure have ended, or
  /// after a while. Call it without the session's lock.
  void awaitAndTakeBack();
  bool isTakingBack() const { return IsTakingBack; }

private:
  enum class Fate { Open, Ready, Failed };
  using List = std::list<std::shared_ptr<Attempt>>;

  static Fate fateOf(const Attempt &Which);
  void spreadDoom(Attempt &From);
  void end(Attempt &Which);
  bool isAwaited(const List &Failed) const;

  llvm::orc::ExecutionSession &ES;
  Initializers &Pending;
  /// An attempt that has ended may still fail, with one that it depends on.
  List Unsettled;
  unsigned Running = 0;
  std::atomic<uint64_t> TakenBack{0};
  bool HasFailures = false, IsTakingBack = false;
  llvm::orc::SymbolNameSet Missing;

  /// How many of the running attempts have seen a failure.
  unsigned Doubtful = 0;
  std::mutex DoubtMutex;
  std::condition_variable DoubtEnded;
};

} // namespace outboard

#endif // OUTBOARD_ORC_RETRIES_H
