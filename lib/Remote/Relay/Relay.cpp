//===- Relay.cpp - An executor's supervisor on a far machine --------------===//

#include "Remote/Relay/Relay.h"
#include "Process/LocalSupervisor.h"
#include "Process/Spawn.h"
#include "Remote/Relay/ProgramStreams.h"
#include "Remote/Relay/StreamPump.h"
#include "Support/Error.h"
#include "Support/Units.h"
#include "System/MessageQueue.h"
#include "System/Signals.h"
#include "System/Thread.h"

#include <set>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

using namespace llvm;

namespace outboard::relay {

/// Between SIGTERM and SIGKILL, when the relay itself ends the executor.
static constexpr Duration KillAfter = 1s;
/// How long a relay that has been told to stop tries to deliver the ending.
static constexpr Duration StopTime = KillAfter + 1s;

Expected<Descriptor> takeSignals(const sigset_t &Signals) {
  ::pthread_sigmask(SIG_BLOCK, &Signals, nullptr);
  return openSignalFD(Signals);
}

int nextSignal(const Descriptor &Signals) {
  signalfd_siginfo Info;
  return ::read(Signals.get(), &Info, sizeof(Info)) > 0 ? Info.ssi_signo : 0;
}

static ProcessEvent failureToStart(Error Cause) {
  ProcessEvent Event{ProcessEvent::FailedToStart};
  handleAllErrors(std::move(Cause), [&](const ErrorInfoBase &Info) {
    if (Info.isA<ExecFailed>())
      Event.Value = Info.convertToErrorCode().value();
    Event.Text = Info.message();
  });
  return Event;
}

namespace {
class Relay {
public:
  Relay(const RelayOptions &Options, Descriptor StopSignals, EventFD HasEvents)
      : Options(Options), StopSignals(std::move(StopSignals)),
        Events(std::move(HasEvents)) {}

  ProcessEvent run(std::unique_ptr<ByteStream> Controller);

private:
  void handle(const Message &Received);
  Error start(const StartRequest &Request);
  Error startExecutor(const StartRequest &Request);
  llvm::Error fork(const ProcessCommand &Command);
  void answerFlushes();
  void checkLimits();
  void endExecutor(std::optional<ProcessEvent> Reason);
  void report(ProcessEvent Event);
  void finish(ProcessEvent Event);
  bool isDone();

  const RelayOptions &Options;
  Descriptor StopSignals;
  StreamPump Pump{Side::Relay};
  MessageQueue<ProcessEvent> Events;
  std::unique_ptr<Supervisor> Executor;
  /// Moves the supervisor's events to Events, up to the last.
  Thread EventThread;

