//===- Parking.h - Becoming a checkpoint, and coming back -------*- C++ -*-===//
///
/// \file
/// A checkpoint is a fork that does nothing but fork again on request. These
/// are real forks, so that the handlers of pthread_atfork() run. The first is
/// made through a child that exits at once: the program then has no child that
/// it didn't make, and the keeper inherits the parked process.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_EXECUTOR_SERVER_PARKING_H
#define OUTBOARD_EXECUTOR_SERVER_PARKING_H

#include "Protocol/ProcessMessages.h"
#include "System/MemberFiles.h"

namespace outboard {

/// One for the process, and for its main thread alone.
class Parking {
public:
  /// Hears of each fork that is made here.
  class Delegate {
  public:
    /// These run inside all the program's own fork handlers.
    virtual void beforeFork() = 0;
    virtual void afterFork(bool IsChild) = 0;
    /// In the parked process, which must let go of the channel.
    virtual void parked(bool HadOtherThreads) = 0;
    /// In a new member. Either may be absent.
    virtual void redirectOutput(Descriptor Out, Descriptor Err) = 0;
    /// In a new member that is to have less.
    virtual void limitMemory(uint64_t Bytes) = 0;

  protected:
    ~Delegate() = default;
  };

  /// Call it before the program can have registered a fork handler. In a
  /// sandbox, each branch calls \p SetApart, which gives an errno; elsewhere it
  /// is null.
  Parking(Descriptor Lifeline, Delegate &Owner, int (*SetApart)());

  /// Returns once with nothing, and then with its files in each new member. The
  /// standard streams and the lifeline have been taken from those.
  llvm::Expected<std::optional<MemberFiles>> park(uint64_t Checkpoint,
                                                  bool AllowThreads);

  /// Whether this thread is in park().
  static bool isBusy() { return Active; }

  /// For a process that will take no checkpoint.
  void dropLifeline() { Lifeline.reset(); }

private:
  static void prepareFork();
  void adoptLifeline(Descriptor New);
  /// Each returns only in a new member.
  MemberFiles becomeParked(Descriptor Keeper, Descriptor Verdict);
  MemberFiles serveKeeper(const Descriptor &Keeper);
  void becomeMember(MemberFiles &Files, const ProcessCommand &Command);
  bool isConfined() const { return SetApart; }

  static inline thread_local Parking *Active = nullptr;

  Delegate &Owner;
  int (*const SetApart)();
  Descriptor Lifeline;
  Descriptor::Identity LifelineIdentity;
  /// The host's process group, if the executor is part of its job; or zero.
  const pid_t SharedGroup;
  /// As of the first fork, once the program's handlers have had their say.
  std::optional<std::vector<std::string>> OtherThreads;
};

} // namespace outboard

#endif // OUTBOARD_EXECUTOR_SERVER_PARKING_H
