//===- Spawn.h - Starting a program -----------------------------*- C++ -*-===//

#ifndef OUTBOARD_PROCESS_SPAWN_H
#define OUTBOARD_PROCESS_SPAWN_H

#include "System/Descriptor.h"
#include "outboard/Options.h"

#include <array>
#include <csignal>

namespace outboard {

struct SpawnRequest {
  /// The first is the program. With no slash in it, it is looked for on PATH.
  std::vector<std::string> Arguments;
  /// Only its environment, directory, limits, CPUs and niceness are used.
  ProcessOptions Process;
  /// What become descriptors 0, 1 and 2.
  std::array<int, 3> Streams = {0, 1, 2};
  /// Close-on-exec descriptors that the child keeps, under the same numbers.
  std::vector<int> Passed;
  /// See LaunchOptions::Foreground.
  bool Foreground = false;
  /// It gets no variable and no descriptor but those that are named here.
  bool InheritsNothing = false;
  /// If standard input is the controlling terminal, the child gives that role
  /// up. Job control would stop it for reading from outside the foreground.
  bool LeavesTerminal = false;
  /// What the child gets if this process dies first, or zero for nothing.
  int DeathSignal = SIGKILL;
};

/// The program's file could not be run. Other failures to start have no type.
class ExecFailed : public llvm::ErrorInfo<ExecFailed> {
public:
  static char ID;
  ExecFailed(std::string Path, int Errno)
      : Path(std::move(Path)), Errno(Errno) {}
  int errnoValue() const { return Errno; }
  void log(llvm::raw_ostream &OS) const override;
  std::error_code convertToErrorCode() const override;

private:
  std::string Path;
  int Errno;
};

/// Starts a child of the calling thread, with signal mask \p Mask, and returns
/// its pid once it has called exec. Most callers want ChildProcess.
llvm::Expected<pid_t> spawn(const SpawnRequest &Request, const sigset_t &Mask);

} // namespace outboard

#endif // OUTBOARD_PROCESS_SPAWN_H
