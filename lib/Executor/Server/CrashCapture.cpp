//===- CrashCapture.cpp - Recording where a crash happened ----------------===//
///
/// \file
/// The handler may have interrupted malloc, or the dynamic loader, on a stack
/// that is full or corrupt. So it takes no lock, allocates nothing and looks up
/// no symbol: it writes addresses to memory that the keeper shares, and then
/// dies of the same signal. If the unwinder itself faults, the frames so far
/// stand.
///
//===----------------------------------------------------------------------===//

#include "Executor/Server/CrashCapture.h"
#include "System/Futex.h"
#include "System/Mapping.h"
#include "System/Signals.h"
#include "System/Time.h"

#include "llvm/ADT/StringExtras.h"

#include <csetjmp>
#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <unwind.h>

using namespace llvm;

// glibc's own, whatever the executor exports under the usual name.
extern "C" int __sigaction(int, const struct sigaction *, struct sigaction *);

namespace outboard {

static constexpr int FatalSignals[] = {SIGSEGV, SIGBUS,  SIGFPE, SIGILL,
                                       SIGABRT, SIGTRAP, SIGSYS, SIGXCPU};
static constexpr size_t AlternateStackBytes = 128 * 1024;
static constexpr Duration UnwindTime = 500ms;
/// A stack deeper than this is recursion, and is folded.
static constexpr unsigned UnfoldedFrames = 128;

static CrashRecord *Capture;
static pid_t CapturedProcess;
static void *AlternateStack;
static char ExecutorPath[512];
/// The thread that is writing the capture, and where a fault takes it.
static std::atomic<pid_t> Writer{0};
static sigjmp_buf *Escape;

namespace {
class StackWalk {
public:
  /// Leaves out the handler's frames, which come before the one at \p FirstPC.
  explicit StackWalk(uint64_t FirstPC) : FirstPC(FirstPC) {}

  void add(uint64_t PC, bool IsReturnAddress);
  static _Unwind_Reason_Code step(_Unwind_Context *Context, void *Self);

private:
  MutableArrayRef<CrashRecord::SavedFrame> frames() {
    return {Capture->Frames, Capture->FrameCount};
  }
  bool countRepeat(uint64_t PC);
  void fold();

