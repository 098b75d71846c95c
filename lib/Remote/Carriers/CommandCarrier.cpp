//===- CommandCarrier.cpp - Reaching a relay through ssh or its like ------===//

#include "Remote/Carriers/Carriers.h"
#include "Remote/Carriers/Deployment.h"
#include "Support/Error.h"

#include "llvm/ADT/StringExtras.h"

#include <fcntl.h>
#include <unistd.h>

using namespace llvm;
using namespace outboard::relay;

namespace outboard {

/// How long a command whose streams have closed gets to exit, and then to
/// handle SIGTERM.
static constexpr Duration ExitTime = 400ms;
/// The statuses with which a shell says that it could not run a program.
static constexpr int NotExecutable = 126, NotFound = 127;

Expected<RelayCommand> RelayCommand::start(SpawnRequest Request,
                                           const std::string &Executor) {
  append_values(Request.Arguments, Executor, "--stdio");
  return start(std::move(Request));
}

Expected<RelayCommand> RelayCommand::start(SpawnRequest Request) {
  Expected<PipePair> Pipes = PipePair::create();
  if (!Pipes)
    return Pipes.takeError();
  Request.Streams = {Pipes->Far.In.get(), Pipes->Far.Out.get(), -1};
  Expected<std::unique_ptr<HelperProcess>> Process =
      HelperProcess::start(std::move(Request));
  if (!Process)
    return Process.takeError();
  return RelayCommand{
      std::move(*Process),
      std::make_unique<PlainStream>(PolledFile(std::move(Pipes->Near.In)),
                                    PolledFile(std::move(Pipes->Near.Out)))};
}

namespace {
/// Puts another process group in the terminal's foreground for a while, as a
/// shell would, so that ssh can ask for a password.
class ForegroundGrant {
public:
  /// Gives nothing unless the terminal is this process's to lend.
  static std::unique_ptr<ForegroundGrant> grant(pid_t Group) {
    Descriptor Terminal(::open("/dev/tty", O_RDWR | O_CLOEXEC));
    if (::tcgetpgrp(Terminal.get()) != ::getpgrp() ||
        ::tcsetpgrp(Terminal.get(), Group) != 0)
      return nullptr;
    return std::make_unique<ForegroundGrant>(std::move(Terminal));
  }

  explicit ForegroundGrant(Descriptor Terminal)
      : Terminal(std::move(Terminal)) {}
  /// Allowed from the background, because the thread blocks SIGTTOU.
  ~ForegroundGrant() { ::tcsetpgrp(Terminal.get(), ::getpgrp()); }

private:
  Descriptor Terminal;
};

class CommandCarrier final : public Carrier {
public:
  CommandCarrier(const LaunchOptions &Options, std::string Executor,
                 RelayCommand Command)
      : Name("'" + join(Options.Via, " ") + "'"), Executor(std::move(Executor)),
        MayGrantTerminal(Options.Foreground), Deploys(Options.Deploy),
        Command(std::move(Command)) {}

  std::string name() const override { return Name; }
  Expected<std::unique_ptr<ByteStream>> open(int CancelFD) override;
  Expected<Deadline> serve(std::vector<pollfd> &Watched, EventSink) override;
  void welcomed(const Welcome &, EventSink) override { Grant.reset(); }
  ProcessEvent close(ProcessEvent Ending, Shutdown How) override;

private:
  ProcessEvent explainEarlyExit(const ProcessEvent &Exit) const;

  const std::string Name, Executor;
  const bool MayGrantTerminal, Deploys;
  RelayCommand Command;
  std::unique_ptr<ForegroundGrant> Grant;
};
} // namespace

Expected<std::unique_ptr<ByteStream>> CommandCarrier::open(int CancelFD) {
  if (!Deploys)
    return std::move(Command.Streams);
  auto Await = [&](pollfd Wanted) -> Error {
    std::vector<pollfd> Watched = {{CancelFD, POLLIN, 0}, Wanted};
    if (Error Err = serve(Watched, nullptr).takeError())
      return Err;
    pollUntil(Watched, Deadline::never());
    return Watched.front().revents ? makeError("it had not finished")
                                   : Error::success();
  };
  Error Err = deployExecutor(*Command.Streams, Executor, Await);
  if (!Err)
    return std::move(Command.Streams);
  // At the end of its input, the script clears up and leaves.
  Command.Streams.reset();
  Command.Process->stop(ExitTime, ExitTime);
  Grant.reset();
  return makeError("cannot deploy the executor through " + Name + ": " +
                   toString(std::move(Err)) + Command.Process->quote());
}

Expected<Deadline> CommandCarrier::serve(std::vector<pollfd> &Watched,
                                         EventSink) {
  HelperProcess &Process = *Command.Process;
  Process.collect();
  if (Process.takeTerminalRequest()) {
    if (MayGrantTerminal && !Grant)
      Grant = ForegroundGrant::grant(Process.process().pid());
    if (!Grant)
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
  if (Deploys && (Status == NotFound || Status == NotExecutable))
    return {ProcessEvent::FailedToStart, ENOEXEC,
            "the copy of '" + Executor + "' could not be run by " + Name};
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

ProcessEvent CommandCarrier::close(ProcessEvent Ending, Shutdown How) {
  std::optional<ProcessEvent> Exit = Command.Process->stop(
      How == Shutdown::Abandoned ? 0s : ExitTime, ExitTime);
  Grant.reset();
  if (How == Shutdown::Reported)
    return Ending;
  if (How == Shutdown::Cut && Exit &&
      Ending.What == ProcessEvent::FailedToStart)
    Ending = explainEarlyExit(*Exit);
  else if (How == Shutdown::Cut && Exit)
    Ending.Text += ", and the command " + describeEnding(*Exit);
  if (!Ending.Text.empty())
    Ending.Text += Command.Process->quote();
  return Ending;
}

CarrierOrError carryOverCommand(const LaunchOptions &Options,
                                const std::string &Executor) {
  // SIGTERM, so that a command which holds something can give it back.
  SpawnRequest Request{.Arguments = Options.Via, .DeathSignal = SIGTERM};
  if (Options.Deploy)
    Request.Arguments.emplace_back("sh");
  Expected<RelayCommand> Command = Options.Deploy
                                       ? RelayCommand::start(Request)
                                       : RelayCommand::start(Request, Executor);
  if (!Command)
    return Command.takeError();
  return std::make_unique<CommandCarrier>(Options, Executor,
                                          std::move(*Command));
}

} // namespace outboard