  /// What to report in place of a wait status that the relay brought about.
  std::optional<ProcessEvent> ForcedEnding;
  std::optional<ProcessEvent> Ending;
  Deadline TimeoutAt, LeaveAt;
  /// Members that have ended, and whose streams have yet to.
  std::set<MemberID> Draining;
  /// The Flush commands that have yet to be answered.
  std::map<int32_t, StreamPump::Mark> Flushes;
};
} // namespace

Error Relay::startExecutor(const StartRequest &Request) {
  Expected<std::array<StreamEnds, 3>> Streams = createStreams(Request.Streams);
  if (!Streams)
    return Streams.takeError();
  Expected<PipePair> Pipes = PipePair::create(Pipe::createWide);
  if (!Pipes)
    return Pipes.takeError();

  auto &[In, Out, Err] = *Streams;
  LaunchOptions Launch;
  static_cast<ProcessOptions &>(Launch) = Request.Process;
  Launch.ExecutorPath = Options.ExecutorPath;
  if (!Launch.Sandbox)
    Launch.Sandbox = Options.Imposed.Policy;
  // They are read before the executor is confined.
  if (Options.Imposed.Policy && !Launch.ExecutorArgs.empty())
    return makeError("the server's policy allows the executor no arguments");
  Launch.StdinFD = In.Program.get();
  Launch.StdoutFD = Out.Program.get();
  Launch.StderrFD = (Err.Program ? Err : Out).Program.get();
  if (Error Failure =
          startLocalExecutor(Launch, Pipes->Far.In.get(), Pipes->Far.Out.get(),
                             {}, Options.Imposed)
              .moveInto(Executor))
    return Failure;

  Pump.attach(ToExecutor, PolledFile(std::move(Pipes->Near.Out)));
  Pump.attach(FromExecutor, PolledFile(std::move(Pipes->Near.In)));
  Pump.attach(Stdin, PolledFile(std::move(In.Relay)));
  Pump.attach(Stdout, PolledFile(std::move(Out.Relay)));
  Pump.attach(Stderr, PolledFile(std::move(Err.Relay)));

  auto Watch = [this] {
    for (bool IsLast = false; !IsLast;)
      if (std::optional<ProcessEvent> Event =
              Executor->next(Deadline::never())) {
        IsLast = Event->isLast() && !Event->Member;
        Events.post(std::move(*Event));
      }
  };
  return Thread::start("outboard-watch", Watch).moveInto(EventThread);
}

Error Relay::start(const StartRequest &Request) {
  Pump.startHeartbeats(Request.HeartbeatTimeout);
  if (!Options.Refusal.empty())
    return makeError(Options.Refusal);

  Welcome Reply{false, Options.Job.ID, Options.Job.Node};
  if (Request.Compress != Compression::None) {
    Error Err = Pump.mux().acceptCompression();
    if (Err && Request.Compress == Compression::Zstd)
      return Err;
    Reply.Compresses = !errorToBool(std::move(Err));
  }
  Pump.mux().compress(Reply.Compresses ? Request.Compress : Compression::None);
  Pump.mux().post(Reply);
  if (Options.SessionTimeout)
    TimeoutAt = *Options.SessionTimeout;
  return startExecutor(Request);
}

Error Relay::fork(const ProcessCommand &Command) {
  MemberFiles Files;
  Error Failure = Error::success();
  for (auto [Kind, File] : MemberStreams) {
    if (!(Command.Files >> File & 1))
      continue;
    // One with no file ends at once, as the controller needs each to.
    Pipe Ends;
    if (!Failure && !Ending)
      Failure = Pipe::create().moveInto(Ends);
    if (Kind == ToExecutor)
      std::swap(Ends.Read, Ends.Write);
    Files[File] = std::move(Ends.Write);
    Pump.attach({Kind, Command.Member}, PolledFile(std::move(Ends.Read)));
  }
  if (!Failure && !Ending)
    Executor->fork(Command, std::move(Files));
  return Failure;
}

void Relay::handle(const Message &Received) {
  const auto *Command = std::get_if<ProcessCommand>(&Received);
  if (Command && Command->What == ProcessCommand::Fork) {
    if (Error Err = fork(*Command)) {
      ProcessEvent Failure = failureToStart(std::move(Err));
      Failure.Member = Command->Member;
      report(std::move(Failure));
    }
    return;
  }
  if (Ending || (Command && Command->What == ProcessCommand::Share))
    return;
  if (Command && Command->What == ProcessCommand::Flush)
    Flushes[int32_t(Command->Value)] = Pump.markOutput(Command->Member);
  else if (Command)
    Executor->send(*Command);
  else if (Error Err = start(std::get<StartRequest>(Received)))
    finish(failureToStart(std::move(Err)));
}

void Relay::answerFlushes() {
  std::erase_if(Flushes, [&](const auto &Entry) {
    bool IsSent = !Ending && Pump.hasPassed(Entry.second);
    if (IsSent)
      Pump.mux().post(ProcessEvent{ProcessEvent::Flushed, Entry.first});
    return IsSent;
  });
}

/// Ends the executor and its descendants. With no \p Reason, the controller is
/// told the wait status.
void Relay::endExecutor(std::optional<ProcessEvent> Reason) {
  if (Ending)
    return;
  if (!Executor)
    return finish(failureToStart(makeError("the relay was told to stop")));
  if (!ForcedEnding)
    ForcedEnding = std::move(Reason);
  Executor->send({ProcessCommand::Terminate, uint64_t(KillAfter.count())});
}

void Relay::checkLimits() {
  if (TimeoutAt.hasPassed()) {
    TimeoutAt = Deadline::never();
    endExecutor(ProcessEvent{ProcessEvent::TimedOut, 0,
                             "the session timed out after " +
                                 formatDuration(*Options.SessionTimeout) +
                                 ", which is the server's --session-timeout"});
  }
  if (!nextSignal(StopSignals))
    return;
  LeaveAt = std::min(LeaveAt, Deadline(StopTime));
  if (Options.IsInServer)
    endExecutor(
        ProcessEvent{ProcessEvent::Lost, 0,
                     "the server has stopped, and disconnected this session"});
  else
    endExecutor(std::nullopt);
}

void Relay::report(ProcessEvent Event) {
  if (Event.isLast() && Event.Member) {
    Pump.finishSources(Event.Member);
    Draining.insert(Event.Member);
  }
  if (!Event.isLast() || Event.Member)
    return Pump.mux().post(Event);
  if (ForcedEnding) {
    Event.What = ForcedEnding->What;
    Event.Value = 0;
    Event.Text = ForcedEnding->Text;
  }
  finish(std::move(Event));
}

void Relay::finish(ProcessEvent Event) {
  EventThread.join();
  Executor.reset();
  if (Options.OnEnd)
    Options.OnEnd(Event);
  // The event goes ahead of the output that is left, which may have to wait for
  // a slow reader. The controller holds it back until every stream has ended.
  Pump.mux().post(Event);
  Pump.finishSources();
  Ending = std::move(Event);
}

bool Relay::isDone() {
  // Where leaving could lose the last bytes, the controller closes first.
  // Closing a TCP connection with a heartbeat unread resets it, and a scheduler
  // drops what it has yet to pass on when a signal ends its task.
  bool MayLeaveFirst = !Options.IsInServer && !Options.Job;
  return Pump.failure() || LeaveAt.hasPassed() ||
         (Ending && MayLeaveFirst && Pump.hasSentAll());
}

ProcessEvent Relay::run(std::unique_ptr<ByteStream> Controller) {
  Pump.connect(std::move(Controller));
  Pump.startHeartbeats(DefaultHeartbeatTimeout);
  for (;;) {
    while (std::optional<Message> Received = Pump.mux().takeMessage())
      handle(*Received);
    checkLimits();
    for (ProcessEvent &Event : Events.takeAll())
      report(std::move(Event));
    Pump.flush();
    answerFlushes();
    std::erase_if(Draining, [&](MemberID Member) {
      bool IsDrained = Pump.hasPassedOn(Member);
      if (IsDrained)
        Pump.close(Member);
      return IsDrained;
    });
    if (isDone())
      break;
    Pump.wait({{Events.fd(), POLLIN, 0}, {StopSignals.get(), POLLIN, 0}},
              std::min(TimeoutAt, LeaveAt));
  }

  if (!Ending) {
    if (Executor)
      Executor->send({ProcessCommand::Kill});
    // In case the controller is only late, or only wrong.
    finish({ProcessEvent::Lost, 0,
            Pump.failure()
                ? "the relay gave up on its connection to the controller: " +
                      Pump.failure()->Why
                : "the relay was told to stop"});
    Pump.flush();
  }
  return *Ending;
}

/// Gives the signals that ask a relay to stop, and blocks the others.
static Expected<Descriptor> takeChargeOfSignals(bool IsInJob) {
  sigset_t All = allSignals();
  ::pthread_sigmask(SIG_BLOCK, &All, nullptr);
  // A scheduler sends a job's signals to all its processes, and means the
  // program.
  sigset_t Stops = signalSet({SIGTERM});
  for (int Signal = 1; Signal < NSIG; ++Signal) {
    struct sigaction Inherited = {};
    ::sigaction(Signal, nullptr, &Inherited);
    // The program would inherit it, and then ignore the controller's signals
    // because of how a server happened to be started.
    if (Inherited.sa_handler == SIG_IGN)
      ::signal(Signal, SIG_DFL);
    else if ((Signal == SIGHUP || Signal == SIGINT) && !IsInJob)
      sigaddset(&Stops, Signal);
  }
  return takeSignals(Stops);
}

ProcessEvent runRelay(std::unique_ptr<ByteStream> Controller,
                      const RelayOptions &Options) {
  Expected<Descriptor> StopSignals = takeChargeOfSignals(bool(Options.Job));
  if (!StopSignals)
    return failureToStart(StopSignals.takeError());
  Expected<EventFD> HasEvents = EventFD::create();
  if (!HasEvents)
    return failureToStart(HasEvents.takeError());
  return Relay(Options, std::move(*StopSignals), std::move(*HasEvents))
      .run(std::move(Controller));
}

[[noreturn]] static void dieOf(int Signal) {
  ::prctl(PR_SET_DUMPABLE, 0);
  ::signal(Signal, SIG_DFL);
  sigset_t Only = signalSet({Signal});
  ::pthread_sigmask(SIG_UNBLOCK, &Only, nullptr);
  ::raise(Signal);
  ::_exit(128 + Signal);
}

Error relayStandardStreams(const RelayOptions &Options) {
  if (::isatty(STDIN_FILENO))
    return makeError("--stdio speaks to a controller, and a terminal would "
                     "garble that; with ssh, leave out -t");
  Expected<PolledFile> In =
      PolledFile::borrow(STDIN_FILENO, PolledFile::Reading);
  if (!In)
    return In.takeError();
  Expected<PolledFile> Out =
      PolledFile::borrow(STDOUT_FILENO, PolledFile::Writing);
  if (!Out)
    return Out.takeError();
  if (!*In || !*Out)
    return makeError("--stdio needs standard input and output to be open");

  ProcessEvent Ending = runRelay(
      std::make_unique<PlainStream>(std::move(*In), std::move(*Out)), Options);
  if (Ending.What == ProcessEvent::Exited)
    ::_exit(Ending.Value);
  if (Ending.What == ProcessEvent::Signaled)
    dieOf(Ending.Value);
  return makeError(Ending.Text);
}

} // namespace outboard::relay
