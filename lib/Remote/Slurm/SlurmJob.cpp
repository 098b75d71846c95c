//===- SlurmJob.cpp - Naming a Slurm job, and asking after it -------------===//

#include "Remote/Slurm/SlurmJob.h"
#include "Support/Error.h"
#include "System/Time.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"

#include <sys/wait.h>
#include <unistd.h>

using namespace llvm;

namespace outboard::slurm {

static constexpr unsigned IdVersion = 1;
static constexpr Duration LeastInterval = 100ms, MostInterval = 10s;
/// Marks the answer among any warnings.
static constexpr StringLiteral Separator = "|";

std::string JobName::id() const {
  return "slurm:" + utostr(IdVersion) + ":" + utostr(Number) +
         (Cluster.empty() ? "" : "@" + Cluster);
}

Expected<JobName> JobName::parse(StringRef Id) {
  auto [Rest, Cluster] = Id.trim().split('@');
  unsigned Version = 0;
  uint32_t Job = 0;
  bool HasVersion = Rest.consume_front("slurm:") &&
                    !Rest.consumeInteger(10, Version) &&
                    Rest.consume_front(":");
  if (HasVersion && Version > IdVersion)
    return makeError("the id '" + Id +
                     "' comes from a later release of Outboard");
  if (!HasVersion || Version != IdVersion || Rest.getAsInteger(10, Job) ||
      !Job || (Id.contains('@') && !isOneCluster(Cluster)))
    return makeError("'" + Id +
                     "' is not the id of a Slurm executor, such as '" +
                     JobName{42}.id() + "'");
  return JobName{Job, Cluster.str()};
}

std::string JobName::describe() const {
  return "Slurm job " + utostr(Number) +
         (Cluster.empty() ? "" : " of the cluster " + Cluster);
}

SpawnRequest JobName::command(StringRef Program) const {
  SpawnRequest Request{.Arguments = {Program.str()}, .Streams = {-1, -1, -1}};
  if (!Cluster.empty())
    Request.Arguments.push_back("--clusters=" + Cluster);
  removeVariables(Request, [Own = Program.upper() + "_"](StringRef Name) {
    return Name.starts_with(Own) || Name == "SLURM_CLUSTERS";
  });
  return Request;
}

bool isOneCluster(StringRef List) {
  return !List.empty() && List != "all" && !List.contains(',');
}

void removeVariables(SpawnRequest &Request,
                     function_ref<bool(StringRef)> IsUnwanted) {
  for (char **Entry = environ; Entry && *Entry; ++Entry)
    if (StringRef Name = StringRef(*Entry).split('=').first; IsUnwanted(Name))
      Request.Process.Environment[Name.str()].reset();
}

StringRef causeOf(StringRef State) {
  return StringSwitch<StringRef>(State)
      .Case("BOOT_FAIL", "ended because its node failed to boot")
      .Case("CANCELLED", "was cancelled")
      .Case("DEADLINE", "missed its deadline")
      .Case("NODE_FAIL", "ended because its node failed")
      .Case("OUT_OF_MEMORY", "ran out of memory")
      .Case("PREEMPTED", "was preempted")
      .Case("TIMEOUT", "timed out: it reached its time limit")
      .Default("");
}

static Expected<std::unique_ptr<HelperProcess>> startQuery(const JobName &Job) {
  SpawnRequest Request = Job.command("squeue");
  append_values(Request.Arguments, "--noheader", "--states=all", "--all",
                "--jobs=" + utostr(Job.Number),
                "--Format=State:|,Reason:|,NodeList:|,exit_code:|");
  return HelperProcess::start(std::move(Request));
}

/// Slurm 22.05 prints a wait status. Later ones print "STATUS:SIGNAL", or
/// nothing while there is none.
static std::optional<int> parseExitCode(StringRef Text) {
  auto [First, Second] = Text.split(':');
  int64_t Status = 0;
  uint8_t Signal = 0;
  if ((!Text.empty() && First.getAsInteger(10, Status)) ||
      (Text.contains(':') && Second.getAsInteger(10, Signal)))
    return std::nullopt;
  return Text.contains(':') ? W_EXITCODE(uint8_t(Status), Signal) : int(Status);
}

static Expected<JobStatus> readAnswer(const HelperProcess &Query) {
  for (StringRef Line : split(Query.text(), '\n')) {
    SmallVector<StringRef, 5> Fields;
    Line.split(Fields, Separator);
    std::optional<int> WaitStatus =
        Fields.size() == 5 ? parseExitCode(Fields[3].trim()) : std::nullopt;
    if (!WaitStatus)
      continue;
    JobStatus Status;
    Status.WaitStatus = *WaitStatus;
    Status.State = Fields[0].trim();
    Status.Reason = Fields[1].trim() == "None" ? "" : Fields[1].trim();
    Status.Node = Fields[2].trim();
    return Status;
  }
  // With --clusters, there is a heading all the same.
  StringRef Text = Query.text().trim();
  if (Text.empty() || (Text.starts_with("CLUSTER: ") && !Text.contains('\n')) ||
      Query.text().contains("Invalid job id"))
    return JobStatus();
  return makeError("squeue " + describeEnding(*Query.ending()) + Query.quote());
}

Expected<std::optional<JobStatus>> JobPoller::poll() {
  if (!Query && !AskAt.hasPassed())
    return std::nullopt;
  Expected<JobStatus> Answer = JobStatus();
  if (Error Err = Query ? Error::success() : startQuery(Job).moveInto(Query))
    Answer = std::move(Err);
  else if (Query->wait(Deadline::immediate()))
    Answer = readAnswer(*Query);
  else
    return std::nullopt;
  Query.reset();
  Interval = std::clamp(Interval + Interval / 4, LeastInterval, MostInterval);
  AskAt = Interval;
  return Answer;
}

Deadline JobPoller::watch(std::vector<pollfd> &Watched) const {
  if (!Query)
    return AskAt;
  Query->watch(Watched);
  return Deadline::never();
}

void JobPoller::hurry() {
  Interval = LeastInterval;
  AskAt = std::min(AskAt, Deadline(Interval));
}

} // namespace outboard::slurm
