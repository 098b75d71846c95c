//===- CommandCarrier.cpp - Reaching a relay through ssh or its like ------===//

#include "Remote/Carriers/Carriers.h"
#include "Support/Error.h"

#include "llvm/ADT/StringExtras.h"

#include <fcntl.h>
#include <unistd.h>

using namespace llvm;
using namespace outboard::relay;

namespace outboard {

/// How long a command whose streams have closed gets to exit, and then to obey
/// SIGTERM.
static constexpr Duration ExitTime = 400ms;
/// The statuses with which a shell says that it could not run a program.
static constexpr int NotExecutable = 126, NotFound = 127;

Expected<RelayCommand> RelayCommand::start(SpawnRequest Request,
                                           const std::string &Executor) {
  Expected<Pipe> Down = Pipe::create();
  if (!Down)
    return Down.takeError();
  Expected<Pipe> Up = Pipe::create();
  if (!Up)
    return Up.takeError();
  append_values(Request.Arguments, Executor, "--stdio");
  Request.Streams = {Down->Read.get(), Up->Write.get(), -1};
  Expected<std::unique_ptr<Helper>> Process = Helper::start(std::move(Request));
  if (!Process)
    return Process.takeError();
  return RelayCommand{
      std::move(*Process),
      std::make_unique<PlainWire>(PolledFile(std::move(Up->Read)),
                                  PolledFile(std::move(Down->Write)))};
}

namespace {
/// Puts another process group in the terminal's foreground for a while, as a
/// shell would, so that ssh can ask for a password.
class TerminalLoan {
public:
  /// Gives nothing unless the terminal is this process's to lend.
  static std::unique_ptr<TerminalLoan> grant(pid_t Group) {
    Descriptor Terminal(::open("/dev/tty", O_RDWR | O_CLOEXEC));
    if (::tcgetpgrp(Terminal.get()) != ::getpgrp() ||
        ::tcsetpgrp(Terminal.get(), Group) != 0)
      return nullptr;
    return std::make_unique<TerminalLoan>(std::move(Terminal));
  }

  explicit TerminalLoan(Descriptor Terminal) : Terminal(std::move(Terminal)) {}
  /// Allowed from the background, because the thread blocks SIGTTOU.
  ~TerminalLoan() { ::tcsetpgrp(Terminal.get(), ::getpgrp()); }

private:
  Descriptor Terminal;
};

class CommandCarrier final : public Carrier {
public:
  CommandCarrier(const LaunchOptions &Options, std::string Executor,
                 RelayCommand Command)
      : Name("'" + join(Options.Via, " ") + "'"), Executor(std::move(Executor)),
        MayLendTerminal(Options.Foreground), Command(std::move(Command)) {}

  std::string name() const override { return Name; }
  Expected<std::unique_ptr<Wire>> open(int) override {
    return std::move(Command.Streams);
  }
  Expected<Deadline> serve(std::vector<pollfd> &Watched, EventSink) override;
  void welcomed(const Welcome &, EventSink) override { Loan.reset(); }
  ProcessEvent close(ProcessEvent Ending, Parting How) override;

private:
  ProcessEvent explainEarlyExit(const ProcessEvent &Exit) const;

  const std::string Name, Executor;
  const bool MayLendTerminal;
  RelayCommand Command;
  std::unique_ptr<TerminalLoan> Loan;
};
} // namespace

Expected<Deadline> CommandCarrier::serve(std::vector<pollfd> &Watched,
                                         EventSink) {
  Helper &Process = *Command.Process;
  Process.collect();
  if (Process.takeTerminalRequest()) {
    if (MayLendTerminal && !Loan)
      Loan = TerminalLoan::grant(Process.process().pid());
    if (!Loan)
      return makeError(Name +
                       " wants to ask something at the terminal, and can't "
                       "from the background; let it log in without a prompt");
    Process.process().signalGroup(SIGCONT);
  }
  Process.watch(Watched);
  return Deadline::never();
}

ProcessEvent CommandCarrier::explainEarlyExit(const ProcessEvent &Exit) const {
  int Status = Exit.What == ProcessEvent::Exited ? Exit.Value : 0;
  if (Status == NotFound)
    return {ProcessEvent::FailedToStart, ENOENT,
            "the executor '" + Executor + "' was not found by " + Name +
                "; give its path over there with --exec"};
  if (Status == NotExecutable)
    return {ProcessEvent::FailedToStart, EACCES,
            "the executor '" + Executor + "' could not be run by " + Name};
  return {ProcessEvent::FailedToStart, 0,
          Name + " " + describeEnding(Exit) + " before an executor answered"};
}

ProcessEvent CommandCarrier::close(ProcessEvent Ending, Parting How) {
  std::optional<ProcessEvent> Exit = Command.Process->stop(
      How == Parting::Abandoned ? 0s : ExitTime, ExitTime);
  Loan.reset();
  if (How == Parting::Reported)
    return Ending;
  if (How == Parting::Cut && Exit && Ending.What == ProcessEvent::FailedToStart)
    Ending = explainEarlyExit(*Exit);
  else if (How == Parting::Cut && Exit)
    Ending.Text += ", and the command " + describeEnding(*Exit);
  if (!Ending.Text.empty())
    Ending.Text += Command.Process->quote();
  return Ending;
}

CarrierOrError carryOverCommand(const LaunchOptions &Options,
                                const std::string &Executor) {
  // SIGTERM, so that a command which holds something can give it back.
  Expected<RelayCommand> Command = RelayCommand::start(
      {.Arguments = Options.Via, .DeathSignal = SIGTERM}, Executor);
  if (!Command)
    return Command.takeError();
  return std::make_unique<CommandCarrier>(Options, Executor,
                                          std::move(*Command));
}

} // namespace outboard
