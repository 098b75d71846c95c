//===- Sandbox.cpp - Confining an executor --------------------------------===//

#include "Sandbox/Sandbox.h"
#include "Process/Handoff.h"
#include "Process/Keeper.h"
#include "Process/ProcessTree.h"
#include "Process/Warden.h"
#include "Protocol/Environment.h"
#include "Sandbox/Decisions.h"
#include "Support/Error.h"
#include "Support/SPS.h"
#include "System/Packets.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

using namespace llvm;

namespace outboard::sandbox {

namespace {
class PolicyWarden final : public Warden {
public:
  PolicyWarden(const Confinement &Wanted, FileRules NewFiles, bool WillRelaunch)
      : Policy(Wanted.Policy), Files(std::move(NewFiles)),
        Memory(Wanted.MemoryLimit),
        Judge(Wanted, Files, Memory ? &*Memory : nullptr, WillRelaunch) {}

  Error confine(const Descriptor &Lifeline) override;
  ArrayRef<Descriptor> descriptors() const override { return Files.pinned(); }
  void begin(const Descriptor &Lifeline) override;
  Deadline watch(std::vector<pollfd> &Watched) const override {
    Watched.push_back({Listener.get(), POLLIN, 0});
    return Memory ? Memory->due() : Deadline::never();
  }
  void serve(const pollfd &Polled, KeptFamily &Family,
             function_ref<void()> CatchUp) override;
  void share(int Segment, bool IsWritable) override {
    Judge.share(Segment, IsWritable);
  }
  void censor(ProcessEvent &Event) const override;

private:
  const SandboxPolicy Policy;
  FileRules Files;
  std::optional<MemoryMeter> Memory;
  Decisions Judge;
  Descriptor Listener;
  /// By process, a checkpoint's fork that has overtaken its Hold.
  std::map<pid_t, Syscall> Waiting;
};
} // namespace

/// A core file would be written outside the policy. The hard limit on CPU time
/// has to stay a second above the soft one, so Decisions guards that gap.
static void freezeLimits() {
  for (int Resource = 0; Resource != RLIMIT_NLIMITS; ++Resource) {
    rlimit Limit{};
    if (Resource != RLIMIT_CORE)
      ::getrlimit(Resource, &Limit);
    Limit.rlim_max =
        std::min(Limit.rlim_max,
                 SaturatingAdd<rlim_t>(Limit.rlim_cur, Resource == RLIMIT_CPU));
    ::setrlimit(Resource, &Limit);
  }
}

Error PolicyWarden::confine(const Descriptor &Lifeline) {
  freezeLimits();
  if (Error Err = Files.enforce())
    return Err;
  Packet Handover{"listener"};
  if (Error Err = installFilter(Policy).moveInto(Handover.Files.emplace_back()))
    return Err;
  return Handover.send(Lifeline, Packet::Wait)
             ? Error::success()
             : systemError("cannot reach the keeper");
}

void PolicyWarden::begin(const Descriptor &Lifeline) {
  pollfd Ready{Lifeline.get(), POLLIN, 0};
  pollUntil(Ready, Deadline::never());
  if (std::optional<Packet> Handover = Packet::receive(Lifeline);
      Handover && !Handover->Files.empty())
    Listener = std::move(Handover->Files.front());
}

void PolicyWarden::serve(const pollfd &Polled, KeptFamily &Family,
                         function_ref<void()> CatchUp) {
  if (Polled.revents & POLLIN) {
    std::optional<Syscall> Call = Syscall::receive(Listener);
    CatchUp();
    if (Call && !Judge.answer(*Call, Family))
      Waiting[processOf(Call->thread())] = *Call;
  } else if (Polled.revents) {
    Listener.reset();
  }
  std::erase_if(Waiting, [&](const auto &Entry) {
    return Judge.answer(Entry.second, Family);
  });
  if (Memory && Memory->due().hasPassed())
    Memory->check(Family);
}

void PolicyWarden::censor(ProcessEvent &Event) const {
  for (RawStackFrame &Frame : Event.Stack) {
    SmallString<128> Path;
    if (!sys::fs::real_path(Frame.Module, Path) && Files.mayRead(Path) &&
        !Files.mayWrite(Path) && Path.size() <= 512)
      Frame.Module = Path.str();
    else if (!Frame.Module.empty())
      Frame.Module =
          "[" + sys::path::filename(Frame.Module).trim("[]").str() + "]";
  }
}

static Error checkCalls(const Confinement &Wanted) {
  const SandboxPolicy &Own = Wanted.Policy;
  const SandboxPolicy &Most =
      Wanted.Imposed.Policy ? *Wanted.Imposed.Policy : Own;
  auto Refuse = [](const Twine &What) {
    return makeError("the server's policy doesn't allow " + What);
  };
  if (Own.AllowNetwork && !Most.AllowNetwork)
    return Refuse("the network");
  if (Own.AllowProcesses && !Most.AllowProcesses)
    return Refuse("processes");
  for (const std::string &Name : Own.AllowSyscalls) {
    if (!isSyscallName(Name))
      return makeError("there is no system call '" + Name + "' to allow");
    if (!is_contained(Most.AllowSyscalls, Name))
      return Refuse("the system call " + Name);
  }
  return Error::success();
}

static Expected<FileRules> prepare(const Confinement &Wanted) {
  if (Error Err = checkCalls(Wanted))
    return Err;
  std::string Self = std::to_string(::getpid());
  if (!sys::fs::exists("/proc/self/task/" + Self + "/children"))
    return makeError(
        "it needs /proc, of this pid namespace and with CONFIG_PROC_CHILDREN");
  return FileRules::create(Wanted);
}

/// The keeper does without them too, since it acts for the code.
static Error dropPrivileges() {
  __user_cap_header_struct Header{_LINUX_CAPABILITY_VERSION_3, 0};
  __user_cap_data_struct None[_LINUX_CAPABILITY_U32S_3] = {};
  if (::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      ::syscall(SYS_capset, &Header, None) != 0)
    return systemError("cannot give up its privileges");
  return Error::success();
}

static bool isReadAtStart(StringRef Variable) {
  return Variable.starts_with("LD_") || Variable.starts_with("GLIBC_") ||
         Variable.starts_with("MALLOC_") ||
         is_contained({handoff::ThreadAlignment, handoff::ExecutableStack,
                       handoff::OwnAllocator, handoff::Preload},
                      Variable);
}

static Expected<bool> enter(const Descriptor &Controller) {
  std::optional<Packet> First = Packet::receive(Controller);
  std::optional<Confinement> Wanted =
      First ? Confinement::decode(asBytes(First->Bytes)) : std::nullopt;
  if (!Wanted)
    return makeError("no policy was handed over");
  Expected<FileRules> Files = prepare(*Wanted);
  if (!Files)
    return Files.takeError();
  if (Error Err = dropPrivileges())
    return Err;

  bool WillRelaunch =
      any_of(make_first_range(Wanted->Environment), isReadAtStart);
  PolicyWarden Guard(*Wanted, std::move(*Files), WillRelaunch);
  Expected<Descriptor> ForKeeper = Descriptor::duplicate(Controller.get());
  if (!ForKeeper)
    return ForKeeper.takeError();
  Expected<KeptBy> Ties = forkKeeper(std::move(*ForKeeper), &Guard);
  if (!Ties)
    return Ties.takeError();
  Handoff::leaveInEnvironment(Wanted->Environment, std::move(Ties->RecordFile),
                              std::move(Ties->Lifeline));
  return WillRelaunch;
}

bool enterIfAsked() {
  // It is closed before any of the code can run.
  std::optional<Descriptor> Controller = Handoff::takeSandboxRequest();
  if (!Controller)
    return false;
  Expected<bool> WillRelaunch = enter(*Controller);
  if (WillRelaunch)
    return *WillRelaunch;
  ProcessEvent Failure{ProcessEvent::FailedToStart, 0,
                       "cannot make the sandbox: " +
                           toString(WillRelaunch.takeError())};
  Packet{Failure.encode()}.send(*Controller, Packet::Wait);
  ::_exit(1);
}

int setApart() { return FileRules::enterSubdomain(); }

Error settle(Ceiling &Imposed) {
  auto Resolve = [](std::string &Path) {
    if (SmallString<128> Real; !sys::fs::real_path(Path, Real))
      Path = Real.str();
  };
  Resolve(Imposed.KeyFile);
  if (!Imposed.Policy)
    return Error::success();
  for_each(concat<std::string>(Imposed.Policy->AllowRead,
                               Imposed.Policy->AllowWrite),
           Resolve);
  if (Error Err = prepare({.Policy = *Imposed.Policy,
                           .Imposed = {.KeyFile = Imposed.KeyFile}})
                      .takeError())
    return makeError("cannot make the sandbox: " + toString(std::move(Err)));
  return Error::success();
}

} // namespace outboard::sandbox
