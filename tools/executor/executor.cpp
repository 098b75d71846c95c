//===- executor.cpp - The process that runs JIT'd code --------------------===//

#include "Executor/Glibc/Relaunch.h"
#include "Executor/Server/Standalone.h"
#include "Process/Handoff.h"
#include "Process/Keeper.h"
#include "Process/KeptProcess.h"
#include "Remote/Relay/Relay.h"
#include "Remote/Server/Server.h"
#include "Sandbox/Sandbox.h"
#include "Support/Error.h"
#include "Support/SandboxArguments.h"
#include "Support/Units.h"
#include "System/Socket.h"

#include "llvm/Config/llvm-config.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/raw_ostream.h"

#include <fcntl.h>

using namespace llvm;
using namespace outboard;

static constexpr char Usage[] =
    "usage: executor filedescs=IN,OUT   started by a controller, llvm-jitlink "
    "or clang-repl\n"
    "       executor IN OUT             started by lli\n"
    "       executor listen=HOST:PORT   one plain session, on loopback only\n"
    "       executor --stdio            started by controller --via or "
    "--slurm\n"
    "       executor --listen=HOST:PORT a server, for controller --connect\n"
    "\n"
    "Runs JIT-linked code for a controller in another process.\n\n";

#define VERSION_TEXT                                                           \
  "Outboard executor " OUTBOARD_VERSION " (LLVM " LLVM_VERSION_STRING ")"

// findExecutor() knows this program by what --version prints. As a note, that
// comes at the start of the file. A sanitizer would pad a variable, and so
// break the chain of notes.
asm(R"(
  .pushsection .note.outboard, "a", %note
  .balign 4
  .long 2f - 1f, 4f - 3f, 1
1: .asciz "Outboard"
2: .balign 4
3: .asciz ")" VERSION_TEXT R"("
4: .balign 4
  .popsection
)");

static Expected<Descriptor> takeDescriptor(StringRef Number) {
  int FD = -1;
  if (Number.getAsInteger(10, FD) || FD < 0)
    return makeError("'" + Number +
                     "' is not a descriptor's number; see --help");
  if (::fcntl(FD, F_SETFD, FD > 2 ? FD_CLOEXEC : 0) != 0)
    return systemError("cannot use descriptor " + Number);
  return FD > 2 ? Descriptor(FD) : Descriptor::duplicate(FD);
}

static Error openChannel(ArrayRef<StringRef> Operands,
                         StandaloneOptions &Standalone) {
  StringRef In, Out, First = Operands.empty() ? "" : Operands[0];
  if (Operands.size() == 1 && First.consume_front("listen="))
    return acceptOneLoopbackConnection(First).moveInto(Standalone.In);
  if (Operands.size() == 1 && First.consume_front("filedescs="))
    std::tie(In, Out) = First.split(',');
  else if (Operands.size() == 2 && !First.contains('='))
    std::tie(In, Out) = std::pair(First, Operands[1]);
  else if (Operands.empty())
    return makeError("no controller to serve; see --help");
  else
    return makeError("unexpected argument '" + Operands.back() +
                     "'; see --help");

  if (Error Err = takeDescriptor(In).moveInto(Standalone.In))
    return Err;
  return In == Out ? Error::success()
                   : takeDescriptor(Out).moveInto(Standalone.Out);
}

static Expected<unsigned> parseCount(StringRef Text) {
  unsigned Count = 0;
  if (Text.getAsInteger(10, Count) || Count == 0)
    return makeError("'" + Text + "' is not a whole number above zero");
  return Count;
}

static Expected<std::string> parsePath(StringRef Text) {
  if (Text.empty())
    return makeError("the file's name is empty");
  return Text.str();
}

namespace {
/// The options that make this process a relay, or a server of relays.
struct FarOptions {
  bool Stdio = false;
  std::optional<Endpoint> Listen;
  relay::ServerOptions Server;
};
} // namespace

static Error checkUsage(const FarOptions &Far, ArrayRef<StringRef> Operands) {
  if (Far.Stdio && Far.Listen)
    return makeError("only one of --stdio and --listen can be used");
  if (!Far.Listen && (!Far.Server.KeyFile.empty() || Far.Server.MaxSessions ||
                      Far.Server.SessionTimeout))
    return makeError(
        "--key-file, --max-sessions and --session-timeout need --listen");
  if (!Far.Listen && Far.Server.Sandbox)
    return makeError(
        "a sandbox's options need --listen, or are the controller's");
  if ((Far.Stdio || Far.Listen) && !Operands.empty())
    return makeError("unexpected argument '" + Operands.front() +
                     "'; see --help");
  return Error::success();
}