  uint64_t FirstPC;
  bool IsPastHandler = false, IsFolding = false;
  unsigned Steps = 0;
  Deadline GiveUp{UnwindTime};
};
} // namespace

static uint32_t addName(StringRef Name) {
  StringRef Known(Capture->Names, Capture->NameBytes);
  for (size_t At = 0; At < Known.size(); At = Known.find('\0', At) + 1)
    if (Name == Known.data() + At)
      return At;
  if (Known.size() + Name.size() >= sizeof(Capture->Names))
    return CrashRecord::NoName;
  *copy(Name, Capture->Names + Known.size()) = '\0';
  Capture->NameBytes += Name.size() + 1;
  return Known.size();
}

static uint32_t addBuildID(const dl_find_object &Object) {
  const auto *Start = static_cast<const char *>(Object.dlfo_map_start);
  const auto &Header = *reinterpret_cast<const Elf64_Ehdr *>(Start);
  if (std::memcmp(Header.e_ident, ELFMAG, SELFMAG) != 0)
    return CrashRecord::NoName;
  for (const Elf64_Phdr &Segment :
       ArrayRef(reinterpret_cast<const Elf64_Phdr *>(Start + Header.e_phoff),
                Header.e_phnum)) {
    uint64_t At = Object.dlfo_link_map->l_addr + Segment.p_vaddr;
    uint64_t End = Segment.p_type == PT_NOTE ? At + Segment.p_filesz : At;
    while (At + sizeof(Elf64_Nhdr) <= End) {
      const auto &Note = *reinterpret_cast<const Elf64_Nhdr *>(At);
      uint64_t Body = At + sizeof(Note) + alignTo(Note.n_namesz, 4);
      At = Body + alignTo(Note.n_descsz, 4);
      char Hex[64];
      if (Note.n_type != NT_GNU_BUILD_ID || Note.n_descsz > sizeof(Hex) / 2)
        continue;
      for (unsigned I = 0; I != 2 * Note.n_descsz; ++I)
        Hex[I] = hexdigit(reinterpret_cast<const uint8_t *>(Body)[I / 2] >>
                                  (I % 2 ? 0 : 4) &
                              15,
                          true);
      return addName(StringRef(Hex, size_t(2) * Note.n_descsz));
    }
  }
  return CrashRecord::NoName;
}

bool StackWalk::countRepeat(uint64_t PC) {
  auto *Same =
      find_if(frames(), [&](const auto &Frame) { return Frame.PC == PC; });
  if (Same != frames().end())
    ++Same->Repeats;
  return Same != frames().end();
}

/// Keeps each address once, with a count. That folds cycles of any length.
void StackWalk::fold() {
  IsFolding = true;
  unsigned Count = std::exchange(Capture->FrameCount, 0);
  for (const CrashRecord::SavedFrame &Frame : ArrayRef(Capture->Frames, Count))
    if (!countRepeat(Frame.PC))
      Capture->Frames[Capture->FrameCount++] = Frame;
}

void StackWalk::add(uint64_t PC, bool IsReturnAddress) {
  if (!IsFolding && Capture->FrameCount == UnfoldedFrames)
    fold();
  if ((IsFolding && countRepeat(PC)) ||
      Capture->FrameCount == CrashRecord::MaxFrames)
    return;
  CrashRecord::SavedFrame &Frame = Capture->Frames[Capture->FrameCount++];
  Frame = {PC, 0, 1, CrashRecord::NoName, CrashRecord::NoName, IsReturnAddress};
  dl_find_object Object;
  if (::_dl_find_object(reinterpret_cast<void *>(PC - IsReturnAddress),
                        &Object) != 0)
    return;
  const link_map &Module = *Object.dlfo_link_map;
  Frame.LoadBias = Module.l_addr;
  Frame.ModuleName = addName(*Module.l_name ? Module.l_name : ExecutorPath);
  Frame.BuildID = addBuildID(Object);
}

_Unwind_Reason_Code StackWalk::step(_Unwind_Context *Context, void *Argument) {
  auto &Self = *static_cast<StackWalk *>(Argument);
  int IsInterrupted = 0;
  uint64_t PC = _Unwind_GetIPInfo(Context, &IsInterrupted);
  if (Self.IsPastHandler && PC)
    Self.add(PC, !IsInterrupted);
  Self.IsPastHandler |= PC == Self.FirstPC;
  return ++Self.Steps % 256 == 0 && Self.GiveUp.hasPassed() ? _URC_END_OF_STACK
                                                            : _URC_NO_REASON;
}

static void walkStack(ucontext_t &Context, bool IsWildJump) {
  greg_t &PC = Context.uc_mcontext.gregs[REG_RIP];
  greg_t &SP = Context.uc_mcontext.gregs[REG_RSP];
  StackWalk(PC).add(PC, /*IsReturnAddress=*/false);
  if (IsWildJump) {
    // There is no unwind information at a bad address, but a call has just left
    // its return address on the stack. Unwind as if from inside that call.
    uint64_t Caller = *reinterpret_cast<const uint64_t *>(SP);
    StackWalk(PC).add(Caller, /*IsReturnAddress=*/true);
    PC = Caller - 1;
    SP += sizeof(Caller);
  }
  StackWalk Walk(PC);
  _Unwind_Backtrace(StackWalk::step, &Walk);
}

static void walkStackUntilFault(ucontext_t &Context, bool IsWildJump) {
  sigjmp_buf OnFault;
  if (sigsetjmp(OnFault, /*savemask=*/true) == 0) {
    Escape = &OnFault;
    sigset_t Faults = signalSet({SIGSEGV, SIGBUS});
    ::pthread_sigmask(SIG_UNBLOCK, &Faults, nullptr);
    walkStack(Context, IsWildJump);
    ::pthread_sigmask(SIG_BLOCK, &Faults, nullptr);
  }
  Escape = nullptr;
}

/// Has SIGBUS end the walk, as a fault would, should the unwinder wait for a
/// lock that the interrupted code holds. Gives the timer. libc's wrappers may
/// allocate.
static int startWatchdog() {
  sigevent Notify{};
  Notify.sigev_notify = SIGEV_THREAD_ID;
  Notify.sigev_signo = SIGBUS;
  Notify._sigev_un._tid = ::gettid();
  itimerspec When{{}, toTimespec(UnwindTime + 100ms)};
  int Timer = -1;
  if (::syscall(SYS_timer_create, CLOCK_MONOTONIC, &Notify, &Timer) == 0)
    ::syscall(SYS_timer_settime, Timer, 0, &When, nullptr);
  return Timer;
}

static void record(int Signal, const siginfo_t &Info, ucontext_t &Context) {
  bool IsFault = Info.si_code > 0 && Info.si_code != SI_KERNEL &&
                 is_contained({SIGSEGV, SIGBUS, SIGFPE, SIGILL}, Signal);
  auto Address = reinterpret_cast<int64_t>(Info.si_addr);
  greg_t *Registers = Context.uc_mcontext.gregs;
  greg_t PC = Registers[REG_RIP], SP = Registers[REG_RSP];
  Capture->Signal = Signal;
  Capture->HasFaultAddress = IsFault;
  Capture->FaultAddress = Address;
  Capture->IsStackOverflow = IsFault && Signal == SIGSEGV && Address != PC &&
                             Address >= SP - 4096 && Address - SP < 64 * 1024;
  Capture->FrameCount = Capture->NameBytes = 0;

  int Watchdog = startWatchdog();
  walkStackUntilFault(Context, IsFault && Signal == SIGSEGV && Address == PC);
  ::syscall(SYS_timer_delete, Watchdog);
  Registers[REG_RIP] = PC;
  Registers[REG_RSP] = SP;
}

static bool becomeWriter() {
  pid_t Nobody = 0;
  return Writer.compare_exchange_strong(Nobody, ::gettid());
}

static struct sigaction captureAction();

static void onFatalSignal(int Signal, siginfo_t *Info, void *Context) {
  if (::getpid() == CapturedProcess) {
    if (Writer == ::gettid() && Escape)
      siglongjmp(*Escape, 1);
    // The first thread to crash is about to end the process. A sample isn't.
    bool IsWriter = becomeWriter();
    for (Deadline GiveUp(2 * UnwindTime); !IsWriter && !GiveUp.hasPassed();
         IsWriter = becomeWriter())
      ::sched_yield();
    // The process is lost, and a fault in the unwinder isn't the program's to
    // handle.
    struct sigaction Ours = captureAction();
    __sigaction(SIGSEGV, &Ours, nullptr);
    __sigaction(SIGBUS, &Ours, nullptr);
    if (IsWriter)
      record(Signal, *Info, *static_cast<ucontext_t *>(Context));
  }
  // The signal is blocked until the handler returns, so a core dump shows the
  // faulting instruction and not this function.
  struct sigaction Default = {};
  __sigaction(Signal, &Default, nullptr);
  sigdelset(&static_cast<ucontext_t *>(Context)->uc_sigmask, Signal);
  ::raise(Signal);
}

static void onSample(int Signal, siginfo_t *Info, void *Context) {
  if (::getpid() != CapturedProcess || !becomeWriter())
    return;
  int Errno = errno;
  record(Signal, *Info, *static_cast<ucontext_t *>(Context));
  Writer = 0;
  uint32_t Stage = CrashRecord::Empty;
  if (Capture->Progress.compare_exchange_strong(Stage, CrashRecord::Written)) {
    futexWake(Capture->Progress, FutexScope::Shared);
    futexWait(Capture->Progress, CrashRecord::Written, 1s, FutexScope::Shared);
  }
  errno = Errno;
}

static struct sigaction captureAction() {
  struct sigaction Action = {};
  Action.sa_sigaction = onFatalSignal;
  Action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
  Action.sa_mask = allSignals();
  return Action;
}

/// libc won't touch the sample signal, so copy an action that it has prepared,
/// for the sake of its return trampoline, and change the handler.
static void installSampleHandler(int Prepared) {
  struct {
    void (*Handler)(int, siginfo_t *, void *);
    uint64_t Flags, Restorer, Mask;
  } Action = {};
  ::syscall(SYS_rt_sigaction, Prepared, nullptr, &Action, sizeof(Action.Mask));
  Action.Handler = onSample;
  ::syscall(SYS_rt_sigaction, CrashRecord::SampleSignal, &Action, nullptr,
            sizeof(Action.Mask));
}

void installCrashCapture(CrashRecord &Shared) {
  Capture = &Shared;
  CapturedProcess = ::getpid();
  std::ignore =
      ::readlink("/proc/self/exe", ExecutorPath, sizeof(ExecutorPath) - 1);
  if (auto Stack = expectedToOptional(Mapping::create(AlternateStackBytes,
                                                      PROT_READ | PROT_WRITE,
                                                      MAP_PRIVATE | MAP_STACK)))
    AlternateStack = Stack->release();
  stack_t Disable{nullptr, SS_DISABLE, 0};
  programSigaltstack(&Disable, nullptr);

  struct sigaction Ours = captureAction(), Inherited;
  bool HasSampleHandler = false;
  for (int Signal : FatalSignals) {
    __sigaction(Signal, &Ours, &Inherited);
    if (!std::exchange(HasSampleHandler, true))
      installSampleHandler(Signal);
    if (Inherited.sa_handler != SIG_DFL)
      __sigaction(Signal, &Inherited, nullptr);
  }
}

bool isCaptured(int Signal) {
  return Capture && is_contained(FatalSignals, Signal);
}

static void withdrawAlternateStack() {
  stack_t Current{}, Disable{nullptr, SS_DISABLE, 0};
  if (::gettid() == ::getpid() &&
      ::syscall(SYS_sigaltstack, nullptr, &Current) == 0 &&
      Current.ss_sp == std::exchange(AlternateStack, nullptr))
    ::syscall(SYS_sigaltstack, &Disable, nullptr);
}

int programSigaction(int Signal, const struct sigaction *New,
                     struct sigaction *Old) {
  // Natively this handler would have the whole stack, so take the small one
  // away.
  if (New && (New->sa_flags & SA_ONSTACK))
    withdrawAlternateStack();
  if (!isCaptured(Signal))
    return __sigaction(Signal, New, Old);
  struct sigaction Ours = captureAction();
  int Result =
      __sigaction(Signal, New && New->sa_handler == SIG_DFL ? &Ours : New, Old);
  if (Result == 0 && Old && Old->sa_sigaction == onFatalSignal)
    *Old = {};
  return Result;
}

int programSigaltstack(const stack_t *New, stack_t *Old) {
  stack_t Ours{AlternateStack, 0, AlternateStackBytes};
  bool WantsOurs = New && (New->ss_flags & SS_DISABLE) && AlternateStack &&
                   ::gettid() == ::getpid();
  int Result = ::syscall(SYS_sigaltstack, WantsOurs ? &Ours : New, Old);
  if (Result == 0 && Old && AlternateStack && Old->ss_sp == AlternateStack)
    *Old = {nullptr, SS_DISABLE, 0};
  return Result;
}

} // namespace outboard
