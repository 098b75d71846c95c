//===- CrashCapture.cpp - Recording where a crash happened ----------------===//
///
/// \file
/// The handler may have interrupted malloc, or the dynamic loader, on a stack
/// that is full or corrupt. So it takes no lock, allocates nothing and looks up
/// no symbol: it writes addresses to memory that the keeper shares, and then
/// dies of the same signal. If the unwinder itself faults, the frames so far
/// stand. A library that wraps libc, such as a sanitizer's, may still make it
/// wait for a lock that the interrupted code holds, so it has a time limit.
///
//===----------------------------------------------------------------------===//

#include "Executor/Server/CrashCapture.h"
#include "Executor/Arch/Arch.h"
#include "Executor/Glibc/SignalHandlers.h"
#include "Executor/Glibc/Unwinder.h"
#include "Protocol/CrashRecord.h"
#include "Support/Error.h"
#include "System/Futex.h"
#include "System/Signals.h"
#include "System/Time.h"
#include "System/Uninstrumented.h"

#include "llvm/ADT/StringExtras.h"

#include <csetjmp>
#include <dlfcn.h>
#include <link.h>

#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

using namespace llvm;

namespace outboard {

static constexpr Duration UnwindTime = 500ms;
/// Enough to wait for a sample, and then walk the stack.
static constexpr Duration HandlerTime = 4 * UnwindTime;
/// A stack deeper than this is recursion, and is folded.
static constexpr unsigned UnfoldedFrames = 128;

static CrashRecord *Capture;
static pid_t CapturedProcess;
static pthread_t MainThread;

static char ExecutorPath[512];
/// Whether a thread is writing the capture, and where a fault takes that one.
static std::atomic<bool> HasWriter{false};
static thread_local sigjmp_buf *Escape;

namespace {
class StackWalk {
public:
  /// Leaves out the handler's frames, which come before the one at \p FirstPC.
  explicit StackWalk(uint64_t FirstPC) : FirstPC(FirstPC) {}

