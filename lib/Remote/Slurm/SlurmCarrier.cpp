//===- SlurmCarrier.cpp - Running a relay as a Slurm job ------------------===//
///
/// \file
/// srun does the work: it queues the job, waits, and then carries the relay's
/// standard streams. It also ties the job to this process. Should that die,
/// srun gets SIGTERM, on which it withdraws a queued job and ends a running
/// one.
///
/// srun tells how the job is faring only in its messages, so those are read
/// here. Why a job is waiting takes squeue.
///
//===----------------------------------------------------------------------===//

#include "Remote/Slurm/SlurmCarrier.h"
#include "Remote/Slurm/SlurmJob.h"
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

namespace {
class SlurmCarrier final : public Carrier {
public:
  SlurmCarrier(std::string Executor, RelayCommand Srun)
      : Executor(std::move(Executor)), Srun(std::move(Srun)) {}

  std::string name() const override {
    return Job ? "Slurm job " + utostr(Job) : "the Slurm job";
  }
  std::string id() const override { return Job ? slurm::idOf(Job) : ""; }
  Expected<std::unique_ptr<ByteStream>> open(int) override {
    return std::move(Srun.Streams);
  }
  Expected<Deadline> serve(std::vector<pollfd> &Watched,
                           EventSink Report) override;
  void welcomed(const Welcome &Reply, EventSink Report) override;
  ProcessEvent close(ProcessEvent Ending, Shutdown How) override;

private:
  enum class JobStage { Submitting, Queued, Allocated, Running };

  bool srunSaid(StringRef Words) const {
    return Srun.Process->text().contains(Words);
  }
  void readMessages();
  void askSqueue(EventSink Report);
  void reportQueued(StringRef Why, EventSink Report);
  ProcessEvent explainNoStart(const std::optional<ProcessEvent> &Exit,
                              Shutdown How) const;

  const std::string Executor;
  RelayCommand Srun;
  std::atomic<uint64_t> Job{0};
  JobStage Progress = JobStage::Submitting;
  std::optional<slurm::JobPoller> Queue;
  /// The reason last reported, and when to stop waiting for squeue.
  std::string Reason;
  Deadline ReportAt;
};
} // namespace

void SlurmCarrier::reportQueued(StringRef Why, EventSink Report) {
  ReportAt = Deadline::never();
  if (std::exchange(Reason, Why.str()) != Why)
    Report({ProcessEvent::Queued, 0, Reason});
}

void SlurmCarrier::readMessages() {
  for (StringRef Line : split(Srun.Process->text(), '\n')) {
    uint64_t Number = 0;
    if (!Line.consume_front("srun: job ") || Line.consumeInteger(10, Number))
      continue;
    Job = Number;
    if (Progress < JobStage::Queued && Line.starts_with(" queued")) {
      Progress = JobStage::Queued;
      Queue.emplace(Number);
      ReportAt = DetailTime;
    } else if (Progress == JobStage::Queued &&
               Line.starts_with(" has been allocated")) {
      Progress = JobStage::Allocated;
      Queue.emplace(Number);
      ReportAt = DetailTime;
    }
  }
}