static relay::EnclosingJob enclosingSlurmJob() {
  return {sys::Process::GetEnv("SLURM_JOB_ID").value_or(""),
          sys::Process::GetEnv("SLURMD_NODENAME").value_or("")};
}

static Error serveFromAfar(FarOptions Far) {
  std::string Self = sys::fs::getMainExecutable("", nullptr);
  if (Self.empty())
    return makeError("cannot find this program's own file; is /proc mounted?");
  if (Far.Stdio)
    return relay::relayStandardStreams(
        {.ExecutorPath = Self, .Job = enclosingSlurmJob()});
  Far.Server.Address = *Far.Listen;
  Far.Server.ExecutorPath = Self;
  Far.Server.Job = enclosingSlurmJob();
  Far.Server.Settle = sandbox::settle;
  return relay::runServer(Far.Server);
}

static Error run(ArrayRef<StringRef> Words) {
  StandaloneOptions Standalone;
  bool WantsHelp = false, WantsVersion = false;
  FarOptions Far;
  std::vector<Option> Options = {
      {"--stdio", Option::Flag, "", "be a relay on standard input and output",
       doing([&](StringRef) { Far.Stdio = true; })},
      {"--listen", Option::Valued, "HOST:PORT",
       "be a server; port 0 picks a free one",
       storeIn(Far.Listen, Endpoint::parse)},
      {"--key-file", Option::Valued, "FILE",
       "its key, made if missing ($XDG_CONFIG_HOME/outboard/key)",
       storeIn(Far.Server.KeyFile, parsePath)},
      {"--max-sessions", Option::Valued, "N",
       "refuse a session while N are running",
       storeIn(Far.Server.MaxSessions, parseCount)},
      {"--session-timeout", Option::Valued, "T",
       "end a session after this long",
       storeIn(Far.Server.SessionTimeout,
               [](StringRef Text) { return parseDuration(Text); })},

      {"--help", Option::Flag, "", "print this help",
       doing([&](StringRef) { WantsHelp = true; })},
      {"--version", Option::Flag, "", "print the version",
       doing([&](StringRef) { WantsVersion = true; })},
  };
  std::vector<Option> Policy = sandboxOptions(Far.Server.Sandbox);
  Options.insert(Options.end() - 2, Policy.begin(), Policy.end());
  SmallVector<StringRef> Operands;
  if (Error Err = parseArguments(Options, Words, doing([&](StringRef Word) {
                                   Operands.push_back(Word);
                                 })))
    return Err;
  if (WantsHelp)
    printOptions(Options, outs() << Usage);
  else if (WantsVersion)
    outs() << VERSION_TEXT "\n";
  if (WantsHelp || WantsVersion)
    return Error::success();

  if (Error Err = checkUsage(Far, Operands))
    return Err;
  if (Far.Stdio || Far.Listen)
    return serveFromAfar(std::move(Far));

  Handoff Handed = Handoff::takeFromEnvironment();
  Standalone.Ring = std::move(Handed.Ring);
  if (Error Err = openChannel(Operands, Standalone))
    return Err;
  if (Handed.Lifeline) {
    if (Error Err = mapRecord(std::exchange(Handed.RecordFile, {}))
                        .moveInto(Standalone.Record))
      return Err;
    Standalone.Lifeline = std::move(Handed.Lifeline);
    Standalone.SetApart = sandbox::setApart;
  } else if (Handed.Keeper) {
    Expected<KeptBy> Ties = forkKeeper(std::move(Handed.Keeper));
    if (!Ties)
      return Ties.takeError();
    Standalone.Record = std::move(Ties->Record);
    Standalone.Lifeline = std::move(Ties->Lifeline);
  }
  return serveAndExit(std::move(Standalone));
}

int main(int Count, char **Arguments) {
  Error Err = relaunchToFit(Arguments, /*IsDue=*/sandbox::enterIfAsked());
  if (!Err)
    Err = run(SmallVector<StringRef>(Arguments + 1, Arguments + Count));
  if (Err) {
    errs() << "executor: error: " + toString(std::move(Err)) + "\n";
    return 1;
  }
  return 0;
}
