//===- Keeper.h - The parent half of an executor ----------------*- C++ -*-===//
///
/// \file
/// A library can't supervise well from inside its host: the host may ignore
/// SIGCHLD, which loses wait statuses, and only a subreaper can find every
/// descendant. So the executor forks, and the parent half stays as the keeper.
/// It turns wait statuses into ProcessEvents, carries out ProcessCommands, and
/// kills the whole tree if the controller vanishes.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_PROCESS_KEEPER_H
#define OUTBOARD_PROCESS_KEEPER_H

#include "System/Descriptor.h"
#include "System/Mapping.h"

namespace outboard {

class Warden;

/// What a process holds of its keeper.
struct KeptBy {
  /// Holds the CrashRecord.
  Mapping Record;
  /// See FamilyMessages.h.
  Descriptor Lifeline;
  /// In a sandbox, what Record maps, which an exec doesn't lose.
  Descriptor RecordFile;
};

/// Forks, and returns only in the child. The process must have one thread.
/// With a \p Guard, the child is confined.
llvm::Expected<KeptBy> forkKeeper(Descriptor Controller,
                                  Warden *Guard = nullptr);

} // namespace outboard

#endif // OUTBOARD_PROCESS_KEEPER_H
