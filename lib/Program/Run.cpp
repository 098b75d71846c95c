//===- Run.cpp - One program, from its files to its ending ----------------===//

#include "Program/Run.h"
#include "Launch/Routes.h"
#include "Program/HeadStart.h"
#include "Program/LinkHeap.h"
#include "Program/LinkWatchdog.h"
#include "Program/LinkedProgram.h"
#include "Program/SignalForwarder.h"
#include "Support/Demangle.h"
#include "Support/Error.h"
#include "outboard/Errors.h"

#include "llvm/Support/BuryPointer.h"

#include <fcntl.h>
#include <unistd.h>

using namespace llvm;

namespace outboard {

RunResult RunResult::failure(OutcomeKind Kind, Error Cause) {
  RunResult Result{{.Kind = Kind}};
  // Each may quote a word from a file.
  auto Shorten = [](const ErrorInfoBase &Each) {
    return makeError(abbreviate(Each.message(), 64 << 10));
  };
  if (Cause.isA<SessionEnded>())
    handleAllErrors(std::move(Cause), [&](const SessionEnded &E) {
      Result.Ending = E.outcome();
    });
  else
    Result.Ending.Message = toString(handleErrors(std::move(Cause), Shorten));
  return Result;
}

int RunResult::exitStatus() const {
  if (Ending.Kind == OutcomeKind::TimedOut)
    return 124;
  if (Ending.Kind == OutcomeKind::Violation)
    return 128 + SIGSYS;
  if (Ending.ExecError)
    return Ending.ExecError == std::errc::no_such_file_or_directory ? 127 : 126;
  if (Ending.Kind == OutcomeKind::Signaled &&
      (ProgramStarted || Ending.Requested))
    return 128 + *Ending.Signal;
  if (Ending.Kind == OutcomeKind::Exited && ProgramStarted && Ending.ExitCode)
    return *Ending.ExitCode;
  return 125;
}

std::optional<std::string> RunResult::message() const {
  bool IsExit = Ending.Kind == OutcomeKind::Exited;
  bool IsSignal = Ending.Kind == OutcomeKind::Signaled;
  if ((IsExit && ProgramStarted && Ending.ExitCode) ||
      (IsSignal &&
       (exitStatus() == 128 + SIGINT || exitStatus() == 128 + SIGPIPE)))
    return std::nullopt;

  Outcome Shown = Ending;
  if ((IsExit || IsSignal) && !ProgramStarted)
    Shown.Message += " before the program began";
  std::string Text;
  raw_string_ostream(Text) << Shown;
  return Text;
}

static void announceQueue(const ExecutorHandle &Job,
                          const RunRequest &Request) {
  auto Announce =
      [Job, Tell = Request.Tell,
       Said = std::make_shared<std::atomic<bool>>()](ExecutorState State) {
        if (State == ExecutorState::Pending && !Job.reason().empty() &&
            !Said->exchange(true))
          Tell("waiting in the queue" +
               (Job.id().empty() ? "" : " as " + Job.id()) + " (" +
               Job.reason() + ")");
      };
  Job.subscribe(Announce);
  Announce(Job.state());
}

/// A reader of the program's output must see its end when the program closes
/// it, and a writer to its input must get SIGPIPE. So this process lets go of
/// both.
static void releaseStandardStreams() {
  Descriptor Null(::open("/dev/null", O_RDWR | O_CLOEXEC));
  for (int Stream : {STDIN_FILENO, STDOUT_FILENO})
    ::dup2(Null.get(), Stream);
}

static Expected<std::unique_ptr<LinkedProgram>>
resolve(const RunRequest &Request) {
  LinkWatchdog Watchdog(Request);
  if (Error Err = Watchdog.startClock())
    return Err;
  return LinkedProgram::resolve(Request.Link);
}

/// Fails only if the link does, in a session that is otherwise sound.
static Error linkAndStart(LinkedProgram &Program, Session &TheSession,
                          const RunRequest &Request) {
  LinkWatchdog Watchdog(Request);
  Watchdog.follow(TheSession.handle());
  Error Err =
      Program.start(TheSession, Request.Arguments, [&](const Twine &Warning) {
        Request.Tell(("warning: " + Warning).str());
      });
  if (!Err)
    TheSession.launched().monitor().programStarted();
  else if (!TheSession.launched().channel().isClosed())
    return Err;
  consumeError(std::move(Err));
  return Error::success();
}

RunResult runProgram(const RunRequest &Request) {
  std::optional<LinkHeap> Heap(std::in_place);
  LaunchOptions Launch = Request.Launch;
  Launch.Foreground = true;
  std::unique_ptr<LinkedProgram> Program;
  std::optional<Error> Unlinked;
  HeadStart Early(Launch,
                  [&] { Unlinked = resolve(Request).moveInto(Program); });
  if (*Unlinked)
    return RunResult::failure(OutcomeKind::LinkError, std::move(*Unlinked));

  Program->fit(Launch);
  std::unique_ptr<Session> Started = Early.take(Launch);
  bool WasEarly = Started != nullptr;
  if (!WasEarly)
    if (Error Err = startSession(Launch, Purpose::OneProgram).moveInto(Started))
      return RunResult::failure(OutcomeKind::LaunchError, std::move(Err));
  Session &TheSession = *Started;
  if (Launch.Slurm)
    announceQueue(TheSession.handle(), Request);
  releaseStandardStreams();

  SignalForwarder Signals(TheSession);
  if (Error Err = Signals.start())
    return RunResult::failure(OutcomeKind::LaunchError, std::move(Err));
  // A handshake that fails ends the session, and the ending says why.
  if (WasEarly || !errorToBool(TheSession.handshake())) {
    if (Error Err = linkAndStart(*Program, TheSession, Request)) {
      RunResult Failure =
          RunResult::failure(OutcomeKind::LinkError, std::move(Err));
      consumeError(TheSession.disconnect());
      Failure.Ending.Orderly = TheSession.handle().wait()->Orderly;
      return Failure;
    }
  }

  Heap.reset();
  RunResult Result{*TheSession.handle().wait(),
                   TheSession.launched().monitor().hasProgramStarted()};
  // A quick program's ending is worded before this side knows that it began.
  if (StringRef Rest = Result.Ending.Message;
      Result.ProgramStarted && Rest.consume_front("the executor ") &&
      (Result.Ending.Kind == OutcomeKind::Signaled ||
       Result.Ending.Kind == OutcomeKind::Violation ||
       Result.Ending.Kind == OutcomeKind::Exited))
    Result.Ending.Message = "the program " + Rest.str();
  if (int Signal = Signals.stop(); Signal && !Result.ProgramStarted)
    Result = {{.Kind = OutcomeKind::Signaled,
               .Requested = true,
               .Signal = Signal,
               .Message = "interrupted by " + describeSignal(Signal)}};
  // The process is about to exit, which frees a large link faster.
  BuryPointer(std::move(Program));
  return Result;
}

} // namespace outboard
