//===- Keeper.cpp - The parent half of an executor ------------------------===//

#include "Process/Keeper.h"
#include "Process/KeptFamily.h"
#include "Process/ProcessTree.h"
#include "Process/Warden.h"
#include "Support/Error.h"
#include "Support/SPS.h"
#include "System/Packets.h"
#include "System/Signals.h"
#include "System/Time.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace llvm;

namespace outboard {

/// How long to go on with descendants that survive SIGKILL, as a setuid one
/// does.
static constexpr Duration SweepTime = 1s;

static void report(const Descriptor &Controller, const ProcessEvent &Event) {
  // A controller that is itself stopped doesn't read. Only an ending is worth
  // waiting for.
  Packet{Event.encode()}.send(Controller,
                              Event.isLast() ? Packet::Wait : Packet::DontWait);
}

namespace {
class Keeper {
public:
  Keeper(Descriptor NewController, Descriptor Signals, pid_t Parent,
         pid_t Executor, KeptBy Ties, Warden *Guard)
      : Controller(std::move(NewController)), Signals(std::move(Signals)),
        Parent(Parent), Guard(Guard),
        Family(Executor, std::move(Ties.Record), std::move(Ties.Lifeline),
               Guard, std::bind_front(&Keeper::tell, this)) {}

  void run();

private:
  void tell(ProcessEvent Event) const;
  void sweep();
  void waitForEvents(Deadline Until);
  void takeSignals();
  void takeCommands();
  void apply(const ProcessCommand &Command);
  void reap();
  void terminate(Duration Grace);
  void killAt(Deadline When);

  Descriptor Controller, Signals;
  const pid_t Parent;
  /// Null unless there is a sandbox.
  Warden *const Guard;
  KeptFamily Family;

