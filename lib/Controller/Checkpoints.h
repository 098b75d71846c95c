//===- Checkpoints.h - Taking checkpoints, and forking them -----*- C++ -*-===//

#ifndef OUTBOARD_CONTROLLER_CHECKPOINTS_H
#define OUTBOARD_CONTROLLER_CHECKPOINTS_H

#include "Controller/Lineage.h"
#include "Controller/ZoneAllocator.h"

namespace outboard {

/// Thread-safe. Taking one, restoring one and finding a stand-in take turns.
class Checkpoints {
public:
  /// A parked process. It must not outlive this.
  class Parked {
  public:
    Parked(Lineage &Processes, uint64_t Number)
        : Processes(Processes), Number(Number) {}
    Parked(const Parked &) = delete;
    ~Parked() { Processes.drop(Number); }

    Lineage &Processes;
    const uint64_t Number;
    std::shared_ptr<Resources::Image> Contents;
  };

  Checkpoints(Lineage &Processes, Resources &Contents, ZoneAllocator &Zone)
      : Processes(Processes), Contents(Contents), Zone(Zone) {}

  using Parker = llvm::function_ref<llvm::Error()>;

  /// \p Around must call what it is given, and may save its own state with
  /// that. Nothing is restored meanwhile.
  llvm::Expected<std::shared_ptr<const Parked>>
  take(bool AllowThreads, Deadline Until,
       llvm::function_ref<llvm::Error(Parker)> Around);

  /// \p Prepare is called with the new process just before it becomes the
  /// current one. It runs under locks, and must do no more than keep books.
  llvm::Error
  restore(const Parked &From, Deadline Until,
          llvm::function_ref<void(const Lineage::ProcessRef &)> Prepare);

  /// See Resources.
  llvm::Error findStandIn();

private:
  class Turn;

  llvm::Error checkSupport(ExecutorProcess &Process);
  llvm::Error openZone(ExecutorProcess &Process, Deadline Until);
  llvm::Error park(ExecutorProcess &Process, uint64_t Number, bool AllowThreads,
                   Deadline Until);
  llvm::Error forkStandIn(const Parked &From);

  Lineage &Processes;
  Resources &Contents;
  ZoneAllocator &Zone;

  std::mutex Mutex;
  std::condition_variable TurnEnded;
  bool IsTurnTaken = false;

  // These are for whoever has the turn.
  uint64_t LastNumber = 0;
  /// Oldest first.
  std::vector<std::weak_ptr<const Parked>> Taken;
  Lineage::ProcessRef StandIn;
};

} // namespace outboard

#endif // OUTBOARD_CONTROLLER_CHECKPOINTS_H
