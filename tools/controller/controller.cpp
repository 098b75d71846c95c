//===- controller.cpp - Runs object files in an executor ------------------===//

#include "CommandLine.h"
#include "Program/Report.h"
#include "Program/SignalForwarder.h"
#include "Support/SPS.h"

#include "llvm/Config/llvm-config.h"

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

/// Gives the exit status.
static int conclude(const RunResult &Result,
                    std::optional<ReportFile> &Report) {
  if (std::optional<std::string> Message = Result.message())
    sayErrors(*Message, Result.Ending.Kind);
  if (Error Err = Report ? Report->write(Result) : Error::success()) {
    say("error: " + toString(std::move(Err)));
    return 125;
  }
  if (Result.Ending.Signal == SIGINT && Result.exitStatus() == 128 + SIGINT)
    dieBySignal(SIGINT);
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
    ::_exit(conclude(Result, Report));
  };
  if (Line.WantsTrace)
    Line.Run.Launch.Trace = [](StringRef Frame) { say("trace: " + Frame); };

  RunResult Result =
      Problem ? RunResult::failure(OutcomeKind::LaunchError, std::move(Problem))
              : runProgram(Line.Run);
  return conclude(Result, Report);
}
