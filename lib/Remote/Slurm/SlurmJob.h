//===- SlurmJob.h - Naming a Slurm job, and asking after it -----*- C++ -*-===//
///
/// \file
/// Outboard uses Slurm's commands rather than its library, whose ABI changes
/// with every release.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_REMOTE_SLURM_SLURMJOB_H
#define OUTBOARD_REMOTE_SLURM_SLURMJOB_H

#include "Remote/Carriers/HelperProcess.h"

namespace outboard::slurm {

/// What ExecutorHandle::id() says: "slurm:1:JOB", where 1 is the version of
/// this form. People store these, so every later release must read it.
std::string idOf(uint64_t Job);
llvm::Expected<uint64_t> jobOf(llvm::StringRef Id);

struct JobStatus {
  /// As Slurm spells it, such as "PENDING". Empty if it knows no such job.
  std::string State;
  /// Such as "Resources". Empty if it gives none.
  std::string Reason;
  std::string Node;
  /// As from wait(), once the job is over.
  int WaitStatus = 0;
};

/// Asks squeue about one job again and again, less often as time goes on, to
/// spare the scheduler. Never waits.
class JobPoller {
public:
  explicit JobPoller(uint64_t Job) : Job(Job) {}

  /// Gives an answer if one has come since the last call.
  llvm::Expected<std::optional<JobStatus>> poll();
  /// Adds what to poll for before the next poll(), and gives when that is due
  /// anyway.
  Deadline watch(std::vector<pollfd> &Watched) const;
  /// Asks often again, since a change is expected.
  void hurry();

private:
  const uint64_t Job;
  std::unique_ptr<HelperProcess> Query;
  Deadline AskAt = Deadline::immediate();
  Duration Interval{};
};

} // namespace outboard::slurm

#endif // OUTBOARD_REMOTE_SLURM_SLURMJOB_H
