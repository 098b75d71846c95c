//===- SlurmCarrier.cpp - Running a relay as a Slurm job ------------------===//
///
/// \file
/// srun does the work: it queues the job, waits, and then carries the relay's
/// standard streams. It also ties the job to this process. Should that die,
/// srun gets SIGTERM, on which it withdraws a queued job and ends a running
/// one.
///
/// srun tells how the job is faring only in its messages, so those are read
/// here. Why a job is waiting takes squeue, as may why it has ended.
///
//===----------------------------------------------------------------------===//

#include "Remote/Slurm/SlurmCarrier.h"
#include "Remote/Slurm/SlurmJob.h"
#include "Remote/Slurm/Srun.h"
#include "Support/Error.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;
using namespace outboard::relay;

namespace outboard {

/// How long srun gets to close a job that has ended, so that Slurm records its
/// status and not a cancellation; and how long to handle SIGTERM.
static constexpr Duration CloseTime = 3s, CancelTime = 1500ms;
/// How long news of the job may wait for squeue's details.
static constexpr Duration DetailTime = 300ms;
/// How long Slurm gets to record why it ended a job, if srun wasn't told.
static constexpr Duration RecordTime = 2s;

namespace {
class SlurmCarrier final : public Carrier {
public:
  SlurmCarrier(std::string Executor, std::string Clusters, RelayCommand Srun)
      : Executor(std::move(Executor)), Clusters(std::move(Clusters)),
        Srun(std::move(Srun)) {}

  std::string name() const override {
    return isKnown() ? job().describe() : "the Slurm job";
  }
  std::string id() const override { return isKnown() ? job().id() : ""; }
  Expected<std::unique_ptr<ByteStream>> open(int) override {
    return std::move(Srun.Streams);
  }
  Expected<Deadline> serve(std::vector<pollfd> &Watched,
                           EventSink Report) override;
  void welcomed(const Welcome &Reply, EventSink Report) override;
  ProcessEvent close(ProcessEvent Ending, Shutdown How) override;

private:
  enum class JobStage {
    Submitting,
    Queued,
    Allocated,
    /// Its node has been reported, and is getting ready.
    Preparing,
    /// The task has begun, but no relay has answered.
    Started,
    Running
  };

  /// Given a choice of clusters, srun doesn't say which it took.
  bool isKnown() const {
    return Job && (Clusters.empty() || slurm::isOneCluster(Clusters));
  }
  slurm::JobName job() const { return {Job, Clusters}; }
  std::string quoteSrun() const;
  bool srunSaid(StringRef Words) const {
    return Srun.Process->text().contains(Words);
  }
  JobStage readMessages();
  void advance(JobStage To, EventSink Report);
  void askSqueue(EventSink Report);
  void reportQueued(StringRef Why, EventSink Report);
  ProcessEvent explainNoStart(const std::optional<ProcessEvent> &Exit,
                              Shutdown How) const;
  std::string findEndingState(bool MayAsk) const;

