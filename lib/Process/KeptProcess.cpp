//===- KeptProcess.cpp - One running process, as its keeper sees it -------===//

#include "Process/KeptProcess.h"
#include "Process/ProcessTree.h"
#include "System/Futex.h"
#include "System/Time.h"

#include <climits>
#include <csignal>
#include <sys/mman.h>
#include <unistd.h>

using namespace llvm;

namespace outboard {

/// How long a sample may hold up SIGTERM.
static constexpr Duration SampleTime = 250ms;

Expected<Descriptor> createRecordFile() {
  return Descriptor::createSealedMemory("outboard-crash", sizeof(CrashRecord));
}

Expected<Mapping> mapRecord(const Descriptor &File) {
  return Mapping::create(sizeof(CrashRecord), PROT_READ | PROT_WRITE,
                         MAP_SHARED, File.get());
}

/// A confined parent may have reaped it and said nothing, and then the pid
/// could be anybody's.
bool KeptProcess::isThere() const {
  return Pid && !Ending && (!IsConfined || isDescendant(Pid));
}

void KeptProcess::condemn(ProcessEvent Reason) {
  if (!Sentence)
    Sentence = std::move(Reason);
}

void KeptProcess::signal(int Signal) const {
  if (isThere())
    ::kill(Pid, Signal);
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

void KeptProcess::sample(function_ref<void()> Then, pid_t Thread) {
  if (!isThere())
    return Then();
  CrashRecord &Capture = record();
  if (takesSamples(Pid)) {
    // The handler holds the program until it is released. Otherwise the sample
    // would cut a sleep short, and the program would run on.
    auto Ask = [&](pid_t Each) {
      return Each && ::tgkill(Pid, Each, CrashRecord::SampleSignal) == 0;
    };
    if (!Ask(Thread) && none_of(Capture.ThreadsInCalls, Ask))
      Ask(Pid);
    signal(SIGCONT);
    Deadline GiveUp(SampleTime);
    for (uint32_t Stage; (Stage = Capture.Progress) < CrashRecord::Written &&
                         !GiveUp.hasPassed();)
      futexWait(Capture.Progress, Stage, GiveUp, FutexScope::Shared);
  }
  Then();
  Capture.Progress = CrashRecord::Released;
  futexWake(Capture.Progress, FutexScope::Shared);
}

/// RLIMIT_CPU counts whole seconds, and afresh in each fork; a timer on the
/// process's clock is exact.
void KeptProcess::limitCPU(Duration Limit, MemberID Cookie) {
  disarm();
  clockid_t Clock;
  timer_t Timer;
  sigevent Notify{};
  Notify.sigev_notify = SIGEV_SIGNAL;
  Notify.sigev_signo = SIGXCPU;
  Notify.sigev_value.sival_ptr = reinterpret_cast<void *>(Cookie);
  // The first process's RLIMIT_CPU follows up by itself.
  itimerspec When{toTimespec(Cookie == FirstMember ? 0s : 1s),
                  toTimespec(std::max<Duration>(Limit, 1ns))};
  if (!Pid || Ending || ::clock_getcpuclockid(Pid, &Clock) != 0 ||
      ::timer_create(Clock, &Notify, &Timer) != 0)
    return;
  CPUTimer = Timer;
  ::timer_settime(Timer, TIMER_ABSTIME, &When, nullptr);
}

/// As the kernel does, follows an ignored SIGXCPU with SIGKILL.
void KeptProcess::passedCPULimit() {
  signal(std::exchange(HasPassedCPULimit, true) ? SIGKILL : SIGXCPU);
}

void KeptProcess::disarm() {
  if (CPUTimer)
    ::timer_delete(*std::exchange(CPUTimer, std::nullopt));
}

Duration KeptProcess::cpuTime() const {
  if (Ending)
    return Ending->CPUTime.value_or(0s);
  clockid_t Clock;
  timespec Used{};
  if (Pid && ::clock_getcpuclockid(Pid, &Clock) == 0)
    ::clock_gettime(Clock, &Used);
  return Used.tv_sec * 1s + Used.tv_nsec * 1ns;
}

void KeptProcess::ended(ProcessEvent Last) {
  Ending = std::move(Last);
  KillAt = Deadline::never();
  const CrashRecord &Capture = record();
  if (int Cause = Capture.DyingOf;
      Ending->What == ProcessEvent::Signaled && Ending->Value == SIGKILL &&
      is_contained(CrashRecord::FatalSignals, Cause))
    Ending->Value = Cause;
  if (Sentence)
    std::tie(Ending->What, Ending->Value, Ending->Text, Ending->Syscall) =
        std::tie(Sentence->What, Sentence->Value, Sentence->Text,
                 Sentence->Syscall);
  bool IsCrash =
      Ending->What == ProcessEvent::Signaled && Capture.Signal == Ending->Value;
  if (!IsCrash && Capture.Signal != CrashRecord::SampleSignal)
    return;
  Ending->Stack = Capture.frames();
  Ending->IsStackOverflow = IsCrash && Capture.IsStackOverflow;
  if (IsCrash && Capture.HasFaultAddress)
    Ending->FaultAddress = Capture.FaultAddress;
}

} // namespace outboard
