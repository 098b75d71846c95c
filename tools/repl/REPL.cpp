//===- REPL.cpp - Reading, evaluating and printing ------------------------===//

#include "REPL.h"
#include "CodeInput.h"
#include "Compiler.h"
#include "Continuation.h"
#include "LineReader.h"
#include "Support/Error.h"
#include "System/Time.h"
#include "Clang/Evaluator.h"

#include "llvm/Support/WithColor.h"

#include <csignal>
#include <unistd.h>

using namespace llvm;

namespace outboard {

/// However short --timeout is, a header takes a while.
static constexpr Duration MinCompileTime = 30s;

static constexpr StringRef Commands[] = {"help", "lib", "quit", "undo"};

static void printCommands() {
  outs() << "Type C++. An expression with no semicolon prints its value.\n"
            "%undo      take back the last input and its effects, up to "
         << Evaluator::UndoDepth
         << " times\n"
            "%lib PATH  load a shared library\n"
            "%help      print this\n"
            "%quit      leave, as Ctrl-D does\n";
}

static ColorMode colourOf(int FD) {
  return hasColour(FD) ? ColorMode::Enable : ColorMode::Disable;
}

static void label(HighlightColor Colour, StringRef Text) {
  WithColor(errs(), Colour, colourOf(STDERR_FILENO)) << Text;
}

static void note(const Twine &Text) {
  label(HighlightColor::Remark, "note: ");
  errs() << Text << '\n';
}

static void report(Error Failure) {
  handleAllErrors(std::move(Failure), [](const ErrorInfoBase &Cause) {
    label(HighlightColor::Error, "error: ");
    if (Cause.isA<Halted>())
      errs() << static_cast<const Halted &>(Cause).outcome() << '\n';
    else
      errs() << Cause.message() << '\n';
  });
}

namespace {
class REPL {
public:
  REPL(const EventFD &CtrlC, Compiler &Clang, Evaluator &Runner,
       const CodeInput &Input, std::optional<Duration> Timeout)
      : CtrlC(CtrlC), Clang(Clang), Runner(Runner), Input(Input),
        Timeout(Timeout) {}

  Error run();

private:
  void take(StringRef Line);
  void submit();
  void obey(StringRef Command, StringRef Operand);
  void evaluate(StringRef Code);
  void step(function_ref<void()> Work);
  std::vector<std::string> complete(StringRef Before, StringRef Prefix);

  const EventFD &CtrlC;
  Compiler &Clang;
  Evaluator &Runner;
  const CodeInput &Input;
  const std::optional<Duration> Timeout;

