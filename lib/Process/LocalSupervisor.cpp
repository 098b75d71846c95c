//===- LocalSupervisor.cpp - Starting an executor on this machine ---------===//

#include "Process/LocalSupervisor.h"
#include "Process/ChildProcess.h"
#include "Process/Handoff.h"
#include "Protocol/Environment.h"
#include "Support/Error.h"
#include "Support/SPS.h"
#include "System/Packets.h"
#include "System/Time.h"

#include <sys/socket.h>
#include <unistd.h>

using namespace llvm;

namespace outboard {

namespace {
class LocalSupervisor final : public Supervisor {
public:
  LocalSupervisor(std::unique_ptr<ChildProcess> Child, Descriptor Keeper,
                  EventFD Interrupts, bool IsConfined)
      : Child(std::move(Child)), Keeper(std::move(Keeper)),
        Interrupts(std::move(Interrupts)), HasReportedStart(IsConfined) {}
  ~LocalSupervisor() override;

  std::optional<ProcessEvent> next(Deadline Until) override;
  void interrupt() override { Interrupts.set(); }
  void send(ProcessCommand Command) override;
  bool canFork() const override { return true; }
  void fork(ProcessCommand Command, MemberFiles Files) override;

private:
  std::optional<ProcessEvent> takeEvent();
  std::optional<ProcessEvent> takeKeeperEvent();
  void tellKeeper(Packet Command);
  bool flushBacklog();
  void applyDirectly(ProcessCommand Command);

  std::unique_ptr<ChildProcess> Child;
  const Descriptor Keeper;
  EventFD Interrupts;

  std::mutex Mutex;
  std::deque<ProcessCommand> Commands;
  /// What the keeper's socket had no room for.
  std::deque<Packet> Backlog;