  const std::string Executor, Clusters;
  RelayCommand Srun;
  std::atomic<uint64_t> Job{0};
  JobStage Progress = JobStage::Submitting;
  std::optional<slurm::JobPoller> Queue;
  /// The reason last reported, and when to stop waiting for squeue.
  std::string Reason, Node;
  Deadline ReportAt;
};
} // namespace

void SlurmCarrier::reportQueued(StringRef Why, EventSink Report) {
  ReportAt = Deadline::never();
  if (std::exchange(Reason, Why.str()) != Why)
    Report({ProcessEvent::Queued, 0, Reason});
}

/// Leaves out what it says only because of --verbose.
std::string SlurmCarrier::quoteSrun() const {
  bool IsVerbose = srunSaid("srun: defined options");
  return Srun.Process->quote([&](StringRef Line) {
    return IsVerbose && Line.starts_with("srun: ") &&
           !Line.contains("error: ") && !Line.contains("fatal: ");
  });
}

/// Gives the stage that srun's messages show.
SlurmCarrier::JobStage SlurmCarrier::readMessages() {
  JobStage Shown = Progress;
  for (StringRef Line : split(Srun.Process->text(), '\n')) {
    if (!Line.consume_front("srun: "))
      continue;
    uint64_t Number = 0;
    bool IsAllocated = Line.consume_front("jobid ");
    if ((IsAllocated || Line.consume_front("job ")) &&
        !Line.consumeInteger(10, Number))
      Job = Number;
    if (Number && Line.starts_with(" queued"))
      Shown = std::max(Shown, JobStage::Queued);
    if (IsAllocated || Line.starts_with(" has been allocated") ||
        Line.starts_with("Waiting for nodes to boot") ||
        Line.starts_with("Waiting for resource configuration"))
      Shown = std::max(Shown, JobStage::Allocated);
    if (Line.ends_with(" tasks started"))
      Shown = std::max(Shown, JobStage::Started);
  }
  return Shown;
}

/// The connect timeout rests from Queued to Assigned. It has to until the task
/// starts, since a node may first have to boot or to run a prolog.
void SlurmCarrier::advance(JobStage To, EventSink Report) {
  Progress = To;
  Queue.reset();
  ReportAt = Deadline::never();
  if (To == JobStage::Started)
    return Report({ProcessEvent::Assigned, 0, Node});
  Report({ProcessEvent::Queued, 0, Reason});
  ReportAt = DetailTime;
}

/// Each stage is reported in time, even if squeue can't give the reason or the
/// node.
void SlurmCarrier::askSqueue(EventSink Report) {
  // Most jobs that needn't queue have started before squeue could answer.
  if (!Queue && isKnown() &&
      (Progress == JobStage::Queued || !Reason.empty() ||
       ReportAt.hasPassed())) {
    Queue.emplace(job());
    ReportAt = DetailTime;
  }
  slurm::JobStatus Status;
  if (Queue)
    Status = expectedToOptional(Queue->poll())
                 .value_or(std::nullopt)
                 .value_or(Status);
  if (Progress == JobStage::Allocated) {
    if (Status.Node.empty() && !ReportAt.hasPassed())
      return;
    Progress = JobStage::Preparing;
    Queue.reset();
    ReportAt = Deadline::never();
    Report({ProcessEvent::Assigned, 0, Node = Status.Node});
    Report({ProcessEvent::Queued});
  } else if (Status.State == "PENDING" && !Status.Reason.empty()) {
    reportQueued(Status.Reason, Report);
  } else if (ReportAt.hasPassed()) {
    reportQueued("no reason given yet", Report);
  }
}

Expected<Deadline> SlurmCarrier::serve(std::vector<pollfd> &Watched,
                                       EventSink Report) {
  Srun.Process->collect();
  Srun.Process->watch(Watched);
  if (Progress >= JobStage::Started)
    return Deadline::never();
  if (JobStage Shown = readMessages(); Shown != Progress)
    advance(Shown, Report);
  // Slurm holds as many jobs as it may, so this one hasn't even a number.
  if (Progress == JobStage::Submitting && srunSaid("sleeping and retrying"))
    reportQueued("the queue is full", Report);
  if (Progress == JobStage::Queued || Progress == JobStage::Allocated)
    askSqueue(Report);
  return Queue ? std::min(Queue->watch(Watched), ReportAt) : ReportAt;
}

void SlurmCarrier::welcomed(const Welcome &Reply, EventSink Report) {
  if (uint64_t Number = 0; to_integer(Reply.Job, Number, 10))
    Job = Number;
  Progress = JobStage::Running;
  Queue.reset();
  Report({ProcessEvent::Assigned, 0, Reply.Node});
}

ProcessEvent
SlurmCarrier::explainNoStart(const std::optional<ProcessEvent> &Exit,
                             Shutdown How) const {
  std::string Said = quoteSrun();
  // Slurm makes exec's errno the task's status.
  if (Exit && Exit->What == ProcessEvent::Exited && srunSaid("execve()"))
    return {ProcessEvent::FailedToStart, Exit->Value,
            "cannot run the executor '" + Executor + "' in " + name() +
                "; give its path over there with --exec" + Said};
  if (Progress >= JobStage::Allocated || srunSaid(": task 0: ")) {
    StringRef Cause = slurm::causeOf(findEndingState(Exit.has_value()));
    return {ProcessEvent::FailedToStart, 0,
            name() + " " + (Cause.empty() ? "ended" : Cause.str()) +
                " before an executor answered" + Said};
  }
  if (Progress == JobStage::Queued &&
      (How == Shutdown::Abandoned || srunSaid("revoked") ||
       srunSaid("already completing")))
    return {ProcessEvent::FailedToSchedule, 0,
            name() + " was cancelled while it waited in the queue"};

  // An error that srun went on from, as about a plugin, isn't the conclusion.
  StringRef Why = Srun.Process->text().rtrim().rsplit("error: ").second;
  Why.consume_front("Unable to allocate resources: ");
  if (Why.empty() || Why.contains('\n'))
    return {ProcessEvent::FailedToSchedule, 0,
            "srun " + (Exit ? describeEnding(*Exit) : "was stopped") +
                " before the job had a node" + Said};
  return {ProcessEvent::FailedToSchedule, 0,
          "Slurm did not schedule the job: " + Why.str()};
}

/// Gives a state as squeue would, or nothing.
std::string SlurmCarrier::findEndingState(bool MayAsk) const {
  static constexpr std::pair<StringRef, StringRef> Messages[] = {
      {"DUE TO TIME LIMIT", "TIMEOUT"},
      {"DUE TO PREEMPTION", "PREEMPTED"},
      {"DUE TO NODE FAILURE", "NODE_FAIL"},
      {"Node failure on ", "NODE_FAIL"},
      {": Out Of Memory", "OUT_OF_MEMORY"},
      {"oom-kill event", "OUT_OF_MEMORY"},
      {"oom_kill event", "OUT_OF_MEMORY"},
      {"Exceeded job memory limit", "OUT_OF_MEMORY"},
      {" CANCELLED AT ", "CANCELLED"}};
  for (auto [Words, State] : Messages)
    if (srunSaid(Words))
      return State.str();
  if (!MayAsk || !isKnown())
    return "";

  // --error takes those messages elsewhere, and a dead node sends none.
  slurm::JobPoller Poller(job());
  for (Deadline Until(RecordTime); !Until.hasPassed();) {
    std::optional<std::optional<slurm::JobStatus>> Answer =
        expectedToOptional(Poller.poll());
    if (!Answer)
      break;
    if (*Answer && !is_contained({"RUNNING", "COMPLETING"}, (*Answer)->State))
      return (*Answer)->State;
    std::vector<pollfd> Watched;
    Deadline Due = Poller.watch(Watched);
    pollUntil(Watched, std::min(Until, Due));
  }
  return "";
}

ProcessEvent SlurmCarrier::close(ProcessEvent Ending, Shutdown How) {
  std::optional<ProcessEvent> Exit = Srun.Process->stop(
      How == Shutdown::Abandoned ? 0s : CloseTime, CancelTime);
  if (Progress != JobStage::Running) {
    Progress = readMessages();
    bool WasWaiting = Progress == JobStage::Queued ||
                      (Progress == JobStage::Submitting && !Reason.empty());
    if (How == Shutdown::Cut || (How == Shutdown::Abandoned && WasWaiting))
      return explainNoStart(Exit, How);
  }

  // Slurm ends a job with these signals, and doesn't tell the job why.
  bool MayBeSlurms =
      How == Shutdown::Cut || (Ending.What == ProcessEvent::Signaled &&
                               is_contained({SIGTERM, SIGKILL}, Ending.Value));
  std::string State = Exit ? findEndingState(MayBeSlurms) : "";
  StringRef Cause = slurm::causeOf(State);
  if (State == "TIMEOUT")
    Ending.What = ProcessEvent::TimedOut;
  if (State == "TIMEOUT" ||
      (!Cause.empty() &&
       (MayBeSlurms || Ending.What == ProcessEvent::Signaled)))
    Ending.Text = name() + " " + Cause.str();
  else if (How != Shutdown::Reported && !Ending.Text.empty())
    Ending.Text += quoteSrun();
  return Ending;
}

CarrierOrError carryOverSlurm(const LaunchOptions &Options,
                              const std::string &Executor) {
  Expected<slurm::SrunCommand> Command =
      slurm::SrunCommand::create(*Options.Slurm);
  if (!Command)
    return Command.takeError();
  Expected<RelayCommand> Srun =
      RelayCommand::start(std::move(Command->Request), Executor);
  if (!Srun)
    return Srun.takeError();
  return std::make_unique<SlurmCarrier>(Executor, Command->Clusters,
                                        std::move(*Srun));
}

} // namespace outboard
