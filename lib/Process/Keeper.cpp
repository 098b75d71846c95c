//===- Keeper.cpp - The parent half of an executor ------------------------===//

#include "Process/Keeper.h"
#include "Process/ChildProcess.h"
#include "Process/ProcessTree.h"
#include "Support/Error.h"
#include "System/Futex.h"
#include "System/Mapping.h"
#include "System/Signals.h"
#include "System/Time.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace llvm;

namespace outboard {

/// How long a sample may hold up SIGTERM.
static constexpr Duration SampleTime = 250ms;
/// How long to go on with descendants that survive SIGKILL, as a setuid one
/// does.
static constexpr Duration SweepTime = 1s;

static void report(const Descriptor &Controller, const ProcessEvent &Event) {
  std::string Packet = Event.encode();
  // A controller that is itself stopped doesn't read. Only the ending is worth
  // waiting for.
  ::send(Controller.get(), Packet.data(), Packet.size(),
         MSG_NOSIGNAL | (Event.isLast() ? 0 : MSG_DONTWAIT));
}

namespace {
class Keeper {
public:
  Keeper(Descriptor Controller, Descriptor Signals, pid_t Parent,
         pid_t Executor, CrashRecord &Capture)
      : Controller(std::move(Controller)), Signals(std::move(Signals)),
        Parent(Parent), Executor(Executor), Capture(Capture) {}

  void run();

private:
  void waitForEvents(Deadline Until);
  void takeSignals();
  void takeCommand();
  void reap();
  void signal(int Signal);
  void terminate(Duration Grace);
  void limitCPU(Duration Limit);
  void attachCapture();

  Descriptor Controller, Signals;
  const pid_t Parent, Executor;
  CrashRecord &Capture;

