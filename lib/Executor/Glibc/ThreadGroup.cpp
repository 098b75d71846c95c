//===- ThreadGroup.cpp - Room beside every thread pointer -----------------===//

#include "Executor/Glibc/ThreadGroup.h"
#include "Executor/Arch/Arch.h"
#include "System/Futex.h"

#include "llvm/Support/ErrorHandling.h"
#include "llvm/Support/MathExtras.h"

#include <alloca.h>
#include <dlfcn.h>
#include <link.h>
#include <mutex>
#include <sys/resource.h>
#include <threads.h>
#include <unistd.h>

using namespace llvm;

/// Where a sanitizer that is linked statically takes the call.
extern "C" [[gnu::weak]] decltype(pthread_create) __interceptor_pthread_create;

namespace outboard {

static constexpr uint64_t MiB = 1 << 20;
static constexpr uint64_t FarAreaBytes = 64 * MiB;
/// A thread's destructors run in the gap, once its routine has returned.
static constexpr uint64_t MinGap = MiB, MaxGap = 256 * MiB;

alignas(ThreadGroup::Alignment)
    [[gnu::tls_model("initial-exec")]] static thread_local char NearArea[1024];

/// Unlike a Membership this has no destructor to register, so asking leaves no
/// trace on a thread that has nothing to do with a JIT.
static thread_local ThreadGroup *CurrentGroup = nullptr;

static char *threadPointer() {
  return static_cast<char *>(__builtin_thread_pointer());
}

struct ThreadGroup::Membership {
  ~Membership() { leave(); }
  void leave() {
    CurrentGroup = nullptr;
    if (std::shared_ptr<ThreadGroup> Left = std::move(Owner))
      Left->threadLeft(threadPointer());
  }
  std::shared_ptr<ThreadGroup> Owner;
};
thread_local ThreadGroup::Membership ThreadGroup::ThisThread;

void ThreadGroup::addThisThread() {
  ThisThread.leave();
  ThisThread.Owner = shared_from_this();
  CurrentGroup = this;
  threadJoined(threadPointer());
}

static uint64_t areaWithin(uint64_t Limit) {
  return std::min(FarAreaBytes, alignTo(Limit / 128, MiB));
}

/// Used or not, every thread's area counts against the second of these limits,
/// and against the first while the thread starts.
static uint64_t affordableArea() {
  uint64_t Size = FarAreaBytes;
  for (auto Resource : {RLIMIT_DATA, RLIMIT_AS})
    if (rlimit Limit{}; ::getrlimit(Resource, &Limit) == 0)
      Size = std::min(Size, areaWithin(Limit.rlim_cur));
  return Size;
}

void ThreadGroup::reserve() {
  uint64_t Size = affordableArea();
  uint64_t Pointer = reinterpret_cast<uintptr_t>(threadPointer());
  for (uint64_t Gap = MinGap; Gap <= MaxGap && !FirstFarArea; Gap += MiB) {
    uint64_t Start = alignDown(Pointer, MiB) - Gap - Size - MinGap;
    FirstFarArea = Mapping::tryAt(Start, Size + MinGap);
    if (FirstFarArea)
      Far = {int64_t(Start - Pointer), Size};
  }
  addThisThread();
}

void ThreadGroup::lowerDataLimit(uint64_t Bytes) {
  rlimit Data{};
  if (::getrlimit(RLIMIT_DATA, &Data) != 0 || Bytes >= Data.rlim_cur)
    return;
  Allowance = Far.Size - std::min(Far.Size, areaWithin(Bytes));
  Data.rlim_cur = std::min<rlim_t>(Data.rlim_cur, Bytes + Allowance);
  Data.rlim_max = std::min<rlim_t>(Data.rlim_max, Data.rlim_cur + Allowance);
  ::setrlimit(RLIMIT_DATA, &Data);
}

/// Inlined, g++ may subtract straight from the GOT, which GNU ld refuses.
[[gnu::noinline]] ThreadGroup::Area ThreadGroup::nearArea() {
  return {NearArea - threadPointer(), sizeof(NearArea)};
}

bool ThreadGroup::mayBeOffset(int64_t Value) {
  return Value < 0 || uint64_t(Value - nearArea().Offset) < nearArea().Size;
}

struct ThreadGroup::PendingThread {
  std::shared_ptr<ThreadGroup> Owner;
  void *(*Routine)(void *);
  void *Argument;
  /// If the creator is waiting for the area to come off the data limit.
  FutexWord *Exempted = nullptr;
};

/// The data limit counts all of a thread's stack, used or not, but spares what
/// the kernel takes for a stack of the main thread's kind. This one never
/// grows, since the thread's own lies right below it.
static void exemptFromDataLimit(char *Low, char *High) {
  uint64_t Page = ::getpagesize();
  uint64_t Start = alignTo(reinterpret_cast<uintptr_t>(Low), Page);
  uint64_t End = alignDown(reinterpret_cast<uintptr_t>(High), Page);
  std::ignore = ::mmap(
      reinterpret_cast<void *>(Start), End - Start, PROT_READ | PROT_WRITE,
      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_GROWSDOWN | MAP_STACK, -1,
      0);
}

[[gnu::no_sanitize_address]] void *ThreadGroup::runThread(void *Start) {
  PendingThread Mine = std::move(*static_cast<PendingThread *>(Start));
  delete static_cast<PendingThread *>(Start);
  char *Frame = static_cast<char *>(__builtin_frame_address(0));
  char *Area = threadPointer() + Mine.Owner->Far.Offset;
  if (uint64_t(threadPointer() - Frame) > MaxGap)
    reportFatalUsageError("this C library is not supported: it doesn't keep a "
                          "thread's storage at the top of its stack");
  void *Skipped = alloca(std::max<ptrdiff_t>(Frame - Area, 0));
  if (Mine.Exempted) {
    // This function's own variables lie just below its frame's address.
    if (constexpr ptrdiff_t Spared = 16 << 10; Frame - Area > 2 * Spared)
      exemptFromDataLimit(Area, Frame - Spared);
    *Mine.Exempted = true;
    futexWake(*Mine.Exempted, FutexScope::Process);
  }
  // pthread_exit() runs no destructor of this frame's, so let go now.
  std::exchange(Mine.Owner, nullptr)->addThisThread();
  void *Result = Mine.Routine(Mine.Argument);
  asm volatile("" : : "r"(Skipped) : "memory");
  return Result;
}

/// Gives attributes like \p Given, whose stack is \p Extra bytes larger. They
/// may share memory with \p Given, and mustn't be destroyed.
static pthread_attr_t withLargerStack(const pthread_attr_t *Given,
                                      size_t Extra) {
  pthread_attr_t Larger;
  ::pthread_attr_init(&Larger);
  size_t Size = 0;
  if (Given) {
    void *Bottom = nullptr;
    ::pthread_attr_getstack(Given, &Bottom, &Size);
    int Detached = 0;
    ::pthread_attr_getdetachstate(Given, &Detached);
    ::pthread_attr_setdetachstate(&Larger, Detached);
    // A stack of the caller's own has no room below it, and is left unused.
    if (reinterpret_cast<uintptr_t>(Bottom) + Size == 0 || !Bottom)
      Larger = *Given;
  }
  if (Size == 0)
    ::pthread_attr_getstacksize(&Larger, &Size);
  ::pthread_attr_setstacksize(&Larger, Size + Extra);
  return Larger;
}

/// How much of a thread's stack glibc takes above the thread pointer, or a
/// little more.
static size_t bytesAboveThreadPointer() {
  if (!arch::IsStaticTLSAboveThreadPointer)
    return 0;
  static auto *const LeastStack =
      reinterpret_cast<size_t (*)(const pthread_attr_t *)>(
          ::dlsym(RTLD_DEFAULT, "__pthread_get_minstack"));
  if (!LeastStack)
    reportFatalUsageError("this C library is not supported: it doesn't say how "
                          "large a thread's storage is");
  pthread_attr_t Plain;
  ::pthread_attr_init(&Plain);
  return LeastStack(&Plain) - PTHREAD_STACK_MIN;
}

namespace {
/// Those that change anything take turns.
class RaisedDataLimit {
public:
  explicit RaisedDataLimit(uint64_t By) {
    if (!By)
      return;
    Turn = std::unique_lock(Mutex);
    ::getrlimit(RLIMIT_DATA, &Usual);
    rlimit Raised{SaturatingAdd<rlim_t>(Usual.rlim_cur, By), Usual.rlim_max};
    ::setrlimit(RLIMIT_DATA, &Raised);
  }

