//===- SlurmJob.cpp - Naming a Slurm job, and asking after it -------------===//

#include "Remote/Slurm/SlurmJob.h"
#include "Support/Error.h"
#include "System/Time.h"

#include "llvm/ADT/StringExtras.h"

#include <unistd.h>

using namespace llvm;

namespace outboard::slurm {

static constexpr unsigned IdVersion = 1;
static constexpr Duration LeastInterval = 100ms, MostInterval = 10s;
/// Marks the answer among any warnings.
static constexpr StringLiteral Separator = "|";

std::string idOf(uint64_t Job) {
  return "slurm:" + utostr(IdVersion) + ":" + utostr(Job);
}

Expected<uint64_t> jobOf(StringRef Id) {
  StringRef Rest = Id.trim();
  unsigned Version = 0;
  uint32_t Job = 0;
  bool HasVersion = Rest.consume_front("slurm:") &&
                    !Rest.consumeInteger(10, Version) &&
                    Rest.consume_front(":");
  if (HasVersion && Version > IdVersion)
    return makeError("the id '" + Id +
                     "' comes from a later release of Outboard");
  if (!HasVersion || Version != IdVersion || Rest.getAsInteger(10, Job) || !Job)
    return makeError("'" + Id +
                     "' is not the id of a Slurm executor, such as '" +
                     idOf(42) + "'");
  return Job;
}

static Expected<std::unique_ptr<HelperProcess>> startQuery(uint64_t Job) {
  SpawnRequest Request{
      .Arguments = {"squeue", "--noheader", "--states=all", "--all",
                    "--jobs=" + utostr(Job),
                    "--Format=State:|,Reason:|,NodeList:|,exit_code:|"},
      .Streams = {-1, -1, -1}};
  // The user's defaults could filter the job out, or change the layout.
  for (char **Entry = environ; Entry && *Entry; ++Entry)
    if (StringRef(*Entry).starts_with("SQUEUE_"))
      Request.Process.Environment[StringRef(*Entry).split('=').first.str()]
          .reset();
  return HelperProcess::start(std::move(Request));
}

static Expected<JobStatus> readAnswer(const HelperProcess &Query) {
  for (StringRef Line : split(Query.text(), '\n')) {
    SmallVector<StringRef, 5> Fields;
    Line.split(Fields, Separator);
    JobStatus Status;
    if (Fields.size() != 5 ||
        Fields[3].trim().getAsInteger(10, Status.WaitStatus))
      continue;
    Status.State = Fields[0].trim();
    Status.Reason = Fields[1].trim() == "None" ? "" : Fields[1].trim();
    Status.Node = Fields[2].trim();
    return Status;
  }
  if (Query.text().trim().empty() || Query.text().contains("Invalid job id"))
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
