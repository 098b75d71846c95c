//===- HelperProcess.h - A program on the way to an executor ----*- C++ -*-===//

#ifndef OUTBOARD_REMOTE_CARRIERS_HELPERPROCESS_H
#define OUTBOARD_REMOTE_CARRIERS_HELPERPROCESS_H

#include "Process/ChildProcess.h"

namespace outboard {

/// Such as ssh, srun or squeue. It has a process group of its own, so that
/// Ctrl-C reaches the far program and not the means of reaching it. What it
/// says is kept, to explain a failure with. For one thread at a time.
class HelperProcess {
public:
  /// A standard stream that \p Request sets to -1 is captured, or for input is
  /// empty.
  static llvm::Expected<std::unique_ptr<HelperProcess>>
  start(SpawnRequest Request);

  ChildProcess &process() { return *Child; }

  /// Adds what to poll for before the next collect().
  void watch(std::vector<pollfd> &Watched) const;
  /// Takes in its output and its changes of state. Never waits.
  void collect();
  /// Collects until it has ended. False if the deadline passed first.
  bool wait(Deadline Until);
  /// Gives it \p ExitTime to end by itself, and \p Grace after SIGTERM.
  /// Returns how it ended if that was by itself.
  std::optional<ProcessEvent> stop(Duration ExitTime, Duration Grace);

  const std::optional<ProcessEvent> &ending() const { return Ending; }
  /// Whether it has been stopped for using the terminal since the last call.
  bool takeTerminalRequest() { return std::exchange(WantsTerminal, false); }

  /// The end of what it has written.
  llvm::StringRef text() const { return Text; }
  /// The last few lines, set out to follow a message; or nothing.
  std::string
  quote(llvm::function_ref<bool(llvm::StringRef Line)> IsNoise = nullptr) const;

private:
  HelperProcess(std::unique_ptr<ChildProcess> Child, Descriptor Output)
      : Child(std::move(Child)), Output(std::move(Output)) {}

  std::unique_ptr<ChildProcess> Child;
  Descriptor Output;
  std::string Text;
  std::optional<ProcessEvent> Ending;
  bool WantsTerminal = false;
};

/// Such as "exited with status 255".
std::string describeEnding(const ProcessEvent &Ending);

} // namespace outboard

#endif // OUTBOARD_REMOTE_CARRIERS_HELPERPROCESS_H
