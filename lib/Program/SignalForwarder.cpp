//===- SignalForwarder.cpp - Standing in for the program ------------------===//

#include "Program/SignalForwarder.h"

#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

using namespace llvm;

namespace outboard {

/// All but those that report this process's own faults, children and terminal
/// use.
static sigset_t forwardedSignals() {
  sigset_t Set = allSignals();
  for (int Own : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGCHLD,
                  SIGTTIN, SIGTTOU})
    sigdelset(&Set, Own);
  return Set;
}

static void raiseUnblocked(int Signal) {
  BlockedSignals Restore(signalSet({}));
  sigset_t Only = signalSet({Signal});
  ::raise(Signal);
  ::pthread_sigmask(SIG_UNBLOCK, &Only, nullptr);
}

/// Whether it would kill a program that had only just started.
static bool isFatalAtStart(int Signal) {
  struct sigaction Inherited = {};
  ::sigaction(Signal, nullptr, &Inherited);
  return Inherited.sa_handler != SIG_IGN &&
         !is_contained({SIGCONT, SIGTSTP, SIGWINCH, SIGURG}, Signal);
}

void dieBySignal(int Signal) {
  // A core file of this process could replace the program's.
  ::prctl(PR_SET_DUMPABLE, 0);
  ::signal(Signal, SIG_DFL);
  raiseUnblocked(Signal);
  ::_exit(128 + Signal);
}

Error SignalForwarder::start() {
  sigset_t Set = forwardedSignals();
  ::pthread_sigmask(SIG_BLOCK, &Set, nullptr);
  if (Error Err = openSignalFD(Set).moveInto(Signals))
    return Err;
  Expected<EventFD> Event = EventFD::create();
  if (!Event)
    return Event.takeError();
  StateChanged = std::make_shared<EventFD>(std::move(*Event));
  TheSession.handle().subscribe(
      [StateChanged = StateChanged](ExecutorState State) {
        if (State != ExecutorState::Running)
          StateChanged->set();
      });
  return Thread::start("outboard-signal", [this] { run(); })
      .moveInto(Forwarder);
}

int SignalForwarder::stop() {
  if (Forwarder) {
    IsDone = true;
    StateChanged->set();
    Forwarder.join();
    takeSignals();
  }
  return InterruptedBy;
}

void SignalForwarder::takeSignals() {
  for (signalfd_siginfo Info; ::read(Signals.get(), &Info, sizeof(Info)) > 0;)
    handle(Info);
}

void SignalForwarder::run() {
  while (!IsDone && !TheSession.handle().outcome()) {
    pollfd Watched[] = {{Signals.get(), POLLIN, 0},
                        {StateChanged->fd(), POLLIN, 0}};
    pollUntil(Watched, Deadline::never());
    // A change that has come since the poll must be left for the next.
    if (Watched[1].revents)
      StateChanged->clear();
    takeSignals();

    // A program may ignore Ctrl-Z, or tidy up first, so follow its lead.
    // SIGTTIN and SIGTTOU stop the whole group, this process included, by
    // themselves.
    int Stop = TheSession.launched().monitor().stopSignal();
    if (Watched[1].revents && (Stop == SIGTSTP || (Stop && WasAskedToSuspend)))
      suspend();
  }
}

void SignalForwarder::suspend() {
  WasAskedToSuspend = false;
  TheSession.launched().monitor().aboutToSuspend();
  raiseUnblocked(SIGTSTP);
}

bool SignalForwarder::programHasIt(const signalfd_siginfo &Info) const {
  if (TheSession.launched().monitor().isFar())
    return false;
  // A terminal signals the whole group, except that it tells only the session's
  // leader of a hang-up.
  if (Info.ssi_code == SI_KERNEL)
    return (Info.ssi_signo != SIGHUP && Info.ssi_signo != SIGCONT) ||
           ::getsid(0) != ::getpid();
  // This is the program's own kill(0, ...).
  if (int(Info.ssi_pid) == TheSession.handle().pid())
    return true;
  return Info.ssi_signo == SIGCONT &&
         !TheSession.launched().monitor().stopSignal();
}

void SignalForwarder::handle(const signalfd_siginfo &Info) {
  int Signal = Info.ssi_signo;
  // Such as SIGPIPE for a message that nobody reads.
  if (int(Info.ssi_pid) == ::getpid())
    return;
  // The program may begin before this side hears of it, so once there is an
  // executor the signal goes there in any case.
  if (!TheSession.launched().monitor().hasProgramStarted() &&
      isFatalAtStart(Signal))
    InterruptedBy = Signal;
  if (TheSession.handle().state() < ExecutorState::Running) {
    if (InterruptedBy)
      TheSession.handle().kill();
    else if (Signal == SIGTSTP)
      suspend();
    return;
  }
  if (Signal == SIGTSTP || Signal == SIGCONT)
    WasAskedToSuspend = Signal == SIGTSTP;
  if (!programHasIt(Info))
    TheSession.handle().signal(Signal);
}

} // namespace outboard
