//===- Attach.cpp - A handle on another process's Slurm job ---------------===//

#include "Controller/ProcessMonitor.h"
#include "Remote/Slurm/SlurmJob.h"
#include "Support/Error.h"
#include "Support/Units.h"
#include "System/Time.h"
#include "outboard/Launch.h"

#include "llvm/ADT/StringExtras.h"

#include <future>
#include <sys/wait.h>

using namespace llvm;
using namespace outboard::slurm;

namespace outboard {

/// How long Slurm may go without answering.
static constexpr Duration AnswerTime = 30s;
/// How long dropping the handle waits for an scancel that is under way.
static constexpr Duration ScancelTime = 2s;

/// Gives nothing for a job that isn't over.
static std::optional<ProcessEvent> endingOf(const JobName &Job,
                                            const JobStatus &Status) {
  StringRef State = Status.State, Cause = causeOf(State);
  if (State.empty())
    return ProcessEvent{ProcessEvent::Lost, 0,
                        "Slurm no longer knows job " + utostr(Job.Number)};
  if (Cause.empty() && State != "COMPLETED" && State != "FAILED")
    return std::nullopt;

  std::string How = Job.describe() + " " +
                    (Cause.empty() ? "ended as " + State.str() : Cause.str());
  if (Status.Node.empty())
    return ProcessEvent{ProcessEvent::FailedToSchedule, 0,
                        How + " while it waited in the queue"};
  if (State == "TIMEOUT")
    return ProcessEvent{ProcessEvent::TimedOut, 0, How};
  // Slurm records that with a signal number of its own making.
  if (State == "OUT_OF_MEMORY")
    return ProcessEvent{ProcessEvent::Signaled, SIGKILL, How};
  // The relay ends as its executor did.
  if (WIFSIGNALED(Status.WaitStatus))
    return ProcessEvent{ProcessEvent::Signaled, WTERMSIG(Status.WaitStatus),
                        State == "FAILED" ? "" : How};
  if (State == "COMPLETED" || State == "FAILED")
    return ProcessEvent{ProcessEvent::Exited, WEXITSTATUS(Status.WaitStatus)};
  // Slurm may record a cancellation before it has the status.
  if (State == "CANCELLED")
    return ProcessEvent{ProcessEvent::Signaled, SIGTERM, How};
  return ProcessEvent{ProcessEvent::Lost, 0, How};
}

namespace {
/// Knows only what Slurm does. Destroying it leaves the job alone.
class JobWatcher final : public Supervisor {
public:
  JobWatcher(const JobName &Job, EventFD Interrupts)
      : Job(Job), Poller(Job), Interrupts(std::move(Interrupts)) {}
  ~JobWatcher() override;

  /// Fails unless Slurm knows the job.
  Error takeFirstLook();
  /// Ready once next() has given all that the first look showed.
  std::future<void> caughtUp() { return CaughtUp->get_future(); }
  bool hasSeenEnd() const { return !Events.empty() && Events.back().isLast(); }

  std::optional<ProcessEvent> next(Deadline Until) override;
  void interrupt() override { Interrupts.set(); }
  void send(ProcessCommand Command) override;
  std::string id() const override { return Job.id(); }
  bool isFar() const override { return true; }

private:
  Expected<std::optional<JobStatus>> look(Deadline Until);
  void note(const JobStatus &Status);

  const JobName Job;
  JobPoller Poller;
  EventFD Interrupts;
  JobStatus Last;
  Deadline GiveUpAt;
  std::deque<ProcessEvent> Events;
  std::optional<std::promise<void>> CaughtUp{std::in_place};

