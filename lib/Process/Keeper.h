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

#include "Protocol/CrashRecord.h"
#include "System/Descriptor.h"

namespace outboard {

/// Forks, and returns only in the child, with the place to record a crash in.
/// The process must have one thread.
llvm::Expected<CrashRecord *> forkKeeper(Descriptor Controller);

} // namespace outboard

#endif // OUTBOARD_PROCESS_KEEPER_H
