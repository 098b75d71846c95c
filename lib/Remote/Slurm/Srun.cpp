//===- Srun.cpp - srun's arguments and environment ------------------------===//

#include "Remote/Slurm/Srun.h"
#include "Remote/Slurm/SlurmJob.h"
#include "Support/Error.h"

#include "llvm/Support/Process.h"

using namespace llvm;

namespace outboard::slurm {

/// Whether \p Argument is the option \p Long, or \p Short with or without a
/// value.
static bool isOption(StringRef Argument, StringRef Long, StringRef Short) {
  return Argument.split('=').first == Long ||
         (!Short.empty() && Argument.starts_with(Short));
}

static Error checkOption(StringRef Argument) {
  if (isOption(Argument, "--jobid", ""))
    return makeError("srun's --jobid can't be used: each executor is a job of "
                     "its own. For a step of another, use --via='srun "
                     "--unbuffered --ntasks=1 --jobid=JOB'");
  for (auto [Long, Short] :
       {std::pair("--input", "-i"), std::pair("--output", "-o"),
        std::pair("--label", "-l"), std::pair("--pty", "")})
    if (isOption(Argument, Long, Short))
      return makeError(
          Twine("srun's ") + Long +
          " can't be used: the job's standard streams carry the session");
  return Error::success();
}

static std::string findClusters(ArrayRef<std::string> Options) {
  std::string Clusters = sys::Process::GetEnv("SLURM_CLUSTERS").value_or("");
  for (auto [Index, Word] : enumerate(Options)) {
    StringRef Value = Word;
    if (isOption(Word, "--clusters", "") || isOption(Word, "--cluster", ""))
      Value = Value.split('=').second;
    else if (!Value.consume_front("-M"))
      continue;
    Clusters = Value.empty() && Index + 1 != Options.size() ? Options[Index + 1]
                                                            : Value;
  }
  return Clusters;
}

/// These would take the job's streams, or srun's messages, elsewhere.
static bool divertsOutput(StringRef Variable) {
  return is_contained({"SRUN_INPUT", "SRUN_OUTPUT", "SRUN_ERROR", "SRUN_DEBUG",
                       "SLURM_STDINMODE", "SLURM_STDOUTMODE",
                       "SLURM_STDERRMODE", "SLURM_LABELIO", "SLURM_DEBUG",
                       "SLURM_STEP_KILLED_MSG_NODE_ID"},
                      Variable);
}

/// A job describes itself to its steps in the variables that srun takes for
/// requests, and each release has more. These are only ever the user's own.
static bool describesEnclosingJob(StringRef Variable) {
  return Variable == "SRUN_CPUS_PER_TASK" ||
         (Variable.consume_front("SLURM_") &&
          !is_contained({"ACCOUNT", "CLUSTERS", "CONF", "CONF_SERVER",
                         "CONSTRAINT", "JWT", "PARTITION", "QOS", "RESERVATION",
                         "SACK_SOCKET", "TIMELIMIT", "WCKEY"},
                        Variable));
}

Expected<SrunCommand> SrunCommand::create(ArrayRef<std::string> Options) {
  SpawnRequest Request{.Arguments = {"srun", "--job-name=outboard"},
                       .DeathSignal = SIGTERM};
  for (const std::string &Argument : Options) {
    if (Error Err = checkOption(Argument))
      return Err;
    // Its messages are needed here, and aren't shown anyway.
    if (!isOption(Argument, "--quiet", "-Q"))
      Request.Arguments.push_back(Argument);
  }
  // Last, so that they win. Slurm would otherwise hold output back by lines,
  // and not say when the task starts.
  append_values(Request.Arguments, "--nodes=1", "--ntasks=1", "--verbose",
                "--unbuffered");

  removeVariables(Request, divertsOutput);
  // Inside an allocation srun would make a step, and cancelling the executor by
  // its job number would cancel the whole allocation.
  if (std::getenv("SLURM_JOB_ID") || std::getenv("SLURM_JOBID"))
    removeVariables(Request, describesEnclosingJob);
  return SrunCommand{std::move(Request), findClusters(Options)};
}

} // namespace outboard::slurm
