//===- Srun.h - srun's arguments and environment ----------------*- C++ -*-===//

#ifndef OUTBOARD_REMOTE_SLURM_SRUN_H
#define OUTBOARD_REMOTE_SLURM_SRUN_H

#include "Process/Spawn.h"

namespace outboard::slurm {

struct SrunCommand {
  /// All but the program to run.
  SpawnRequest Request;
  /// The value of --clusters, however it was given; or empty.
  std::string Clusters;

  /// For a job of one task, which carries a session on its standard streams.
  /// Fails for one of the user's \p Options that would prevent that.
  static llvm::Expected<SrunCommand>
  create(llvm::ArrayRef<std::string> Options);
};

} // namespace outboard::slurm

#endif // OUTBOARD_REMOTE_SLURM_SRUN_H