  void add(uint64_t PC, bool IsReturnAddress);
  /// False once the walk has taken too long.
  bool step(uint64_t PC, bool IsReturnAddress);

private:
  MutableArrayRef<CrashRecord::SavedStackFrame> frames() {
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
  for (const CrashRecord::SavedStackFrame &Frame :
       ArrayRef(Capture->Frames, Count))
    if (!countRepeat(Frame.PC))
      Capture->Frames[Capture->FrameCount++] = Frame;
}

void StackWalk::add(uint64_t PC, bool IsReturnAddress) {
  if (!IsFolding && Capture->FrameCount == UnfoldedFrames)
    fold();
  if ((IsFolding && countRepeat(PC)) ||
      Capture->FrameCount == CrashRecord::MaxFrames)
    return;
  CrashRecord::SavedStackFrame &Frame = Capture->Frames[Capture->FrameCount++];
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

bool StackWalk::step(uint64_t PC, bool IsReturnAddress) {
  if (IsPastHandler && PC)
    add(PC, IsReturnAddress);
  IsPastHandler |= PC == FirstPC;
  return ++Steps % 256 != 0 || !GiveUp.hasPassed();
}

static void walkStack(ucontext_t &Context, bool IsWildJump) {
  uint64_t PC = arch::programCounter(Context);
  StackWalk(PC).add(PC, /*IsReturnAddress=*/false);
  // There is no unwind information at a bad address, so unwind as if from
  // inside the call that led there.
  if (IsWildJump)
    StackWalk(PC).add(arch::undoCall(Context), /*IsReturnAddress=*/true);
  StackWalk Walk(arch::programCounter(Context));
  unwindStack([&](uint64_t At, bool IsReturnAddress) {
    return Walk.step(At, IsReturnAddress);
  });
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

static void record(int Signal, const siginfo_t &Info, ucontext_t &Context) {
  bool IsFault = Info.si_code > 0 && Info.si_code != SI_KERNEL &&
                 is_contained({SIGSEGV, SIGBUS, SIGFPE, SIGILL}, Signal);
  auto Address = reinterpret_cast<int64_t>(Info.si_addr);
  mcontext_t Registers = Context.uc_mcontext;
  int64_t PC = arch::programCounter(Context), SP = arch::stackPointer(Context);
  Capture->Signal = Signal;
  Capture->HasFaultAddress = IsFault;
  Capture->FaultAddress = Address;
  // An array that is overrun leaves the first stack by its other end.
  auto NearTop = int64_t(::getauxval(AT_RANDOM));
  bool IsPastTop = SP < NearTop && Address > NearTop;
  Capture->IsStackOverflow = IsFault && Signal == SIGSEGV && Address != PC &&
                             !IsPastTop && Address >= SP - 4096 &&
                             Address - SP < 64 * 1024;
  Capture->FrameCount = Capture->NameBytes = 0;

  // SIGBUS ends the walk, as a fault would, should the unwinder wait for a lock
  // that the interrupted code holds.
  int Watchdog = signalThisThreadAfter(SIGBUS, UnwindTime + 100ms);
  walkStackUntilFault(Context, IsFault && Signal == SIGSEGV && Address == PC);
  ::syscall(SYS_timer_delete, Watchdog);
  Context.uc_mcontext = Registers;
}

static bool becomeWriter() { return !HasWriter.exchange(true); }

static void recordCrash(int Signal, const siginfo_t &Info,
                        ucontext_t &Context) {
  // Another thread may be taking a sample.
  bool IsWriter = becomeWriter();
  for (Deadline GiveUp(2 * UnwindTime); !IsWriter && !GiveUp.hasPassed();
       IsWriter = becomeWriter())
    ::sched_yield();
  // The process is lost, and a fault in the unwinder isn't the program's to
  // handle.
  restoreFatalHandler(SIGSEGV);
  restoreFatalHandler(SIGBUS);
  if (IsWriter)
    record(Signal, Info, Context);
}

/// Has the kernel end the process if that takes too long. A library may wrap
/// anything but a system call, even the memset() that clears a local.
OUTBOARD_UNINSTRUMENTED static void
recordCrashInTime(int Signal, const siginfo_t &Info, ucontext_t &Context) {
  static constexpr sigevent Kill{.sigev_signo = SIGKILL,
                                 .sigev_notify = SIGEV_SIGNAL};
  static constexpr itimerspec Limit{.it_value = toTimespec(HandlerTime)};
  static constexpr timespec Longer = toTimespec(2 * HandlerTime);
  // A std::atomic's members would be instrumented.
  static bool HasCrashed;
  // The first thread to crash is about to end the process.
  if (__atomic_exchange_n(&HasCrashed, true, __ATOMIC_SEQ_CST)) {
    ::syscall(SYS_nanosleep, &Longer, nullptr);
    return;
  }
  Capture->DyingOf = Signal;
  int Timer = -1;
  if (::syscall(SYS_timer_create, CLOCK_MONOTONIC, &Kill, &Timer) == 0)
    ::syscall(SYS_timer_settime, Timer, 0, &Limit, nullptr);
  recordCrash(Signal, Info, Context);
  // A core dump, or a debugger, may take as long as it likes.
  ::syscall(SYS_timer_delete, Timer);
}

OUTBOARD_UNINSTRUMENTED static void onFatalSignal(int Signal, siginfo_t *Info,
                                                  void *Context) {
  auto &Interrupted = *static_cast<ucontext_t *>(Context);
  if (Escape)
    siglongjmp(*Escape, 1);
  if (::syscall(SYS_getpid) == CapturedProcess)
    recordCrashInTime(Signal, *Info, Interrupted);
  dieOnReturn(Signal, Interrupted);
}

static void onSample(int Signal, siginfo_t *Info, void *Context) {
  if (::getpid() != CapturedProcess || !becomeWriter())
    return;
  int Errno = errno;
  record(Signal, *Info, *static_cast<ucontext_t *>(Context));
  HasWriter = false;
  uint32_t Stage = CrashRecord::Empty;
  if (Capture->Progress.compare_exchange_strong(Stage, CrashRecord::Written)) {
    futexWake(Capture->Progress, FutexScope::Shared);
    futexWait(Capture->Progress, CrashRecord::Written, 1s, FutexScope::Shared);
  }
  errno = Errno;
}

SampledCall::SampledCall() {
  if (!Capture)
    return;
  if (::pthread_self() == MainThread) {
    Slot = Capture->ThreadsInCalls;
    Slot->store(CapturedProcess, std::memory_order_relaxed);
    return;
  }
  static thread_local pid_t Self = ::gettid();
  for (std::atomic<int32_t> &Each : drop_begin(Capture->ThreadsInCalls))
    if (int32_t Free = 0; !Slot && Each.compare_exchange_strong(Free, Self))
      Slot = &Each;
}

llvm::Error moveCrashCapture(const Descriptor &Record) {
  // In place, since a gap may be where a library has to go.
  if (::mmap(Capture, sizeof(CrashRecord), PROT_READ | PROT_WRITE,
             MAP_SHARED | MAP_FIXED, Record.get(), 0) == MAP_FAILED)
    return systemError("cannot map the crash record");
  CapturedProcess = ::getpid();
  return llvm::Error::success();
}

void installCrashCapture(Mapping Record) {
  // Never unmapped, since a crash may come during exit().
  Capture = reinterpret_cast<CrashRecord *>(Record.release());
  CapturedProcess = ::getpid();
  MainThread = ::pthread_self();
  std::ignore =
      ::readlink("/proc/self/exe", ExecutorPath, sizeof(ExecutorPath) - 1);
  installHiddenHandlers(onFatalSignal, onSample);
}

} // namespace outboard
