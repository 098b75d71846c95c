//===- SignalForwarder.h - Standing in for the program ----------*- C++ -*-===//
///
/// \file
/// To a shell, the controller is the program. So a signal sent to it must reach
/// the program, once, and it must stop when the program is suspended.
///
/// A local program shares the controller's process group, and gets the
/// terminal's signals without help. A far one gets everything from here.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_PROGRAM_SIGNALFORWARDER_H
#define OUTBOARD_PROGRAM_SIGNALFORWARDER_H

#include "Controller/Session.h"
#include "System/Descriptor.h"
#include "System/Signals.h"

struct signalfd_siginfo;

namespace outboard {

class SignalForwarder {
public:
  explicit SignalForwarder(Session &TheSession) : TheSession(TheSession) {}
  ~SignalForwarder() { stop(); }

  /// Blocks the signals in this thread for good, so call it once the executor
  /// has inherited the mask. No disposition is changed.
  llvm::Error start();

  /// Gives a fatal signal that came before the program had started, or zero.
  int stop();

private:
  void run();
  void takeSignals();
  void handle(const signalfd_siginfo &Info);

  bool programHasIt(const signalfd_siginfo &Info) const;
  void suspend();

  Session &TheSession;
  Descriptor Signals;
  /// Set when the executor's state changes. A subscriber may outlive this.
  std::shared_ptr<EventFD> StateChanged;
  std::atomic<bool> IsDone{false};
  int InterruptedBy = 0;
  bool WasAskedToSuspend = false;
  Thread Forwarder;
};

/// Ends this process by \p Signal, which is how a shell tells that its user
/// interrupted a command.
[[noreturn]] void dieBySignal(int Signal);

} // namespace outboard

#endif // OUTBOARD_PROGRAM_SIGNALFORWARDER_H