  ~RaisedDataLimit() {
    if (Turn)
      ::setrlimit(RLIMIT_DATA, &Usual);
  }

private:
  static inline std::mutex Mutex;
  std::unique_lock<std::mutex> Turn;
  rlimit Usual{};
};
} // namespace

static int createPlainThread(pthread_t *Handle,
                             const pthread_attr_t *Attributes,
                             void *(*Routine)(void *), void *Argument) {
  static auto *const Create =
      __interceptor_pthread_create
          ? __interceptor_pthread_create
          : reinterpret_cast<decltype(pthread_create) *>(
                ::dlsym(RTLD_NEXT, "pthread_create"));
  return Create(Handle, Attributes, Routine, Argument);
}

std::shared_ptr<ThreadGroup> ThreadGroup::current() {
  return CurrentGroup ? CurrentGroup->shared_from_this() : nullptr;
}

int ThreadGroup::spawn(pthread_t *Handle, const pthread_attr_t *Attributes,
                       void *(*Routine)(void *), void *Argument) {
  // Even with no far area, static TLS takes its share.
  pthread_attr_t Larger =
      withLargerStack(Attributes, std::max<uint64_t>(-Far.Offset, MinGap) +
                                      bytesAboveThreadPointer());
  RaisedDataLimit Room(Allowance);
  rlimit Data{};
  bool IsLimited =
      ::getrlimit(RLIMIT_DATA, &Data) == 0 && Data.rlim_cur != RLIM_INFINITY;
  FutexWord Exempted = !IsLimited;
  auto *Start = new PendingThread{shared_from_this(), Routine, Argument,
                                  IsLimited ? &Exempted : nullptr};
  int Failure = createPlainThread(Handle, &Larger, runThread, Start);
  if (Failure)
    delete Start;
  // Otherwise a loop could run up the charges faster than they come off.
  while (!Failure && !Exempted)
    futexWait(Exempted, false, Deadline::never(), FutexScope::Process);
  return Failure;
}

int64_t ownThreadLocalOffset() {
  char *Block = nullptr;
  ::dl_iterate_phdr(
      [](dl_phdr_info *First, size_t, void *Found) {
        *static_cast<void **>(Found) = First->dlpi_tls_data;
        return 1;
      },
      static_cast<void *>(&Block));
  return Block - threadPointer();
}

} // namespace outboard

// These stand in front of libc's, for every library in the process.

extern "C" int pthread_create(pthread_t *Handle,
                              const pthread_attr_t *Attributes,
                              void *(*Routine)(void *),
                              void *Argument) noexcept {
  using namespace outboard;
  return CurrentGroup
             ? CurrentGroup->spawn(Handle, Attributes, Routine, Argument)
             : createPlainThread(Handle, Attributes, Routine, Argument);
}

extern "C" int thrd_create(thrd_t *Handle, thrd_start_t Routine,
                           void *Argument) {
  // thrd_join() takes the int from the low half of the pointer.
  auto *AsPOSIX = reinterpret_cast<void *(*)(void *)>(
      reinterpret_cast<void (*)()>(Routine));
  int Failure = pthread_create(Handle, nullptr, AsPOSIX, Argument);
  if (Failure == 0)
    return thrd_success;
  return Failure == ENOMEM ? thrd_nomem : thrd_error;
}
