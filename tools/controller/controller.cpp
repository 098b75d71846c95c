//===- controller.cpp - Runs object files in an executor ------------------===//

#include "CommandLine.h"
#include "Program/Report.h"
#include "Program/SignalForwarder.h"
#include "Support/SPS.h"
#include "System/Signals.h"

#include "llvm/Config/llvm-config.h"

#include <poll.h>
#include <unistd.h>

using namespace llvm;
using namespace outboard;

/// In one write, so that it doesn't mix with the program's output; and not
/// through errs(), which makes a closed standard error fatal.
static void say(const Twine &Message) {
  std::string Line = ("controller: " + Message + "\n").str();
  for (ArrayRef<char> Left = asBytes(Line); !Left.empty();) {
    ssize_t Written = writeWithoutSigpipe(STDERR_FILENO, Left);
    if (Written <= 0)
      return;
    Left = Left.drop_front(Written);
  }
}

/// A failed link may give many errors. Their further lines start with ">>>".
static void sayErrors(StringRef Message, OutcomeKind Kind) {
  while (!Message.empty()) {
    size_t End =
        Kind == OutcomeKind::LinkError ? Message.find('\n') : StringRef::npos;
    while (Message.substr(End).starts_with("\n>>>"))
      End = Message.find('\n', End + 1);
    say(("error: " + Message.take_front(End)).str());
    Message = Message.substr(End).substr(1);
  }
}

/// A message may wait for its reader, as the program's own would, but not after
/// a timeout, and not deaf to the signals that were being passed on.
static bool isStderrStalled(OutcomeKind Kind) {
  pollfd Stderr{STDERR_FILENO, POLLOUT, 0};
  if (::poll(&Stderr, 1, /*timeout=*/1000) != 0)
    return false;
  sigset_t Stops = signalSet({SIGHUP, SIGINT, SIGQUIT, SIGTERM});
  ::pthread_sigmask(SIG_UNBLOCK, &Stops, nullptr);
  return Kind == OutcomeKind::TimedOut;
}

/// Gives the exit status.
static int conclude(const RunResult &Result, std::optional<ReportFile> &Report,
                    bool WantsRaise) {
  // The report comes first, since nobody may be reading standard error.
  Error Unwritten = Report ? Report->write(Result) : Error::success();
  std::optional<std::string> Message = Result.message();
  if (Message && !isStderrStalled(Result.Ending.Kind))
    sayErrors(*Message, Result.Ending.Kind);
  if (Unwritten) {
    say("error: " + toString(std::move(Unwritten)));
    return 125;
  }
  if (std::optional<int> Signal = Result.Ending.Signal;
      (WantsRaise || Signal == SIGINT) && Signal &&
      Result.exitStatus() == 128 + *Signal)
    dieBySignal(*Signal);
  return Result.exitStatus();
}

int main(int Count, const char **Arguments) {
  CommandLine Line;
  Error Problem = Line.parse(ArrayRef(Arguments + 1, Arguments + Count));
  if (!Problem && (Line.WantsHelp || Line.WantsVersion)) {
    if (Line.WantsHelp)
      Line.printHelp(outs());
    else
      outs() << "Outboard controller " OUTBOARD_VERSION
                " (LLVM " LLVM_VERSION_STRING ")\n";
    return 0;
  }

  std::optional<ReportFile> Report;
  if (!Line.ReportPath.empty())
    Problem = joinErrors(std::move(Problem),
                         ReportFile::create(Line.ReportPath).moveInto(Report));
  Line.Run.Tell = [](StringRef Message) { say(Message); };
  Line.Run.Abandon = [&](const RunResult &Result) {
    ::_exit(conclude(Result, Report, Line.WantsRaise));
  };
  if (Line.WantsTrace)
    Line.Run.Launch.Trace = [](StringRef Frame) { say("trace: " + Frame); };

  RunResult Result =
      Problem ? RunResult::failure(OutcomeKind::LaunchError, std::move(Problem))
              : runProgram(Line.Run);
  return conclude(Result, Report, Line.WantsRaise);
}