  std::mutex Mutex;
  std::vector<std::unique_ptr<HelperProcess>> Cancels;
  std::atomic<bool> ExpectsChange{false};
};
} // namespace

JobWatcher::~JobWatcher() {
  if (CaughtUp)
    CaughtUp->set_value();
  Deadline Until(ScancelTime);
  for (const std::unique_ptr<HelperProcess> &Cancel : Cancels)
    Cancel->wait(Until);
}

Expected<std::optional<JobStatus>> JobWatcher::look(Deadline Until) {
  std::vector<pollfd> Watched = {{Interrupts.fd(), POLLIN, 0}};
  Deadline Due = Poller.watch(Watched);
  pollUntil(Watched, std::min(Until, Due));
  Interrupts.clear();
  if (ExpectsChange.exchange(false))
    Poller.hurry();
  return Poller.poll();
}

Error JobWatcher::takeFirstLook() {
  for (Deadline Until(AnswerTime); !Until.hasPassed();) {
    Expected<std::optional<JobStatus>> Status = look(Until);
    if (!Status)
      return Status.takeError();
    if (!*Status)
      continue;
    if ((*Status)->State.empty())
      return makeError("Slurm knows no job " + Twine(Job.Number) +
                       "; it forgets a job some minutes after its end");
    note(**Status);
    return Error::success();
  }
  return makeError("squeue did not answer within " +
                   formatDuration(AnswerTime));
}

void JobWatcher::note(const JobStatus &Status) {
  auto IsSuspended = [](const JobStatus &S) {
    return S.State == "SUSPENDED" || S.State == "STOPPED";
  };
  std::optional<ProcessEvent> Ending = endingOf(Job, Status);
  if (Status.State == "PENDING" && Status.Reason != Last.Reason)
    Events.push_back({ProcessEvent::Queued, 0, Status.Reason});
  if (!Status.Node.empty() && Last.Node.empty())
    Events.push_back({ProcessEvent::Assigned, 0, Status.Node});
  if (Status.State != Last.State &&
      (Status.State == "RUNNING" || IsSuspended(Status))) {
    Events.push_back({ProcessEvent::Started});
    Events.push_back(
        {IsSuspended(Status) ? ProcessEvent::Stopped : ProcessEvent::Continued,
         SIGSTOP});
  }
  if (Ending)
    Events.push_back(std::move(*Ending));
  if (Status.State != Last.State)
    Poller.hurry();
  Last = Status;
}

std::optional<ProcessEvent> JobWatcher::next(Deadline Until) {
  if (Events.empty() && CaughtUp) {
    CaughtUp->set_value();
    CaughtUp.reset();
  }
  if (Events.empty()) {
    Expected<std::optional<JobStatus>> Status = look(Until);
    if (!Status) {
      // A scheduler that is restarting will be back.
      std::string Why = toString(Status.takeError());
      GiveUpAt = std::min(GiveUpAt, Deadline(AnswerTime));
      if (GiveUpAt.hasPassed())
        return ProcessEvent{ProcessEvent::Lost, 0,
                            "lost track of " + Job.describe() + ": " + Why};
    } else if (*Status) {
      GiveUpAt = Deadline::never();
      note(**Status);
    }
  }
  if (Events.empty())
    return std::nullopt;
  ProcessEvent First = std::move(Events.front());
  Events.pop_front();
  return First;
}

void JobWatcher::send(ProcessCommand Command) {
  SpawnRequest Request = Job.command("scancel");
  Request.Arguments.push_back(utostr(Job.Number));
  // A process may cancel a job and exit at once.
  Request.DeathSignal = 0;
  if (Command.What == ProcessCommand::Signal)
    Request.Arguments.push_back("--signal=" + utostr(Command.Value));
  else if (Command.What == ProcessCommand::Kill)
    Request.Arguments.emplace_back("--signal=KILL");
  else if (Command.What != ProcessCommand::Terminate)
    return;

  // If it fails, the Outcome will say that the ending was never confirmed.
  std::optional<std::unique_ptr<HelperProcess>> Cancel =
      expectedToOptional(HelperProcess::start(std::move(Request)));
  std::lock_guard Lock(Mutex);
  erase_if(Cancels, [](const auto &Earlier) {
    return Earlier->wait(Deadline::immediate());
  });
  if (Cancel)
    Cancels.push_back(std::move(*Cancel));
  ExpectsChange = true;
  interrupt();
}

Expected<ExecutorHandle> attach(StringRef Id) {
  Expected<JobName> Job = JobName::parse(Id);
  if (!Job)
    return Job.takeError();
  Expected<EventFD> Interrupts = EventFD::create();
  if (!Interrupts)
    return Interrupts.takeError();
  auto Watcher = std::make_unique<JobWatcher>(*Job, std::move(*Interrupts));
  if (Error Err = Watcher->takeFirstLook())
    return Err;

  bool IsOver = Watcher->hasSeenEnd();
  std::future<void> CaughtUp = Watcher->caughtUp();
  Expected<ExecutorHandle> Handle = watchOnly(std::move(Watcher));
  if (Handle && IsOver)
    Handle->wait();
  else if (Handle)
    CaughtUp.wait();
  return Handle;
}

} // namespace outboard
