//===- HeadStart.cpp - Starting the executor during the link --------------===//

#include "Program/HeadStart.h"
#include "Launch/Routes.h"
#include "System/Parallel.h"
#include "System/Signals.h"
#include "System/Time.h"

using namespace llvm;

namespace outboard {

/// A sandbox is made for the program's libraries, and a time limit would count
/// the link twice. A trace would show a wrong guess, and so might the loader's
/// complaint about a memory limit.
static bool mayGuess(const LaunchOptions &Options) {
  return Options.Connect.empty() && Options.Via.empty() && !Options.Slurm &&
         !Options.Sandbox && !Options.Timeout && !Options.Trace &&
         !Options.MemoryLimit && usableCPUs() > 1;
}

HeadStart::HeadStart(const LaunchOptions &Options, function_ref<void()> Link)
    : Guess(Options) {
  if (!mayGuess(Guess)) {
    Link();
    return;
  }
  sigset_t Mask;
  ::pthread_sigmask(SIG_BLOCK, nullptr, &Mask);
  runBoth(1ms, Link, [&] {
    std::optional<std::string> Path = locateOwnExecutor(Guess.ExecutorPath);
    if (!Path)
      return;
    Guess.ExecutorPath = *Path;
    // The program inherits the mask of the thread that starts it.
    ::pthread_sigmask(SIG_SETMASK, &Mask, nullptr);
    // After a failure, the start that takes this one's place says why.
    consumeError(startSession(Guess, Purpose::OneProgram).moveInto(Started));
    if (Started)
      consumeError(Started->handshake());
  });
}

std::unique_ptr<Session> HeadStart::take(const ProcessOptions &Fitted) {
  if (!Started)
    return nullptr;
  if (Started->handle().state() == ExecutorState::Running &&
      Fitted.StaticTLSBytes == Guess.StaticTLSBytes &&
      Fitted.Environment == Guess.Environment)
    return std::move(Started);
  // The wait for its end can come after the run.
  Started->hangUp();
  return nullptr;
}

} // namespace outboard