  /// The lines of an input that isn't finished, and the first one's number.
  std::string Pending;
  Continuation Awaited = Continuation::None;
  unsigned FirstLine = 0, LastLine = 0;
  bool WantsToQuit = false;
};
} // namespace

/// Does something that may end the process, and says what that means for the
/// user's threads.
void REPL::step(function_ref<void()> Work) {
  bool HadThreads = Runner.hasThreads();
  uint64_t Restores = Runner.restores();
  CtrlC.clear();
  Work();
  outs().flush();
  if (HadThreads && Runner.restores() != Restores)
    note("the threads that were running are gone. Memory is as it was after "
         "the last input that stands, and what they had locked stays locked");
  else if (!HadThreads && Runner.hasThreads())
    note("threads are running. A crash, an interrupt or %undo would lose them, "
         "and what they have done since the last input");
}

void REPL::evaluate(StringRef Code) {
  Expected<std::optional<CompiledInput>> Compiled = Clang.compile(
      "input_line_" + std::to_string(FirstLine), Code,
      std::bind_front(&Evaluator::findMissing, &Runner),
      Timeout ? std::max(*Timeout, MinCompileTime) : Deadline::never());
  if (!Compiled || !*Compiled)
    return report(Compiled.takeError());

  std::optional<Evaluator::Result> Done;
  Input.offerDuring([&] { Done.emplace(Runner.run(**Compiled)); });
  Done->Kept == Evaluator::Result::Everything ? Clang.keep() : Clang.discard();
  if (Done->Value && !Done->Failure) {
    WithColor(outs(), HighlightColor::Attribute, colourOf(STDOUT_FILENO))
        << *Done->Value;
    outs() << '\n';
  }
  report(std::move(Done->Failure));
  if (Done->Kept == Evaluator::Result::OnlyEffects) {
    Clang.skip();
    note("a variable was left unconstructed, so this input declares nothing");
  }
}

void REPL::obey(StringRef Command, StringRef Operand) {
  if (!is_contained(Commands, Command))
    return report(makeError("there is no command %" + Command + "; see %help"));
  if ((Command == "lib") == Operand.empty())
    return report(makeError(
        "%" + Command +
        (Operand.empty() ? " needs a library's path" : " takes no argument")));
  if (Command == "help")
    return printCommands();
  if (Command == "lib")
    return report(Runner.loadLibrary(Operand.trim('"')));
  if (Command == "quit")
    return void(WantsToQuit = true);
  if (Runner.depth())
    Clang.undo();
  report(Runner.undo());
}

void REPL::submit() {
  std::string Code = std::exchange(Pending, {});
  Awaited = Continuation::None;
  step([&] {
    if (Error Err = Runner.recover()) {
      note("the process ended between two inputs");
      report(std::move(Err));
    }
  });
  step([&] {
    StringRef Text = StringRef(Code).trim();
    if (!Text.consume_front("%"))
      return evaluate(Code);
    StringRef Command = Text.take_until(isSpace);
    obey(Command, Text.drop_front(Command.size()).trim());
  });
}

void REPL::take(StringRef Line) {
  if (Awaited == Continuation::IfBrace && !Line.ltrim().starts_with("{") &&
      !Line.ltrim().starts_with(": "))
    submit();
  ++LastLine;
  if (Pending.empty()) {
    if (isBlank(Line))
      return;
    FirstLine = LastLine;
  }
  Pending += (Pending.empty() ? "" : "\n") + Line.str();
  bool IsCommand = StringRef(Pending).ltrim().starts_with("%");
  Awaited = IsCommand ? Continuation::None : continuationOf(Pending);
  if (Awaited == Continuation::None)
    submit();
}

std::vector<std::string> REPL::complete(StringRef Before, StringRef Prefix) {
  CtrlC.clear();
  if (!Pending.empty() || Before != "%")
    return Clang.complete(Pending + "\n" + Before.str(), Prefix);
  std::vector<std::string> Names;
  for (StringRef Each : Commands)
    if (Each.starts_with(Prefix))
      Names.emplace_back(Each);
  return Names;
}

Error REPL::run() {
  std::unique_ptr<LineReader> Reader =
      LineReader::create(std::bind_front(&REPL::complete, this));
  for (std::string Line; !WantsToQuit;) {
    LineReader::Event Next = Reader->read(Line, !Pending.empty());
    if (Next == LineReader::Event::Line) {
      take(Line);
    } else if (Next == LineReader::Event::Interrupt) {
      Pending.clear();
      Awaited = Continuation::None;
    } else {
      if (!Pending.empty())
        submit();
      WantsToQuit = true;
    }
    if (std::optional<Outcome> Ending = Runner.remote().handle().outcome())
      return makeError("the executor is lost: " + Ending->Message);
  }
  CtrlC.clear();
  report(Runner.recover());
  report(Runner.finish());
  return Error::success();
}

Error runREPL(std::vector<std::string> ClangArguments, LaunchOptions Launch) {
  static std::optional<EventFD> CtrlC;
  if (Error Err = EventFD::create().moveInto(CtrlC))
    return Err;
  // At a terminal it must end the editor's read, and in a script it mustn't.
  struct sigaction Handler = {};
  Handler.sa_handler = [](int) { CtrlC->set(); };
  Handler.sa_flags = ::isatty(STDIN_FILENO) ? 0 : SA_RESTART;

  Expected<Compiler> Clang = Compiler::spawn(CtrlC->fd(), Evaluator::UndoDepth);
  if (!Clang)
    return Clang.takeError();
  Expected<CodeInput> Input = CodeInput::create(
      !Launch.Connect.empty() || !Launch.Via.empty() || Launch.Slurm);
  if (!Input)
    return Input.takeError();
  Launch.StdinFD = Input->fd();
  auto Runner = Evaluator::create(Launch, ClangArguments, CtrlC->fd());
  if (!Runner)
    return Runner.takeError();
  if (hasColour(STDERR_FILENO))
    ClangArguments.insert(ClangArguments.begin(), "-fcolor-diagnostics");
  if (Error Err = Clang->start((*Runner)->jit().getTargetTriple().str(),
                               ClangArguments))
    return Err;

  for (int Signal : {SIGINT, SIGQUIT})
    ::sigaction(Signal, &Handler, nullptr);
  return REPL(*CtrlC, *Clang, **Runner, *Input, Launch.Timeout).run();
}

} // namespace outboard
