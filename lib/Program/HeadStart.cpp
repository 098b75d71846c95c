//===- HeadStart.cpp - Starting the executor during the link --------------===//

#include "Program/HeadStart.h"
#include "Launch/Routes.h"
#include "System/Limits.h"
#include "System/Parallel.h"
#include "System/Signals.h"
#include "System/Time.h"

#include <unistd.h>

using namespace llvm;

namespace outboard {

/// Enough for most programs, and too little for a thread's stack to miss.
static constexpr uint64_t GuessedThreadLocalBytes = 512;

/// With such a variable, the loader may print or run the user's code.
static bool instructsLoader(StringRef Variable) {
  return Variable.starts_with("LD_") &&
         !Variable.starts_with("LD_LIBRARY_PATH");
}

/// Whether an executor that went unused would leave no sign.
static bool isQuiet(const LaunchOptions &Options) {
  for (char **Variable = environ; Variable && *Variable; ++Variable)
    if (instructsLoader(*Variable))
      return false;
  return Options.Connect.empty() && Options.Via.empty() && !Options.Slurm &&
         Options.ExecutorArgs.empty() && !Options.Trace &&
         !Options.MemoryLimit &&
         none_of(make_first_range(Options.Environment), instructsLoader);
}

/// Whether the link and a session won't take what the other needs.
static bool hasRoomForBoth() {
  constexpr uint64_t Plenty = 256;
  return usableCPUs() > 1 && !isMemoryLimited() &&
         softLimit(RLIMIT_NOFILE) >= Plenty &&
         softLimit(RLIMIT_NPROC) >= Plenty;
}

HeadStart::HeadStart(const LaunchOptions &Options, function_ref<void()> Link)
    : Guess(Options) {
  // A sandbox is made for the program's libraries, and a time limit would count
  // the link twice.
  if (Guess.Sandbox || Guess.Timeout || !isQuiet(Guess) || !hasRoomForBoth()) {
    Link();
    return;
  }
  Guess.StaticTLSBytes = GuessedThreadLocalBytes;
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
  if (Started && (Started->handle().state() != ExecutorState::Running ||
                  Fitted.StaticTLSBytes > Guess.StaticTLSBytes ||
                  Fitted.Environment != Guess.Environment))
    Started.reset();
  return std::move(Started);
}

} // namespace outboard
