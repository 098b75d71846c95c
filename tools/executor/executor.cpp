//===- executor.cpp - The process that runs JIT'd code --------------------===//

#include "Executor/Standalone.h"
#include "Process/Handoff.h"
#include "Process/Keeper.h"
#include "Support/Arguments.h"
#include "Support/Error.h"
#include "Support/Socket.h"

#include "llvm/Config/llvm-config.h"
#include "llvm/Support/raw_ostream.h"

#include <fcntl.h>

using namespace llvm;
using namespace outboard;

static constexpr char Usage[] =
    "usage: executor filedescs=IN,OUT   started by a controller, llvm-jitlink "
    "or clang-repl\n"
    "       executor IN OUT             started by lli\n"
    "       executor listen=HOST:PORT   one plain session, on loopback only\n"
    "\n"
    "Runs JIT-linked code for a controller in another process.\n\n";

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
                         StandaloneSession &Session) {
  StringRef In, Out, First = Operands.empty() ? "" : Operands[0];
  if (Operands.size() == 1 && First.consume_front("listen="))
    return acceptOneLoopbackConnection(First).moveInto(Session.In);
  if (Operands.size() == 1 && First.consume_front("filedescs="))
    std::tie(In, Out) = First.split(',');
  else if (Operands.size() == 2 && !First.contains('='))
    std::tie(In, Out) = std::pair(First, Operands[1]);
  else if (Operands.empty())
    return makeError("no controller to serve; see --help");
  else
    return makeError("unexpected argument '" + Operands.back() +
                     "'; see --help");

  if (Error Err = takeDescriptor(In).moveInto(Session.In))
    return Err;
  return In == Out ? Error::success()
                   : takeDescriptor(Out).moveInto(Session.Out);
}

static Error run(ArrayRef<StringRef> Words) {
  StandaloneSession Session;
  bool WantsHelp = false, WantsVersion = false;
  const Option Options[] = {

      {"--help", Option::Flag, "", "print this help",
       doing([&](StringRef) { WantsHelp = true; })},
      {"--version", Option::Flag, "", "print the version",
       doing([&](StringRef) { WantsVersion = true; })},
  };
  SmallVector<StringRef> Operands;
  if (Error Err = parseArguments(Options, Words, doing([&](StringRef Word) {
                                   Operands.push_back(Word);
                                 })))
    return Err;
  if (WantsHelp)
    printOptions(Options, outs() << Usage);
  else if (WantsVersion)
    outs() << "Outboard executor " OUTBOARD_VERSION
              " (LLVM " LLVM_VERSION_STRING ")\n";
  if (WantsHelp || WantsVersion)
    return Error::success();

  Handoff Handed = Handoff::takeFromEnvironment();
  Session.Ring = std::move(Handed.Ring);
  if (Error Err = openChannel(Operands, Session))
    return Err;
  if (Handed.Keeper)
    if (Error Err =
            forkKeeper(std::move(Handed.Keeper)).moveInto(Session.Capture))
      return Err;
  return serveAndExit(std::move(Session));
}

int main(int Count, char **Arguments) {
  if (Error Err =
          run(SmallVector<StringRef>(Arguments + 1, Arguments + Count))) {
    errs() << "executor: error: " + toString(std::move(Err)) + "\n";
    return 1;
  }
  return 0;
}
