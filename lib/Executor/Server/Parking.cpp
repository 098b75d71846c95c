//===- Parking.cpp - Becoming a checkpoint, and coming back ---------------===//

#include "Executor/Server/Parking.h"
#include "Executor/JIT/Quiescence.h"
#include "Executor/JIT/StandardStreams.h"
#include "Protocol/FamilyMessages.h"
#include "Protocol/ProcessMessages.h"
#include "Support/Error.h"
#include "Support/SPS.h"
#include "System/Packets.h"
#include "System/Signals.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Errno.h"
#include "llvm/Support/SaveAndRestore.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace llvm;

namespace outboard {

static bool tell(const Descriptor &Keeper, const FamilyMessage &Message,
                 Descriptor File = {}) {
  Packet Whole{Message.encode()};
  if (File)
    Whole.Files.push_back(std::move(File));
  return Whole.send(Keeper, Packet::Wait);
}

static std::vector<std::string> listOtherThreads(const Descriptor &Lifeline) {
  // The directory has a link for each thread, and the usual two.
  struct stat Tasks = {};
  if (::stat("/proc/self/task", &Tasks) != 0 || Tasks.st_nlink == 3)
    return {};
  std::vector<std::string> Threads = {"one that can't be listed"};
  std::optional<SocketPair> Ends =
      expectedToOptional(SocketPair::create(SOCK_SEQPACKET));
  if (!Ends ||
      !tell(Lifeline, {FamilyMessage::ListThreads, uint64_t(::gettid())},
            std::move(Ends->Far)))
    return Threads;
  pollfd Ready{Ends->Near.get(), POLLIN, 0};
  pollUntil(Ready, Deadline::never());
  std::optional<Packet> Answer = Packet::receive(Ends->Near);
  if (std::vector<std::string> Listed;
      Answer && decodeSPS<sps::SPSSequence<sps::SPSString>>(
                    asBytes(Answer->Bytes), Listed))
    return Listed;
  return Threads;
}

Parking::Parking(Descriptor NewLifeline, Delegate &Owner, int (*SetApart)())
    : Owner(Owner), SetApart(SetApart),
      SharedGroup(::getpgrp() == ::getpid() ? 0 : ::getpgrp()) {
  adoptLifeline(std::move(NewLifeline));
  ::pthread_atfork(
      prepareFork,
      [] {
        if (Active)
          Active->Owner.afterFork(/*IsChild=*/false);
      },
      [] {
        if (Active)
          Active->Owner.afterFork(/*IsChild=*/true);
      });
}

void Parking::prepareFork() {
  if (!Active)
    return;
  if (!Active->OtherThreads)
    Active->OtherThreads = listOtherThreads(Active->Lifeline);
  Active->Owner.beforeFork();
}

void Parking::adoptLifeline(Descriptor New) {
  Lifeline = std::move(New);
  Lifeline.moveOutOfTheWay();
  LifelineIdentity = Lifeline.identity();
}

//===----------------------------------------------------------------------===//
// The process that goes on
//===----------------------------------------------------------------------===//

/// Also takes back its SIGCHLD, which must be blocked.
static void reapQuietly(pid_t Child) {
  sys::RetryAfterSignal(-1, ::waitpid, Child, nullptr, 0);
  sigset_t Only = signalSet({SIGCHLD});
  siginfo_t Info;
  timespec NoTime{};
  if (::sigtimedwait(&Only, &Info, &NoTime) == SIGCHLD && Info.si_pid != Child)
    ::kill(::getpid(), SIGCHLD);
}

static Error otherThreadsError(ArrayRef<std::string> Threads) {
  constexpr size_t MaxNamed = 4;
  return makeError("the executor has " + Twine(Threads.size()) +
                   (Threads.size() == 1 ? " other thread" : " other threads") +
                   ", which a checkpoint would lose: " +
                   join(Threads.take_front(MaxNamed), ", ") +
                   (Threads.size() > MaxNamed ? ", ..." : "") +
                   "; join first, or set AllowThreads");
}

Expected<std::optional<MemberFiles>> Parking::park(uint64_t Checkpoint,
                                                   bool AllowThreads) {
  if (Lifeline.identity() != LifelineIdentity)
    return makeError("the code has closed the executor's socket to its keeper");
  Expected<SocketPair> Keeper = SocketPair::create(SOCK_SEQPACKET);
  if (!Keeper)
    return Keeper.takeError();
  Expected<Pipe> Verdict = Pipe::create();
  if (!Verdict)
    return Verdict.takeError();
  if (!tell(Lifeline, {FamilyMessage::Parking, Checkpoint},
            std::move(Keeper->Near)))
    return systemError("cannot reach the keeper");

  flushStreams();
  PausedOpenMP Paused;
  BlockedSignals Blocked;
  SaveAndRestore<Parking *> Busy(Active, this);
  OtherThreads.reset();
  pid_t Child = ::fork();
  if (Child < 0)
    return systemError("cannot fork");
  bool IsRefused = !AllowThreads && !OtherThreads->empty();
  if (Child == 0) {
    if (IsRefused)
      ::_exit(0);
    Verdict->Read.reset();
    return becomeParked(std::move(Keeper->Far), std::move(Verdict->Write));
  }

  Verdict->Write.reset();
  int Errno = 0;
  bool HasVerdict =
      !IsRefused && sys::RetryAfterSignal(-1, ::read, Verdict->Read.get(),
                                          &Errno, sizeof(Errno)) > 0;
  reapQuietly(Child);
  if (IsRefused)
    return otherThreadsError(*OtherThreads);
  if (!HasVerdict)
    return makeError("the fork died; did one of its fork handlers crash?");
  if (Errno)
    return systemError("cannot fork", Errno);
  return std::nullopt;
}

//===----------------------------------------------------------------------===//
// The parked process
//===----------------------------------------------------------------------===//

MemberFiles Parking::becomeParked(Descriptor Keeper, Descriptor Verdict) {
  pid_t Child = ::fork();
  int Errno = Child < 0 ? errno : 0;
  if (Child == 0) {
    // What is sent to a running process's group isn't meant for its past.
    ::setpgid(0, 0);
    // Or code that may read /proc could read, and write, its memory.
    if (isConfined())
      ::prctl(PR_SET_DUMPABLE, 0);
    Lifeline.reset();
    Owner.parked(!OtherThreads->empty());
    tell(Keeper, {FamilyMessage::Started, uint64_t(::getpid())});
  }
  if (Child <= 0)
    std::ignore = ::write(Verdict.get(), &Errno, sizeof(Errno));
  if (Child != 0)
    ::_exit(0);
  Verdict.reset();

  struct sigaction Default = {}, Programs;
  ::sigaction(SIGCHLD, &Default, &Programs);
  char Name[16];
  ::prctl(PR_GET_NAME, Name);
  ::prctl(PR_SET_NAME, "outboard-parked");
  MemberFiles Files = serveKeeper(Keeper);
  ::prctl(PR_SET_NAME, Name);
  ::sigaction(SIGCHLD, &Programs, nullptr);
  return Files;
}

/// As wait4() would give it.
static int waitStatusOf(const siginfo_t &Info) {
  switch (Info.si_code) {
  case CLD_EXITED:
    return W_EXITCODE(Info.si_status, 0);
  case CLD_KILLED:
  case CLD_DUMPED:
    return W_EXITCODE(0, Info.si_status);
  case CLD_CONTINUED:
    return 0xffff;
  default:
    return W_STOPCODE(Info.si_status);
  }
}

static void passOnStatuses(const Descriptor &Keeper) {
  for (;;) {
    siginfo_t Info{};
    FamilyMessage Change{FamilyMessage::ChildChanged};
    // libc's waitid() doesn't give the usage.
    ::syscall(SYS_waitid, P_ALL, 0, &Info,
              WEXITED | WSTOPPED | WCONTINUED | WNOHANG | WNOWAIT,
              &Change.Usage);
    if (!Info.si_pid)
      return;
    Change.Value = Info.si_pid;
    Change.Status = waitStatusOf(Info);
    tell(Keeper, Change);
    // It may have changed again since, and then that is for the next turn.
    int Seen = WIFSTOPPED(Change.Status)     ? WSTOPPED
               : WIFCONTINUED(Change.Status) ? WCONTINUED
                                             : WEXITED;
    ::waitid(P_PID, Info.si_pid, &Info, Seen | WNOHANG);
  }
}

MemberFiles Parking::serveKeeper(const Descriptor &Keeper) {
  std::optional<Descriptor> Signals =
      expectedToOptional(openSignalFD(signalSet({SIGCHLD})));
  while (Signals) {
    pollfd Watched[] = {{Keeper.get(), POLLIN, 0}, {Signals->get(), POLLIN, 0}};
    pollUntil(Watched, Deadline::never());
    if (signalfd_siginfo Info; Watched[1].revents) {
      std::ignore = ::read(Signals->get(), &Info, sizeof(Info));
      passOnStatuses(Keeper);
    }
    std::optional<Packet> Request =
        Watched[0].revents ? Packet::receive(Keeper) : std::nullopt;
    if (!Request)
      continue;
    std::optional<ProcessCommand> Command =
        ProcessCommand::decode(asBytes(Request->Bytes));
    if (!Command)
      break;
    std::optional<MemberFiles> Files =
        MemberFiles::from(Command->Files, std::move(Request->Files));
    pid_t Child = Files ? ::fork() : -1;
    if (Child == 0) {
      Signals.reset();
      becomeMember(*Files, *Command);
      return std::move(*Files);
    }
    if (Child < 0 && Files)
      tell((*Files)[MemberFiles::Lifeline],
           {FamilyMessage::ForkFailed, uint64_t(errno)});
  }
  ::_exit(0);
}

//===----------------------------------------------------------------------===//
// A new member
//===----------------------------------------------------------------------===//

void Parking::becomeMember(MemberFiles &Files, const ProcessCommand &Command) {
  ::setpgid(0, SharedGroup);
  if (isConfined()) {
    if (int Errno = Command.IsBranch ? SetApart() : 0) {
      tell(Files[MemberFiles::Lifeline],
           {FamilyMessage::ForkFailed, uint64_t(Errno)});
      ::_exit(1);
    }
    ::prctl(PR_SET_DUMPABLE, 1);
  }
  // Its parent may go first, so PR_SET_PDEATHSIG won't do. The keeper has set
  // the lifeline up to kill its owner.
  adoptLifeline(std::move(Files[MemberFiles::Lifeline]));
  ::fcntl(Lifeline.get(), F_SETOWN, ::getpid());
  if (!tell(Lifeline, {FamilyMessage::Started, uint64_t(::getpid())}))
    ::_exit(1);

  Owner.redirectOutput(std::move(Files[MemberFiles::Stdout]),
                       std::move(Files[MemberFiles::Stderr]));
  if (Command.MemoryLimit)
    Owner.limitMemory(Command.MemoryLimit);
}

} // namespace outboard