  // Only for the thread in next().
  bool HasReportedStart;
  bool HasKeeper = false;
  bool KeeperIsOpen = true;
  bool HasEnded = false;
  std::optional<ProcessEvent> ChildEvent;
  Deadline KillAt;
};
} // namespace

LocalSupervisor::~LocalSupervisor() {
  // A keeper needs a moment to take its tree down, and then to exit.
  while (takeKeeperEvent())
    ;
  // Unlike a command, this can't find the socket full.
  ::shutdown(Keeper.get(), SHUT_WR);
  if (HasKeeper)
    Child->waitForEnd(HasEnded ? 200ms : 1500ms);
}

void LocalSupervisor::send(ProcessCommand Command) {
  // Only these need an answer to whether there is a keeper. The rest go at
  // once: it must have ExpectExit before the executor has the Hangup that
  // follows.
  if (Command.Member ||
      !is_contained({ProcessCommand::Signal, ProcessCommand::Terminate,
                     ProcessCommand::Kill},
                    Command.What))
    return tellKeeper({Command.encode()});
  std::lock_guard Lock(Mutex);
  Commands.push_back(Command);
  interrupt();
}

void LocalSupervisor::fork(ProcessCommand Command, MemberFiles Files) {
  Command.Files = Files.mask();
  tellKeeper({Command.encode(), Files.take()});
}

void LocalSupervisor::tellKeeper(Packet Command) {
  std::lock_guard Lock(Mutex);
  Backlog.push_back(std::move(Command));
  if (!flushBacklog())
    interrupt();
}

/// Needs the lock. False if some is left.
bool LocalSupervisor::flushBacklog() {
  while (!Backlog.empty()) {
    Packet &First = Backlog.front();
    if (First.send(Keeper, Packet::DontWait))
      Backlog.pop_front();
    else if (errno == EAGAIN)
      return false;
    // Without its files a Fork fails, which is better than no answer.
    else if (!First.Files.empty())
      First.Files.clear();
    else
      Backlog.clear();
  }
  return true;
}

void LocalSupervisor::applyDirectly(ProcessCommand Command) {
  if (Command.What == ProcessCommand::Signal)
    return Child->signal(int(Command.Value));
  if (Command.What == ProcessCommand::Kill)
    return Child->signalTree(SIGKILL);
  Child->signalTree(SIGTERM);
  Child->signalTree(SIGCONT);
  KillAt = std::min(KillAt, Deadline(Duration(Command.Value)));
}

std::optional<ProcessEvent> LocalSupervisor::takeKeeperEvent() {
  while (KeeperIsOpen) {
    std::optional<Packet> Next = Packet::receive(Keeper);
    if (!Next)
      break;
    KeeperIsOpen = !Next->Bytes.empty();
    if (std::optional<ProcessEvent> Event =
            ProcessEvent::decode(asBytes(Next->Bytes))) {
      HasKeeper = true;
      return Event;
    }
  }
  return std::nullopt;
}

std::optional<ProcessEvent> LocalSupervisor::takeEvent() {
  if (!std::exchange(HasReportedStart, true))
    return ProcessEvent{ProcessEvent::Started, Child->pid()};
  // Take the child's event first and give it last: a keeper's final report is
  // in the socket by the time of its own exit, and must win.
  if (!ChildEvent)
    ChildEvent = Child->takeEvent();
  if (std::optional<ProcessEvent> Event = takeKeeperEvent())
    return Event;
  // A stopped keeper could neither report nor kill.
  if (HasKeeper && ChildEvent && !ChildEvent->isLast()) {
    Child->signal(SIGCONT);
    ChildEvent.reset();
  }
  return std::exchange(ChildEvent, std::nullopt);
}

std::optional<ProcessEvent> LocalSupervisor::next(Deadline Until) {
  for (bool HasWaited = false;; HasWaited = true) {
    if (std::optional<ProcessEvent> Event =
            HasEnded ? std::nullopt : takeEvent()) {
      HasEnded = Event->isLast() && !Event->Member;

      return Event;
    }

    std::unique_lock Lock(Mutex);
    for (ProcessCommand Command : std::exchange(Commands, {}))
      HasKeeper ? Backlog.push_back({Command.encode()})
                : applyDirectly(Command);
    short KeeperEvents = flushBacklog() ? POLLIN : POLLIN | POLLOUT;
    Lock.unlock();
    if (KillAt.hasPassed()) {
      Child->signalTree(SIGKILL);
      KillAt = Deadline::never();
    }
    if (HasWaited)
      return std::nullopt;

    pollfd Watched[] = {
        {Interrupts.fd(), POLLIN, 0},
        {HasEnded ? -1 : Child->eventFD(), POLLIN, 0},
        {KeeperIsOpen && !HasEnded ? Keeper.get() : -1, KeeperEvents, 0}};
    pollUntil(Watched, std::min(Until, KillAt));
    if (Watched[0].revents)
      Interrupts.clear();
  }
}

/// Queues the policy, and the code's environment, for the executor to find.
static Error askForSandbox(SpawnRequest &Request, const Ceiling &Imposed,
                           const Descriptor &Keeper) {
  Confinement Wanted = Confinement::takeFrom(Request.Process);
  Wanted.Imposed = Imposed;
  for (StringRef Name : make_first_range(Wanted.Environment))
    if (Name.empty() || Name.contains('='))
      return makeError("'" + Name + "' can't name an environment variable");
  Request.InheritsNothing = true;
  Request.Process.Environment[handoff::Sandbox] = "1";
  if (!Packet{Wanted.encode()}.send(Keeper, Packet::DontWait))
    return systemError("cannot hand the sandbox its policy and environment");
  return Error::success();
}

Expected<std::unique_ptr<Supervisor>>
startLocalExecutor(const LaunchOptions &Options, int In, int Out,
                   Descriptor Ring, const Ceiling &Imposed) {
  SpawnRequest Request;
  Request.Arguments = {Options.ExecutorPath, "filedescs=" + std::to_string(In) +
                                                 "," + std::to_string(Out)};
  append_range(Request.Arguments, Options.ExecutorArgs);
  Request.Process = Options;
  Request.Streams = {Options.StdinFD, Options.StdoutFD, Options.StderrFD};
  Request.Passed = {In, Out};
  Request.Foreground = Options.Foreground;
  Request.LeavesTerminal = !Options.Foreground;

  Expected<SocketPair> Keeper = SocketPair::create(SOCK_SEQPACKET);
  if (!Keeper)
    return Keeper.takeError();
  Expected<EventFD> Interrupts = EventFD::create();
  if (!Interrupts)
    return Interrupts.takeError();
  if (Options.Sandbox)
    if (Error Err = askForSandbox(Request, Imposed, Keeper->Near))
      return Err;
  Handoff Extras{std::move(Keeper->Far), std::move(Ring)};
  Extras.addTo(Request);

  Expected<std::unique_ptr<ChildProcess>> Child = ChildProcess::start(Request);
  if (!Child)
    return Child.takeError();
  auto Watcher = std::make_unique<LocalSupervisor>(
      std::move(*Child), std::move(Keeper->Near), std::move(*Interrupts),
      Options.Sandbox.has_value());
  if (Options.CPULimit && *Options.CPULimit % 1s != 0s)
    Watcher->send(
        {ProcessCommand::LimitCPU, uint64_t(Options.CPULimit->count())});
  return Watcher;
}

} // namespace outboard
