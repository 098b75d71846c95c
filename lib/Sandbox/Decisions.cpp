//===- Decisions.cpp - The calls that depend on more ----------------------===//

#include "Sandbox/Decisions.h"
#include "Process/ProcessTree.h"
#include "Sandbox/Attributes.h"

#include <csignal>
#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/stat.h>

using namespace llvm;

namespace outboard::sandbox {

static bool isOneOf(StringRef Name, std::initializer_list<StringRef> Names) {
  return is_contained(Names, Name);
}

/// For the calls that ordinary code makes only to probe, or can do without.
static int errnoForProbe(StringRef Name) {
  if (isOneOf(Name, {"", "clone3", "openat2", "fchmodat2", "pidfd_open",
                     "io_uring_setup", "inotify_init", "inotify_init1", "mseal",
                     "map_shadow_stack", "sched_setattr", "splice", "tee",
                     "sendfile"}) ||
      Name.starts_with("futex"))
    return ENOSYS;
  if (Name.contains("xattr"))
    return ENOTSUP;
  if (isOneOf(Name, {"utime", "utimes", "futimesat"}))
    return EACCES;
  if (isOneOf(Name, {"fcntl", "prctl", "personality", "setgroups"}) ||
      (Name.starts_with("set") && Name.ends_with("id")))
    return EPERM;
  return Name == "ioctl" ? ENOTTY : 0;
}

static bool isOwnThread(const Syscall &Call, pid_t Thread) {
  pid_t Process = processOf(Thread ? Thread : Call.thread());
  return Process && Process == processOf(Call.thread());
}

/// The member that it is, or descends from. An orphan and a parked process each
/// stand alone, and one from outside has none.
static pid_t rootOf(pid_t Process, const KeptFamily &Family) {
  while (std::optional<pid_t> Parent = parentOf(Process)) {
    if (*Parent == ::getpid() || Family.isParked(*Parent))
      return Process;
    Process = *Parent;
  }
  return 0;
}

static bool isOwnKin(const Syscall &Call, pid_t Target,
                     const KeptFamily &Family) {
  pid_t Root = rootOf(processOf(Target), Family);
  return Root && Root == rootOf(processOf(Call.thread()), Family);
}

int Decisions::decideSignal(const Syscall &Call,
                            const KeptFamily &Family) const {
  pid_t Target = Call.intAt(0);
  // A group counts as its leader, since nobody from outside would join it.
  if (Call.name() == "kill" && Target < -1 && Target != INT_MIN)
    Target = -Target;
  if (Target == Call.thread() || isOwnKin(Call, Target, Family))
    return Allow;
  if (Target > 0 && !processOf(Target))
    return ESRCH;
  int Signal = Call.intAt(StringRef(Call.name()).contains("tg") ? 2 : 1);
  return Signal ? int(Violation) : EPERM;
}

/// From within another job, a read of the terminal would stop all of that job.
int Decisions::decideGroup(const Syscall &Call,
                           const KeptFamily &Family) const {
  pid_t Group = Call.intAt(1);
  return !Group || Group == FirstGroup || isOwnKin(Call, Group, Family)
             ? int(Allow)
             : EPERM;
}

void Decisions::share(int Segment, bool IsWritable) {
  if (Segments.size() == PruneAt) {
    std::erase_if(Segments, [](const auto &Entry) {
      return SharedSegment::nameOf(Entry.first) != Entry.second.Name;
    });
    PruneAt = 2 * Segments.size() + 64;
  }
  Grant &Given = Segments[Segment];
  SharedSegment::Name Name = SharedSegment::nameOf(Segment);
  Given = {Name, IsWritable || (Given.IsWritable && Given.Name == Name)};
}

int Decisions::decideSegment(const Syscall &Call) const {
  auto Found = Segments.find(Call.intAt(0));
  if (Found == Segments.end() ||
      SharedSegment::nameOf(Found->first) != Found->second.Name)
    return EACCES;
  bool IsAllowed = Call.name() == "shmctl"
                       ? Call.intAt(1) == IPC_STAT
                       : Found->second.IsWritable || (Call[2] & SHM_RDONLY);
  return IsAllowed ? int(Allow) : EACCES;
}

/// It stays within the CPUs that it was launched with, which are the keeper's.
static int setAffinity(const Syscall &Call) {
  cpu_set_t Wanted{}, Allowed{};
  size_t Size = std::min<size_t>(Call.intAt(1), sizeof(Wanted));
  if (Call.read(Call[2], &Wanted, Size) != Size)
    return EFAULT;
  ::sched_getaffinity(0, sizeof(Allowed), &Allowed);
  CPU_AND(&Wanted, &Wanted, &Allowed);
  pid_t Thread = Call.intAt(0) ? Call.intAt(0) : Call.thread();
  return ::sched_setaffinity(Thread, sizeof(Wanted), &Wanted) ? errno : 0;
}

/// The soft limit may only be lowered.
static int setCPULimit(const Syscall &Call, uint64_t Address) {
  rlimit Wanted{}, Current{};
  if (Call.read(Address, &Wanted, sizeof(Wanted)) != sizeof(Wanted))
    return EFAULT;
  if (::prlimit(Call.thread(), RLIMIT_CPU, nullptr, &Current) != 0 ||
      Wanted.rlim_cur > Current.rlim_cur)
    return EPERM;
  return ::prlimit(Call.thread(), RLIMIT_CPU, &Wanted, nullptr) ? errno : 0;
}

int Decisions::decideLimit(const Syscall &Call) const {
  if (Call.name() == "setrlimit")
    return Call.intAt(0) == RLIMIT_CPU ? setCPULimit(Call, Call[1]) : EINVAL;
  if (!isOwnThread(Call, Call.intAt(0)))
    return Violation;
  if (Call.intAt(1) != RLIMIT_CPU || !Call[2])
    return Allow;
  // The keeper writes nothing into the caller, and so can't give the old one.
  return Call[3] ? EPERM : setCPULimit(Call, Call[2]);
}

/// The filter can't tell a mode from whatever was left in its register.
static bool isPlainOpen(const Syscall &Call) {
  size_t Position = Call.name() == "open" ? 1 : 2;
  int Flags = Call.intAt(Position), Access = Flags & O_ACCMODE;
  bool Creates = (Flags & O_CREAT) || (Flags & O_TMPFILE & ~O_DIRECTORY);
  return !Creates && Access != O_ACCMODE &&
         (Access != O_RDONLY || !(Flags & O_TRUNC));
}

int Decisions::decide(const Syscall &Call, KeptFamily &Family) {
  StringRef Name = Call.name();
  if (is_contained(Policy.AllowSyscalls, Name))
    return Allow;

  if (isOneOf(Name, {"kill", "tkill", "tgkill", "rt_sigqueueinfo",
                     "rt_tgsigqueueinfo"}))
    return decideSignal(Call, Family);
  if (Name == "fcntl" && Call.intAt(1) == F_SETOWN)
    return isOwnThread(Call, Call.intAt(2)) ? Allow : Violation;
  if (Name == "setpgid")
    return decideGroup(Call, Family);
  if (isOneOf(Name, {"setrlimit", "prlimit64"}))
    return decideLimit(Call);
  if (isOneOf(Name, {"sched_setparam", "sched_setscheduler"}))
    return isOwnThread(Call, Call.intAt(0)) ? Allow : Violation;
  if (Name == "setpriority")
    return Call.intAt(0) == PRIO_PROCESS && isOwnThread(Call, Call.intAt(1))
               ? Allow
               : Violation;
  if (Name == "sched_setaffinity")
    return isOwnThread(Call, Call.intAt(0)) ? setAffinity(Call) : Violation;
  // A checkpoint hides from /proc in this way. But where that is mounted with
  // hidepid, it hides from the keeper too.
  if (Name == "prctl" && Call.intAt(0) == PR_SET_DUMPABLE)
    return Files.mayRead("/proc") || parentOf(1) ? int(Allow) : EPERM;

  constexpr uint64_t AsForkDoes =
      CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID | SIGCHLD;
  if (Name == "clone" && Call[0] == AsForkDoes) {
    pid_t Process = processOf(Call.thread());
    if (Family.awaitsHold(Process))
      return Later;
    return Family.useFork(Process, [&] { return Call.allow(); }) ? Answered
                                                                 : Violation;
  }
  if (Name == "execve" && MayExecute)
    return MayExecute = !Call.allow(), Answered;

  if (isOneOf(Name, {"open", "openat"}))
    return isPlainOpen(Call) ? int(Allow) : EACCES;
  if (isOneOf(Name, {"creat", "mknod", "mknodat"}))
    return EACCES;
  if (isOneOf(Name, {"chmod", "fchmod", "fchmodat", "truncate", "utimensat"}) ||
      Name.contains("chown"))
    return changeAttribute(Call, Files);
  if (Name == "ioctl" && is_contained({TIOCSTI, TIOCLINUX}, Call.intAt(1)))
    return Violation;

  if (isOneOf(Name, {"shmat", "shmctl"}))
    return decideSegment(Call);
  if (isOneOf(Name, {"mmap", "memfd_create"}) && !Memory)
    return Allow;
  if (Name == "mmap")
    return Memory->mapShared(Call), Answered;
  if (Name == "memfd_create")
    return Memory->createFile(Call), Answered;

  // libc tries nscd's socket, and netlink, and does without.
  if (Name == "socketpair" ||
      (Name == "socket" && (Policy.AllowNetwork ||
                            !is_contained({AF_INET, AF_INET6}, Call.intAt(0)))))
    return EACCES;
  // Sent to the keeper, such a socket would hold it up in close().
  if (Name == "setsockopt")
    return Call.intAt(1) == SOL_SOCKET && Call.intAt(2) == SO_LINGER
               ? ENOPROTOOPT
               : int(Allow);

  int Errno = errnoForProbe(Name);
  return Errno ? Errno : Violation;
}

bool Decisions::answer(const Syscall &Call, KeptFamily &Family) {
  int Decided = decide(Call, Family);
  if (Decided == Allow)
    Call.allow();
  else if (Decided >= 0)
    Call.finish(Decided);
  if (Decided != Violation)
    return Decided != Later;

  pid_t Process = processOf(Call.thread());
  if (KeptProcess *Member = Family.memberWithPid(Process)) {
    Member->condemn({.What = ProcessEvent::Signaled,
                     .Value = SIGSYS,
                     .Text = "the sandbox forbids " + Call.name(),
                     .Syscall = Call.name()});
    // posix_spawn() has every signal blocked until its call has failed.
    ::tgkill(Process, Call.thread(), CrashRecord::SampleSignal);
    Call.finish(EPERM);
    Member->sample([&] { Member->signal(SIGKILL); }, Call.thread());
  } else if (Process) {
    // One of the code's children is its parent's to hear of.
    ::tgkill(Process, Call.thread(), SIGSYS);
    Call.finish(EPERM);
  }
  return true;
}

} // namespace outboard::sandbox
