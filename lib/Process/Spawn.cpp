//===- Spawn.cpp - Starting a program -------------------------------------===//
///
/// \file
/// fork() copies the page tables of a host that may be huge, and posix_spawn()
/// can't set limits or a death signal. So the child borrows this process's
/// memory until it calls exec, and in that time makes system calls only.
///
//===----------------------------------------------------------------------===//

#include "Process/Spawn.h"
#include "Support/Error.h"
#include "System/Descriptor.h"
#include "System/Signals.h"
#include "System/Time.h"
#include "System/Uninstrumented.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Program.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace llvm;

namespace outboard {

char ExecFailed::ID;
void ExecFailed::log(raw_ostream &OS) const {
  OS << "cannot run '" << Path << "': " << convertToErrorCode().message();
}
std::error_code ExecFailed::convertToErrorCode() const {
  return {Errno, std::generic_category()};
}

namespace {
enum class SpawnStep { None, Streams, Directory, Limits, CPUs, Nice, Exec };

/// All that the child needs, worked out beforehand.
struct SpawnPlan {
  const char *Path;
  char **Argv, **Envp;
  const char *Directory;
  int Streams[3];
  const int *Passed, *PassedEnd;
  const rlimit *CPULimit, *DataLimit;
  const cpu_set_t *CPUs;
  const int *Priority;
  const sigset_t *Mask;
  bool Foreground, KeepsDescriptors, LeavesTerminal;
  int DeathSignal;
  pid_t Parent;

