//===- ChildProcess.cpp - A child, from spawn to reaping ------------------===//

#include "Process/ChildProcess.h"
#include "Process/ProcessTree.h"
#include "System/Signals.h"
#include "System/Time.h"

#include <sys/resource.h>
#include <sys/wait.h>

using namespace llvm;

namespace outboard {

ProcessEvent eventForWaitStatus(int Status, const rusage &Usage) {
  if (WIFSTOPPED(Status))
    return {ProcessEvent::Stopped, WSTOPSIG(Status)};
  if (WIFCONTINUED(Status))
    return {ProcessEvent::Continued};
  ProcessEvent End =
      WIFEXITED(Status)
          ? ProcessEvent{ProcessEvent::Exited, WEXITSTATUS(Status)}
          : ProcessEvent{ProcessEvent::Signaled, WTERMSIG(Status)};
  auto ToDuration = [](timeval T) { return T.tv_sec * 1s + T.tv_usec * 1us; };
  End.CPUTime = ToDuration(Usage.ru_utime) + ToDuration(Usage.ru_stime);
  End.MaxResidentBytes = uint64_t(Usage.ru_maxrss) * 1024;
  return End;
}

Expected<std::unique_ptr<ChildProcess>>
ChildProcess::start(const SpawnRequest &Request) {
  Expected<EventFD> HasEvent = EventFD::create();
  if (!HasEvent)
    return HasEvent.takeError();
  std::unique_ptr<ChildProcess> Child(new ChildProcess(std::move(*HasEvent)));

  sigset_t Mask = signalSet({});
  if (Request.Foreground)
    ::pthread_sigmask(SIG_BLOCK, nullptr, &Mask);

  std::optional<Expected<pid_t>> Spawned;
  auto SpawnAndWatch = [&, &Self = *Child] {
    Expected<pid_t> Result = spawn(Request, Mask);
    bool IsRunning = bool(Result);
    {
      std::lock_guard Lock(Self.Mutex);
      Self.Pid = IsRunning ? *Result : 0;
      Spawned.emplace(std::move(Result));
    }
    Self.Changed.notify_all();
    if (IsRunning)
      Self.watch();
  };
  if (Error Err = Thread::start("outboard-parent", SpawnAndWatch)
                      .moveInto(Child->Parent))
    return Err;
  {
    std::unique_lock Lock(Child->Mutex);
    Child->Changed.wait(Lock, [&] { return Spawned.has_value(); });
  }
  if (!*Spawned)
    return Spawned->takeError();
  return Child;
}

ChildProcess::~ChildProcess() {
  signalTree(SIGKILL);
  Parent.join();
}

void ChildProcess::watch() {
  for (;;) {
    // Look first, and reap under the lock, so that no signal meets a reused
    // pid.
    siginfo_t Info;
    if (::waitid(P_PID, Pid, &Info,
                 WEXITED | WSTOPPED | WCONTINUED | WNOWAIT) != 0 &&
        errno == EINTR)
      continue;

    std::lock_guard Lock(Mutex);
    int Status = 0;
    rusage Usage{};
    pid_t Found =
        ::wait4(Pid, &Status, WNOHANG | WUNTRACED | WCONTINUED, &Usage);
    if (Found == 0)
      continue;
    Events.push_back(
        Found > 0
            ? eventForWaitStatus(Status, Usage)
            : ProcessEvent{ProcessEvent::Lost, 0,
                           "its wait status is lost, because this process "
                           "ignores SIGCHLD or has reaped it"});
    HasEvent.set();
    if (Events.back().isLast()) {
      HasEnded = true;
      Changed.notify_all();
      return;
    }
  }
}

std::optional<ProcessEvent> ChildProcess::takeEvent() {
  std::lock_guard Lock(Mutex);
  if (Events.empty())
    return std::nullopt;
  ProcessEvent Event = std::move(Events.front());
  Events.pop_front();
  if (Events.empty())
    HasEvent.clear();
  return Event;
}

bool ChildProcess::waitForEnd(Deadline Until) {
  std::unique_lock Lock(Mutex);
  return waitUntil(Changed, Lock, Until, [&] { return HasEnded; });
}

void ChildProcess::signal(int Signal) {
  std::lock_guard Lock(Mutex);
  if (Pid && !HasEnded)
    ::kill(Pid, Signal);
}

void ChildProcess::signalGroup(int Signal) {
  std::lock_guard Lock(Mutex);
  if (Pid && !HasEnded)
    ::kill(-Pid, Signal);
}

void ChildProcess::signalTree(int Signal) {
  std::lock_guard Lock(Mutex);
  if (!Pid || HasEnded)
    return;
  // The child goes last: its death would hide its descendants.
  signalDescendants(Pid, Signal);
  ::kill(Pid, Signal);
}

} // namespace outboard