  std::optional<ProcessEvent> Ending;
  bool HasChildren = true;
  bool ExpectsExit = false;
  /// Set once the whole tree is to go.
  std::optional<Deadline> KillAt;
};
} // namespace

void Keeper::run() {
  while (!Ending && !(KillAt && KillAt->hasPassed()))
    waitForEvents(KillAt.value_or(Deadline::never()));
  // SIGKILL for the whole process group may show here before the controller's
  // death does.
  bool WasKilled = Ending && Ending->What == ProcessEvent::Signaled &&
                   Ending->Value == SIGKILL;
  if ((ExpectsExit || WasKilled) && !KillAt)
    KillAt = Deadline::immediate();

  // Descendants of a program that ended by itself live on, as they would
  // natively. Otherwise they get the rest of the grace time.
  if (KillAt) {
    while (HasChildren && !KillAt->hasPassed())
      waitForEvents(*KillAt);
    for (Deadline GiveUp(SweepTime);
         !Ending || (HasChildren && !GiveUp.hasPassed());) {
      signal(SIGKILL);
      signalDescendants(::getpid(), SIGKILL);
      waitForEvents(10ms);
    }
  }
  attachCapture();
  report(Controller, *Ending);
}

void Keeper::waitForEvents(Deadline Until) {
  pollfd Watched[] = {{Controller.get(), POLLIN, 0},
                      {Signals.get(), POLLIN, 0}};
  pollUntil(Watched, Until);
  if (Watched[0].revents)
    takeCommand();
  if (Watched[1].revents)
    takeSignals();
}

void Keeper::takeSignals() {
  signalfd_siginfo Info;
  while (::read(Signals.get(), &Info, sizeof(Info)) == sizeof(Info))
    if (Info.ssi_signo == SIGXCPU && Info.ssi_code == SI_TIMER)
      signal(SIGXCPU);
  if (::getppid() != Parent)
    KillAt = Deadline::immediate();
  reap();
}

void Keeper::takeCommand() {
  char Packet[64];
  ssize_t Size = ::recv(Controller.get(), Packet, sizeof(Packet), 0);
  if (Size <= 0) {
    Controller.reset();
    KillAt = Deadline::immediate();
    return;
  }
  std::optional<ProcessCommand> Command =
      ProcessCommand::decode(ArrayRef(Packet, Size));
  if (!Command)
    return;
  switch (Command->What) {
  case ProcessCommand::Signal:
    return signal(int(Command->Value));
  case ProcessCommand::ExpectExit:
    ExpectsExit = true;
    return;
  case ProcessCommand::Terminate:
    return terminate(Duration(Command->Value));
  case ProcessCommand::Kill:
    KillAt = Deadline::immediate();
    return;
  case ProcessCommand::LimitCPU:
    return limitCPU(Duration(Command->Value));
  }
}

void Keeper::reap() {
  for (;;) {
    int Status = 0;
    rusage Usage{};
    pid_t Pid =
        ::wait4(-1, &Status, WNOHANG | WUNTRACED | WCONTINUED | __WALL, &Usage);
    HasChildren = Pid >= 0;
    if (Pid <= 0)
      return;
    if (Pid != Executor || Ending)
      continue;
    ProcessEvent Event = eventForWaitStatus(Status, Usage);
    if (Event.isLast())
      Ending = std::move(Event);
    else
      report(Controller, Event);
  }
}

void Keeper::signal(int Signal) {
  if (!Ending)
    ::kill(Executor, Signal);
}

/// Whether the executor still has a handler for the sample signal. After an
/// exec it hasn't, and the signal would kill it.
static bool takesSamples(pid_t Executor) {
  auto Image = [](const std::string &Process) {
    char Path[PATH_MAX];
    ssize_t Size =
        ::readlink(("/proc/" + Process + "/exe").c_str(), Path, sizeof(Path));
    return std::string(Path, std::max<ssize_t>(Size, 0));
  };
  return Image(std::to_string(Executor)) == Image("self");
}

void Keeper::terminate(Duration Grace) {
  if (KillAt)
    KillAt = std::min(*KillAt, Deadline(Grace));
  if (KillAt || Ending)
    return;
  bool Samples = takesSamples(Executor);
  if (Samples) {
    // The handler holds the program until SIGTERM is pending. Otherwise the
    // sample would cut a sleep short, and the program would run on.
    ::tgkill(Executor, Executor, CrashRecord::SampleSignal);
    signal(SIGCONT);
    Deadline GiveUp(SampleTime);
    for (uint32_t Stage; (Stage = Capture.Progress) < CrashRecord::Written &&
                         !GiveUp.hasPassed();)
      futexWait(Capture.Progress, Stage, GiveUp, FutexScope::Shared);
  }
  signalDescendants(::getpid(), SIGTERM);
  signalDescendants(::getpid(), SIGCONT);
  Capture.Progress = CrashRecord::Released;
  futexWake(Capture.Progress, FutexScope::Shared);
  KillAt = Deadline(Grace);
}

/// RLIMIT_CPU counts whole seconds; a timer on the executor's clock is exact.
void Keeper::limitCPU(Duration Limit) {
  clockid_t Clock;
  timer_t Timer;
  sigevent Notify{};
  Notify.sigev_notify = SIGEV_SIGNAL;
  Notify.sigev_signo = SIGXCPU;
  itimerspec When{{}, toTimespec(Limit)};
  if (::clock_getcpuclockid(Executor, &Clock) == 0 &&
      ::timer_create(Clock, &Notify, &Timer) == 0)
    ::timer_settime(Timer, TIMER_ABSTIME, &When, nullptr);
}

void Keeper::attachCapture() {
  bool IsCrash =
      Ending->What == ProcessEvent::Signaled && Capture.Signal == Ending->Value;
  if (!IsCrash && Capture.Signal != CrashRecord::SampleSignal)
    return;
  Ending->Stack = Capture.frames();
  Ending->IsStackOverflow = IsCrash && Capture.IsStackOverflow;
  if (IsCrash && Capture.HasFaultAddress)
    Ending->FaultAddress = Capture.FaultAddress;
}

/// A stream that the keeper held open would never show its end of file.
static void closeAllBut(int First, int Second) {
  auto [Low, High] = std::minmax(First, Second);
  rlimit Limit{};
  ::getrlimit(RLIMIT_NOFILE, &Limit);
  int Last = int(std::min<rlim_t>(Limit.rlim_max, INT_MAX));
  for (auto [From, To] : {std::pair(0, Low - 1), std::pair(Low + 1, High - 1),
                          std::pair(High + 1, Last)})
    if (From <= To && ::close_range(From, To, 0) != 0)
      for (int FD = From; FD <= std::min(To, 0xffff); ++FD)
        ::close(FD);
}

Expected<CrashRecord *> forkKeeper(Descriptor Controller) {
  Expected<Mapping> Shared =
      Mapping::create(sizeof(CrashRecord), PROT_READ | PROT_WRITE, MAP_SHARED);
  if (!Shared)
    return Shared.takeError();
  auto *Capture = reinterpret_cast<CrashRecord *>(Shared->release());

  // The keeper takes no signal but SIGKILL. The child gets back what it had.
  BlockedSignals Blocked;
  sigset_t Wanted = signalSet({SIGCHLD, SIGXCPU});
  Expected<Descriptor> Signals = openSignalFD(Wanted);
  if (!Signals)
    return Signals.takeError();
  sighandler_t Inherited = ::signal(SIGCHLD, SIG_DFL);
  // It must outlive the controller, to clean up after it. The socket alone
  // would miss the death of a controller whose forked child has inherited it.
  pid_t Parent = ::getppid();
  ::prctl(PR_SET_PDEATHSIG, SIGCHLD);
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);

  pid_t Self = ::getpid();
  bool LeadsGroup = ::getpgrp() == Self;
  pid_t Executor = ::fork();
  if (Executor < 0)
    return systemError("cannot fork");
  // The two end in different process groups, so that SIGKILL for the executor's
  // group leaves the keeper to deal with those who left it.
  if (Executor == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (::getppid() != Self)
      ::_exit(1);
    if (LeadsGroup)
      ::setpgid(0, 0);
    ::signal(SIGCHLD, Inherited);
    // From the child, so that it comes before Setup.
    report(Controller, {ProcessEvent::Started, ::getpid()});
    return Capture;
  }
  ::setpgid(0, 0);
  ::prctl(PR_SET_NAME, "outboard-keeper");
  closeAllBut(Controller.get(), Signals->get());
  Keeper(std::move(Controller), std::move(*Signals), Parent, Executor, *Capture)
      .run();
  ::_exit(0);
}

} // namespace outboard