  bool HasChildren = true;
  bool ExpectsExit = false;
  /// Set once the whole tree is to go.
  std::optional<Deadline> KillAt;
};
} // namespace

void Keeper::tell(ProcessEvent Event) const {
  if (Guard)
    Guard->censor(Event);
  report(Controller, Event);
}

void Keeper::sweep() {
  KeptProcess &Last = Family.current();
  for (Deadline GiveUp(SweepTime);
       HasChildren && (!Last.Ending || !GiveUp.hasPassed());) {
    Last.signal(SIGKILL);
    // A process that keeps forking would outrun a walk over all of /proc.
    if (Guard)
      for (pid_t Each : descendantsOf(::getpid()))
        ::kill(Each, SIGKILL);
    else
      signalDescendants(::getpid(), SIGKILL);
    waitForEvents(10ms);
  }
  Family.readAll();
  // Its parent has kept the status to itself.
  if (!Last.Ending)
    Last.ended({ProcessEvent::Signaled, SIGKILL});
}

void Keeper::run() {
  while (!Family.hasEnded() && !(KillAt && KillAt->hasPassed()))
    waitForEvents(KillAt.value_or(Deadline::never()));

  // SIGKILL for the whole process group may show here before the controller's
  // death does.
  auto Ending = [&]() -> auto & { return Family.current().Ending; };
  bool WasKilled = Ending() && Ending()->What == ProcessEvent::Signaled &&
                   Ending()->Value == SIGKILL;
  if ((ExpectsExit || WasKilled || Guard) && !KillAt)
    killAt(Deadline::immediate());

  // Descendants of a program that ended by itself live on, as they would
  // natively, unless they are confined. Otherwise they get the rest of the
  // grace time.
  if (KillAt) {
    while (HasChildren && !KillAt->hasPassed())
      waitForEvents(*KillAt);
    sweep();
  }
  for (Deadline GiveUp(SweepTime); Family.killTheRest() && !GiveUp.hasPassed();)
    waitForEvents(GiveUp);
  reap();
  tell(Family.lastEvent());
}

void Keeper::waitForEvents(Deadline Until) {
  std::vector<pollfd> Watched = {{Controller.get(), POLLIN, 0},
                                 {Signals.get(), POLLIN, 0}};
  Until = std::min(Until, Family.watch(Watched));
  if (Guard)
    Until = std::min(Until, Guard->watch(Watched));
  pollUntil(Watched, Until);
  Family.serve(ArrayRef(Watched).drop_front(2));
  if (Watched[0].revents)
    takeCommands();
  if (Watched[1].revents)
    takeSignals();
  if (Guard)
    Guard->serve(Watched.back(), Family, [this] {
      if (Controller)
        takeCommands();
      Family.readAll();
    });
}

void Keeper::takeSignals() {
  signalfd_siginfo Info;
  while (::read(Signals.get(), &Info, sizeof(Info)) == sizeof(Info))
    if (Info.ssi_signo == SIGXCPU && Info.ssi_code == SI_TIMER)
      Family.passedCPULimit(Info.ssi_ptr);
  if (::getppid() != Parent)
    killAt(Deadline::immediate());
  reap();
}

void Keeper::takeCommands() {
  while (std::optional<Packet> Next = Packet::receive(Controller)) {
    if (Next->Bytes.empty()) {
      Controller.reset();
      return killAt(Deadline::immediate());
    }
    std::optional<ProcessCommand> Command =
        ProcessCommand::decode(asBytes(Next->Bytes));
    if (Command && Command->endsSession())
      apply(*Command);
    else if (Command && Command->What == ProcessCommand::Share && Guard)
      Guard->share(int(Command->Value / 2), Command->Value % 2);
    // It is too late for a checkpoint or a restore to save the session.
    else if (Command && (Command->What < ProcessCommand::Hold ||
                         !(KillAt || ExpectsExit || Family.hasEnded())))
      Family.apply(*Command, std::move(Next->Files));
  }
}

void Keeper::apply(const ProcessCommand &Command) {
  if (Command.What == ProcessCommand::Terminate)
    return terminate(Duration(Command.Value));
  if (Command.What == ProcessCommand::Kill)
    return killAt(Deadline::immediate());
  ExpectsExit = true;
  Family.doom();
}

void Keeper::reap() {
  constexpr unsigned MaxInARow = 4096;
  for (unsigned Count = 0; Count != MaxInARow; ++Count) {
    int Status = 0;
    rusage Usage{};
    pid_t Pid =
        ::wait4(-1, &Status, WNOHANG | WUNTRACED | WCONTINUED | __WALL, &Usage);
    HasChildren = Pid >= 0;
    if (Pid <= 0)
      return;
    Family.childChanged(Pid, Status, Usage);
  }
  // The rest come after the commands.
  ::raise(SIGCHLD);
}

void Keeper::killAt(Deadline When) {
  KillAt = std::min(KillAt.value_or(When), When);
  Family.doom();
}

void Keeper::terminate(Duration Grace) {
  if (!KillAt && Family.hasEnded())
    return;
  if (!KillAt)
    Family.current().sample([] {
      signalDescendants(::getpid(), SIGTERM);
      signalDescendants(::getpid(), SIGCONT);
    });
  killAt(Grace);
}

/// A stream that the keeper held open would never show its end of file.
static void closeAllBut(SmallVector<int> Kept) {
  rlimit Limit{};
  ::getrlimit(RLIMIT_NOFILE, &Limit);
  sort(Kept);
  Kept.push_back(int(std::min<rlim_t>(Limit.rlim_max, INT_MAX - 1)));
  int From = 0;
  for (int End : Kept) {
    if (From < End)
      closeRange(From, End - 1);
    From = End + 1;
  }
  // Each checkpoint and each branch takes one.
  Limit.rlim_cur = Limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &Limit);
}

Expected<KeptBy> forkKeeper(Descriptor Controller, Warden *Guard) {
  Descriptor RecordFile;
  if (Guard)
    if (Error Err = createRecordFile().moveInto(RecordFile))
      return Err;
  Expected<Mapping> Record = mapRecord(RecordFile);
  if (!Record)
    return Record.takeError();
  Expected<SocketPair> Lifeline = SocketPair::create(SOCK_SEQPACKET);
  if (!Lifeline)
    return Lifeline.takeError();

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
    if (Guard)
      if (Error Err = Guard->confine(Lifeline->Far))
        return Err;
    return KeptBy{std::move(*Record), std::move(Lifeline->Far),
                  std::move(RecordFile)};
  }
  ::setpgid(0, 0);
  ::prctl(PR_SET_NAME, "outboard-keeper");
  SmallVector<int> Own = {Controller.get(), Signals->get(),
                          Lifeline->Near.get()};
  if (Guard)
    for (const Descriptor &Each : Guard->descriptors())
      Own.push_back(Each.get());
  closeAllBut(Own);
  if (Guard)
    Guard->begin(Lifeline->Near);
  Keeper(std::move(Controller), std::move(*Signals), Parent, Executor,
         {std::move(*Record), std::move(Lifeline->Near)}, Guard)
      .run();
  ::_exit(0);
}

} // namespace outboard