  SpawnStep Failed = SpawnStep::None;
  int Errno = 0;
};
} // namespace

OUTBOARD_UNINSTRUMENTED static SpawnStep becomeProgram(const SpawnPlan &P) {
  // The host's handlers must not run here, on the host's memory.
  for (int Signal = 1; Signal < NSIG; ++Signal) {
    RawSignalAction Action;
    static const RawSignalAction Default{};
    if (::syscall(SYS_rt_sigaction, Signal, nullptr, &Action, 8) == 0 &&
        reinterpret_cast<uintptr_t>(Action.Handler) >
            reinterpret_cast<uintptr_t>(SIG_IGN))
      Default.installFor(Signal);
  }
  ::syscall(SYS_prctl, PR_SET_PDEATHSIG, P.DeathSignal);
  if (::syscall(SYS_getppid) != P.Parent)
    return SpawnStep::None;

  for (int Target = 0; Target != 3; ++Target)
    if (P.Streams[Target] != Target &&
        ::syscall(SYS_dup3, P.Streams[Target], Target, 0) < 0)
      return SpawnStep::Streams;
  if (!P.Foreground)
    ::syscall(SYS_setpgid, 0, 0);
  if (!P.KeepsDescriptors)
    closeRange(3, ~0U, /*OnlyOnExec=*/true);
  if (P.LeavesTerminal)
    ::syscall(SYS_ioctl, STDIN_FILENO, TIOCNOTTY);
  for (const int *FD = P.Passed; FD != P.PassedEnd; ++FD)
    ::syscall(SYS_fcntl, *FD, F_SETFD, 0);

  if (P.Directory && ::syscall(SYS_chdir, P.Directory) != 0)
    return SpawnStep::Directory;
  if ((P.CPULimit && ::syscall(SYS_setrlimit, RLIMIT_CPU, P.CPULimit) != 0) ||
      (P.DataLimit && ::syscall(SYS_setrlimit, RLIMIT_DATA, P.DataLimit) != 0))
    return SpawnStep::Limits;
  if (P.CPUs && ::syscall(SYS_sched_setaffinity, 0, sizeof(*P.CPUs), P.CPUs))
    return SpawnStep::CPUs;
  if (P.Priority && ::syscall(SYS_setpriority, PRIO_PROCESS, 0, *P.Priority))
    return SpawnStep::Nice;

  ::syscall(SYS_rt_sigprocmask, SIG_SETMASK, P.Mask, nullptr, 8);
  ::syscall(SYS_execve, P.Path, P.Argv, P.Envp);
  return SpawnStep::Exec;
}

OUTBOARD_UNINSTRUMENTED static int runChild(void *Argument) {
  SpawnPlan &P = *static_cast<SpawnPlan *>(Argument);
  P.Failed = becomeProgram(P);
  P.Errno = errno;
  return 127;
}

// glibc's own name for clone(), which sanitizers don't take for a fork.
extern "C" int __clone(int (*Body)(void *), void *Stack, int Flags,
                       void *Argument, ...);

static Expected<std::string> locate(const std::string &Name) {
  const StringRef DefaultPath[] = {"/bin", "/usr/bin"};
  ErrorOr<std::string> Found =
      Name.empty() ? make_error_code(std::errc::no_such_file_or_directory)
                   : sys::findProgramByName(Name, std::getenv("PATH")
                                                      ? ArrayRef<StringRef>()
                                                      : DefaultPath);
  if (!Found)
    return make_error<ExecFailed>(Name, Found.getError().value());
  // The child changes directory before it looks for the file.
  SmallString<256> Path(*Found);
  std::ignore = sys::fs::make_absolute(Path);
  return std::string(Path);
}

static Expected<std::vector<std::string>>
environmentFor(const ProcessOptions &O, char **Inherited) {
  std::vector<std::string> Entries;
  for (char **Entry = Inherited; Entry && *Entry; ++Entry)
    if (!O.Environment.count(StringRef(*Entry).split('=').first.str()))
      Entries.emplace_back(*Entry);
  for (const auto &[Name, Value] : O.Environment) {
    if (Name.empty() || StringRef(Name).contains('='))
      return makeError("'" + Name + "' can't name an environment variable");
    if (Value)
      Entries.push_back(Name + "=" + *Value);
  }
  return Entries;
}

static std::vector<char *> pointersTo(std::vector<std::string> &Strings) {
  std::vector<char *> Pointers;
  Pointers.reserve(Strings.size() + 1);
  for (std::string &String : Strings)
    Pointers.push_back(String.data());
  Pointers.push_back(nullptr);
  return Pointers;
}

/// Never above the hard limit that this process already has.
static rlimit lowered(int Resource, rlim_t Soft, rlim_t Hard) {
  rlimit Current{};
  ::getrlimit(Resource, &Current);
  return {std::min(Soft, Current.rlim_max), std::min(Hard, Current.rlim_max)};
}

static Error describeFailure(const SpawnPlan &P, const SpawnRequest &Request) {
  const ProcessOptions &O = Request.Process;
  switch (P.Failed) {
  case SpawnStep::None:
    return Error::success();
  case SpawnStep::Streams:
    return systemError("cannot redirect the standard streams", P.Errno);
  case SpawnStep::Directory:
    return systemError("cannot change to directory '" + O.Directory + "'",
                       P.Errno);
  case SpawnStep::Limits:
    return systemError("cannot set the resource limits", P.Errno);
  case SpawnStep::CPUs:
    return makeError(
        "cannot run on CPUs " +
        join(map_range(O.CPUs, [](unsigned N) { return utostr(N); }), ",") +
        ": none of them is available");
  case SpawnStep::Nice:
    return systemError("cannot change the niceness by " + Twine(O.Nice),
                       P.Errno);
  case SpawnStep::Exec:
    return make_error<ExecFailed>(Request.Arguments.front(), P.Errno);
  }
  llvm_unreachable("invalid SpawnStep");
}

Expected<pid_t> spawn(const SpawnRequest &Request, const sigset_t &Mask) {
  const ProcessOptions &O = Request.Process;
  Expected<std::string> Path = locate(Request.Arguments.front());
  if (!Path)
    return Path.takeError();
  Expected<std::vector<std::string>> Environment =
      environmentFor(O, Request.InheritsNothing ? nullptr : environ);
  if (!Environment)
    return Environment.takeError();
  std::vector<std::string> Arguments = Request.Arguments;
  std::vector<char *> Argv = pointersTo(Arguments);
  std::vector<char *> Envp = pointersTo(*Environment);

  // The kernel counts whole seconds. A second after SIGXCPU it sends SIGKILL.
  rlim_t Seconds =
      std::chrono::ceil<std::chrono::seconds>(O.CPULimit.value_or(0s)).count();
  rlimit CPULimit = lowered(RLIMIT_CPU, Seconds, Seconds + 1);
  rlim_t Bytes = O.MemoryLimit.value_or(0);
  rlimit DataLimit = lowered(RLIMIT_DATA, Bytes, Bytes);
  cpu_set_t CPUs;
  CPU_ZERO(&CPUs);
  for (unsigned CPU : O.CPUs)
    CPU_SET(CPU, &CPUs);
  int Priority = ::getpriority(PRIO_PROCESS, 0) + std::clamp(O.Nice, -40, 40);

  SpawnPlan P{.Path = Path->c_str(),
              .Argv = Argv.data(),
              .Envp = Envp.data(),
              .Directory = O.Directory.empty() ? nullptr : O.Directory.c_str(),
              .Streams = {0, 1, 2},
              .Passed = Request.Passed.data(),
              .PassedEnd = Request.Passed.data() + Request.Passed.size(),
              .CPULimit = O.CPULimit ? &CPULimit : nullptr,
              .DataLimit = O.MemoryLimit ? &DataLimit : nullptr,
              .CPUs = O.CPUs.empty() ? nullptr : &CPUs,
              .Priority = O.Nice ? &Priority : nullptr,
              .Mask = &Mask,
              .Foreground = Request.Foreground,
              .KeepsDescriptors =
                  Request.Foreground && !Request.InheritsNothing,
              .LeavesTerminal = Request.LeavesTerminal,
              .DeathSignal = Request.DeathSignal,
              .Parent = ::getpid()};

  // Copies, so that swapping two streams doesn't overwrite the second's source.
  Descriptor Sources[3];
  for (int Target = 0; Target != 3; ++Target) {
    if (Request.Streams[Target] == Target)
      continue;
    if (Error Err = Descriptor::duplicate(Request.Streams[Target])
                        .moveInto(Sources[Target]))
      return Err;
    P.Streams[Target] = Sources[Target].get();
  }

  BlockedSignals Blocked;
  alignas(16) char Stack[32 * 1024];
  pid_t Pid =
      __clone(runChild, std::end(Stack), CLONE_VM | CLONE_VFORK | SIGCHLD, &P);
  if (Pid < 0)
    return systemError("cannot start a process");
  if (Error Err = describeFailure(P, Request)) {
    ::waitpid(Pid, nullptr, 0);
    return Err;
  }
  return Pid;
}

} // namespace outboard
