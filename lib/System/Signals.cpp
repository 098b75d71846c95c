//===- Signals.cpp - Signal names and masks -------------------------------===//

#include "System/Signals.h"
#include "System/Uninstrumented.h"

#include <cctype>
#include <cstring>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace outboard {

std::string signalName(int Signal) {
  if (const char *Abbreviation = ::sigabbrev_np(Signal))
    return std::string("SIG") + Abbreviation;
  if (Signal == SIGRTMIN)
    return "SIGRTMIN";
  if (Signal > SIGRTMIN && Signal <= SIGRTMAX)
    return "SIGRTMIN+" + std::to_string(Signal - SIGRTMIN);
  return "signal " + std::to_string(Signal);
}

std::string describeSignal(int Signal) {
  const char *Description = ::sigdescr_np(Signal);
  if (!Description)
    return signalName(Signal);
  std::string Words = Description;
  // Leave an acronym, as in "CPU time limit exceeded", in capitals.
  if (std::islower(Words[1]))
    Words[0] = std::tolower(Words[0]);
  return signalName(Signal) + " (" + Words + ")";
}

sigset_t signalSet(std::initializer_list<int> Signals) {
  sigset_t Set;
  sigemptyset(&Set);
  for (int Signal : Signals)
    sigaddset(&Set, Signal);
  return Set;
}

sigset_t asynchronousSignals() {
  sigset_t Signals = allSignals();
  for (int Fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS})
    sigdelset(&Signals, Fault);
  return Signals;
}

sigset_t allSignals() {
  sigset_t Set;
  sigfillset(&Set);
  return Set;
}

llvm::Expected<Descriptor> openSignalFD(const sigset_t &Signals) {
  return Descriptor::adopt(::signalfd(-1, &Signals, SFD_NONBLOCK | SFD_CLOEXEC),
                           "cannot create a signalfd");
}

RawSignalAction RawSignalAction::of(int Signal) {
  RawSignalAction Action{};
  ::syscall(SYS_rt_sigaction, Signal, nullptr, &Action, sizeof(Mask));
  return Action;
}

OUTBOARD_UNINSTRUMENTED void RawSignalAction::installFor(int Signal) const {
  ::syscall(SYS_rt_sigaction, Signal, this, nullptr, sizeof(Mask));
}

} // namespace outboard
