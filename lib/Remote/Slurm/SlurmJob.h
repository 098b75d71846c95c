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

struct JobName {
  uint64_t Number = 0;
  /// Empty for this machine's own.
  std::string Cluster = {};

  /// What ExecutorHandle::id() says: "slurm:1:JOB", where 1 is the version of
  /// this form, and then "@CLUSTER" for another cluster's. People store these,
  /// so every later release must read it.
  std::string id() const;
  static llvm::Expected<JobName> parse(llvm::StringRef Id);

  /// For a message, such as "Slurm job 42".
  std::string describe() const;

  /// \p Program is squeue or scancel. It will act on this job and no other,
  /// whatever defaults the user has set for it.
  SpawnRequest command(llvm::StringRef Program) const;
};

/// Whether a value for --clusters names exactly one.
bool isOneCluster(llvm::StringRef List);

/// Keeps the variables that \p IsUnwanted picks from a program.
void removeVariables(SpawnRequest &Request,
                     llvm::function_ref<bool(llvm::StringRef Name)> IsUnwanted);

/// Why Slurm ended a job that is in \p State, such as "was preempted"; or
/// nothing if it didn't.
llvm::StringRef causeOf(llvm::StringRef State);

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
  explicit JobPoller(JobName Job) : Job(std::move(Job)) {}

  /// Gives an answer if one has come since the last call.
  llvm::Expected<std::optional<JobStatus>> poll();
  /// Adds what to poll for before the next poll(), and gives when that is due
  /// anyway.
  Deadline watch(std::vector<pollfd> &Watched) const;
  /// Asks often again, since a change is expected.
  void hurry();

private:
  const JobName Job;
  std::unique_ptr<HelperProcess> Query;
  Deadline AskAt = Deadline::immediate();
  Duration Interval{};
};

} // namespace outboard::slurm

#endif // OUTBOARD_REMOTE_SLURM_SLURMJOB_H
