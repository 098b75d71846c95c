//===- SlurmCarrier.h - Reaching a relay through srun -----------*- C++ -*-===//

#ifndef OUTBOARD_REMOTE_SLURM_SLURMCARRIER_H
#define OUTBOARD_REMOTE_SLURM_SLURMCARRIER_H

#include "Remote/Carriers/Carriers.h"

namespace outboard {

/// For LaunchOptions::Slurm. \p Executor is a path on the node.
CarrierOrError carryOverSlurm(const LaunchOptions &Options,
                              const std::string &Executor);

} // namespace outboard

#endif // OUTBOARD_REMOTE_SLURM_SLURMCARRIER_H
