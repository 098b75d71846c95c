//===- Escalation.h - How an executor is brought to its end -----*- C++ -*-===//

#ifndef OUTBOARD_CONTROLLER_ESCALATION_H
#define OUTBOARD_CONTROLLER_ESCALATION_H

#include "Controller/Verdict.h"

namespace outboard {

/// Gathers the evidence about one process, and says what to do next to end it:
/// Hangup, then SIGTERM, then SIGKILL, and at last giving up. It has no clock,
/// thread or lock.
class Escalation {
public:
  /// How long a process whose channel has closed gets to end by itself, so that
  /// its own status can be the cause; and then how long after SIGTERM.
  static constexpr Duration SettleTime = std::chrono::milliseconds(400);
  /// How long a supervisor gets to confirm a SIGKILL.
  static constexpr Duration ConfirmTime = std::chrono::seconds(5);

  struct Step {
    std::optional<ProcessCommand> Command;
    /// When to call lingered().
    std::optional<Duration> CheckAfter;
    /// When to take the process for lost, if it hasn't ended.
    std::optional<Duration> GiveUpAfter;
  };

  /// \p Known holds what is known before the start.
  Escalation(Evidence Known, Duration KillAfter, bool HasProcess)
      : Facts(std::move(Known)), KillAfter(KillAfter), HasProcess(HasProcess) {}

  const Evidence &evidence() const { return Facts; }
  bool hasProcessEnded() const { return HasProcessEnded; }
  bool hasChannelClosed() const { return HasChannelClosed; }

  /// Whether it was asked for, even too late, or a limit brought it about.
  bool isEndWanted() const;

  void gotSetup() { Facts.HasSetup = true; }
  void programStarted() { Facts.HasProgramStarted = true; }
  void processEnded(const ProcessEvent &Last);

  /// A Hangup is about to be sent.
  Step hangingUp();
  Step cancel();
  Step kill();
  /// This side gives up on the executor. The first cause stands.
  Step fail(OutcomeKind Kind, std::string Message);
  /// The channel has been abandoned, with a call running.
  Step interrupt();
  /// The session has no more use for the process.
  Step dismiss(std::string Message);
  Step channelClosed(const CloseReason &Why);
  /// The process has outlived its channel.
  Step lingered();

private:
  Step terminate(Duration Grace);
  bool wasHungUp() const;

  Evidence Facts;
  const Duration KillAfter;
  const bool HasProcess;
  bool HasProcessEnded = false, HasChannelClosed = false, IsBeingEnded = false,
       IsHangingUp = false;
};

} // namespace outboard

#endif // OUTBOARD_CONTROLLER_ESCALATION_H
