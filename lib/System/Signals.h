//===- Signals.h - Signal names and masks -----------------------*- C++ -*-===//

#ifndef OUTBOARD_SYSTEM_SIGNALS_H
#define OUTBOARD_SYSTEM_SIGNALS_H

#include "System/Descriptor.h"

#include <csignal>
#include <initializer_list>
#include <string>

namespace outboard {

/// Such as "SIGSEGV" or "SIGRTMIN+3".
std::string signalName(int Signal);
/// Such as "SIGSEGV (segmentation fault)".
std::string describeSignal(int Signal);

sigset_t signalSet(std::initializer_list<int> Signals);
sigset_t allSignals();
/// All but the faults, which if blocked would bypass a crash handler.
sigset_t asynchronousSignals();

/// Blocks signals in this thread for a scope.
class BlockedSignals {
public:
  explicit BlockedSignals(const sigset_t &Signals = allSignals()) {
    ::pthread_sigmask(SIG_BLOCK, &Signals, &Previous);
  }
  BlockedSignals(const BlockedSignals &) = delete;
  ~BlockedSignals() { ::pthread_sigmask(SIG_SETMASK, &Previous, nullptr); }

  const sigset_t &previous() const { return Previous; }

private:
  sigset_t Previous;
};

/// Gives \p Signals to poll() and read, once the caller has blocked them.
llvm::Expected<Descriptor> openSignalFD(const sigset_t &Signals);

/// A disposition as the kernel has it, which reaches the signals that libc
/// keeps.
struct RawSignalAction {
  static RawSignalAction of(int Signal);
  /// Just the system call, even under a sanitizer.
  void installFor(int Signal) const;

  void (*Handler)(int, siginfo_t *, void *);
  uint64_t Flags, Restorer, Mask;
};

} // namespace outboard

#endif // OUTBOARD_SYSTEM_SIGNALS_H
