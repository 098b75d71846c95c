//===- LocalSupervisor.h - Starting an executor on this machine -*- C++ -*-===//

#ifndef OUTBOARD_PROCESS_LOCALSUPERVISOR_H
#define OUTBOARD_PROCESS_LOCALSUPERVISOR_H

#include "Process/Supervisor.h"
#include "Protocol/Confinement.h"
#include "System/Descriptor.h"
#include "outboard/Options.h"

namespace outboard {

/// Starts `ExecutorPath filedescs=In,Out` with the process options, descriptors
/// and Foreground of \p Options, and supervises it: through its keeper if it
/// turns out to have one, and otherwise as a plain child.
///
/// \p In and \p Out are the executor's ends of the channel and may be the same.
/// \p Ring is optional. The Started event may come twice, the second time with
/// the pid of the keeper's child; in a sandbox, only that one comes.
llvm::Expected<std::unique_ptr<Supervisor>>
startLocalExecutor(const LaunchOptions &Options, int In, int Out,
                   Descriptor Ring = {}, const Ceiling &Imposed = {});

} // namespace outboard

#endif // OUTBOARD_PROCESS_LOCALSUPERVISOR_H