/// The connect timeout rests from Queued to Assigned, so each is reported in
/// time even if squeue can't give the reason or the node.
void SlurmCarrier::askSqueue(EventSink Report) {
  slurm::JobStatus Status = expectedToOptional(Queue->poll())
                                .value_or(std::nullopt)
                                .value_or(slurm::JobStatus());
  if (Progress == JobStage::Allocated) {
    if (Status.Node.empty() && !ReportAt.hasPassed())
      return;
    Queue.reset();
    Report({ProcessEvent::Assigned, 0, Status.Node});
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
  if (Progress < JobStage::Allocated)
    readMessages();
  // Slurm holds as many jobs as it may, so this one hasn't even a number.
  if (Progress == JobStage::Submitting && srunSaid("sleeping and retrying"))
    reportQueued("the queue is full", Report);
  if (Queue)
    askSqueue(Report);
  return Queue ? std::min(Queue->watch(Watched), ReportAt) : Deadline::never();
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
  std::string Said = Srun.Process->quote();
  // Slurm makes exec's errno the task's status.
  if (Exit && Exit->What == ProcessEvent::Exited && srunSaid("execve()"))
    return {ProcessEvent::FailedToStart, Exit->Value,
            "cannot run the executor '" + Executor + "' in " + name() +
                "; give its path over there with --exec" + Said};
  if (Progress == JobStage::Allocated || srunSaid(": task 0: "))
    return {ProcessEvent::FailedToStart, 0,
            name() + " ended before an executor answered" + Said};
  if (Progress == JobStage::Queued &&
      (How == Shutdown::Abandoned || srunSaid("revoked") ||
       srunSaid("already completing")))
    return {ProcessEvent::FailedToSchedule, 0,
            name() + " was cancelled while it waited in the queue"};

  // The last error is the conclusion.
  StringRef Why =
      Srun.Process->text().rsplit("error: ").second.split('\n').first;
  Why.consume_front("Unable to allocate resources: ");
  if (Why.empty())
    return {ProcessEvent::FailedToSchedule, 0,
            "srun " + (Exit ? describeEnding(*Exit) : "was stopped") +
                " before the job had a node" + Said};
  return {ProcessEvent::FailedToSchedule, 0,
          "Slurm did not schedule the job: " + Why.str()};
}

ProcessEvent SlurmCarrier::close(ProcessEvent Ending, Shutdown How) {
  std::optional<ProcessEvent> Exit = Srun.Process->stop(
      How == Shutdown::Abandoned ? 0s : CloseTime, CancelTime);
  if (Progress != JobStage::Running) {
    readMessages();
    bool WasWaiting = Progress == JobStage::Queued ||
                      (Progress == JobStage::Submitting && !Reason.empty());
    if (How == Shutdown::Cut || (How == Shutdown::Abandoned && WasWaiting))
      return explainNoStart(Exit, How);
  }

  // Slurm ends a job with signals, and says why only to srun.
  if (Exit && srunSaid("DUE TO TIME LIMIT")) {
    Ending.What = ProcessEvent::TimedOut;
    Ending.Text = name() + " timed out: it reached its time limit";
  } else if (Exit && Ending.What == ProcessEvent::Signaled &&
             srunSaid(" CANCELLED AT ")) {
    Ending.Text = name() + " was cancelled";
  } else if (How != Shutdown::Reported && !Ending.Text.empty()) {
    Ending.Text += Srun.Process->quote();
  }
  return Ending;
}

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

CarrierOrError carryOverSlurm(const LaunchOptions &Options,
                              const std::string &Executor) {
  SpawnRequest Request{.Arguments = {"srun", "--job-name=outboard"},
                       .DeathSignal = SIGTERM};
  for (const std::string &Argument : *Options.Slurm) {
    if (Error Err = checkOption(Argument))
      return Err;
    // Its messages are needed here, and aren't shown anyway.
    if (!isOption(Argument, "--quiet", "-Q"))
      Request.Arguments.push_back(Argument);
  }
  // Last, so that they win. Slurm would otherwise hold output back by lines.
  append_values(Request.Arguments, "--nodes=1", "--ntasks=1", "--unbuffered");
  // Inside an allocation srun would make a step, and cancelling the executor by
  // its job number would cancel the whole allocation.
  for (const char *Name : {"SLURM_JOB_ID", "SLURM_JOBID", "SLURM_LABELIO",
                           "SLURM_STDINMODE", "SLURM_STDOUTMODE"})
    Request.Process.Environment[Name].reset();

  Expected<RelayCommand> Srun =
      RelayCommand::start(std::move(Request), Executor);
  if (!Srun)
    return Srun.takeError();
  return std::make_unique<SlurmCarrier>(Executor, std::move(*Srun));
}

} // namespace outboard
