//===- ThreadLocals.cpp - Thread-local storage for a JIT ------------------===//

#include "Executor/JIT/ThreadLocals.h"
#include "Executor/Server/ExecutorSession.h"
#include "Protocol/Services.h"
#include "Support/Error.h"

#include "llvm/Support/Alignment.h"

#include <alloca.h>
#include <dlfcn.h>
#include <sys/resource.h>
#include <threads.h>

using namespace llvm;
using namespace llvm::orc;

/// Where a sanitizer that is linked statically takes the call.
extern "C" [[gnu::weak]] decltype(pthread_create) __interceptor_pthread_create;

namespace outboard {

static constexpr uint64_t MiB = 1 << 20;
static constexpr uint64_t FarRoomBytes = 64 * MiB;
/// A thread's destructors run in the gap, once its routine has returned.
static constexpr uint64_t MinGap = MiB, MaxGap = 256 * MiB;

alignas(ThreadLocals::Alignment)
    [[gnu::tls_model("initial-exec")]] static thread_local char NearRoom[1024];

/// Unlike a Membership this has no destructor to register, so asking leaves no
/// trace on a thread that has nothing to do with a JIT.
static thread_local ThreadLocals *Family = nullptr;

static char *threadPointer() {
  return static_cast<char *>(__builtin_thread_pointer());
}

struct ThreadLocals::Membership {
  ~Membership() { leave(); }
  void leave() {
    Family = nullptr;
    if (std::shared_ptr<ThreadLocals> Left = std::move(Owner)) {
      std::lock_guard Lock(Left->Mutex);
      Left->ThreadPointers.erase(threadPointer());
    }
  }
  std::shared_ptr<ThreadLocals> Owner;
};
thread_local ThreadLocals::Membership ThreadLocals::ThisThread;

static void initialize(char *ThreadPointer, const ThreadLocals::Block &Which) {
  char *Start = ThreadPointer + Which.Place.Offset;
  char *Zeros = copy(Which.Image, Start), *End = Start + Which.Place.Size;
  // A large array stays out of memory in the threads that never use it.
  constexpr uint64_t Page = 4096;
  char *FirstPage = reinterpret_cast<char *>(alignAddr(Zeros, Align(Page)));
  if (End - FirstPage >= int64_t(16 * Page)) {
    uint64_t Pages = alignDown(End - FirstPage, Page);
    if (::madvise(FirstPage, Pages, MADV_DONTNEED) == 0) {
      std::fill(Zeros, FirstPage, 0);
      Zeros = FirstPage + Pages;
    }
  }
  std::fill(Zeros, End, 0);
}

void ThreadLocals::enrolThisThread() {
  ThisThread.leave();
  ThisThread.Owner = shared_from_this();
  Family = this;
  std::lock_guard Lock(Mutex);
  ThreadPointers.insert(threadPointer());
  for (const auto &[Key, Each] : Blocks)
    initialize(threadPointer(), Each);
}

/// Every thread's room counts against these limits, whether it is used or not.
static uint64_t affordableRoom() {
  uint64_t Size = FarRoomBytes;
  for (auto Resource : {RLIMIT_DATA, RLIMIT_AS})
    if (rlimit Limit{}; ::getrlimit(Resource, &Limit) == 0)
      Size = std::min<uint64_t>(Size, alignTo(Limit.rlim_cur / 128, MiB));
  return Size;
}

void ThreadLocals::reserve() {
  uint64_t Size = affordableRoom();
  uint64_t Pointer = ExecutorAddr::fromPtr(threadPointer()).getValue();
  for (uint64_t Gap = MinGap; Gap <= MaxGap && !FirstFarRoom; Gap += MiB) {
    uint64_t Start = alignDown(Pointer, MiB) - Gap - Size - MinGap;
    FirstFarRoom = Mapping::tryAt(Start, Size + MinGap);
    if (FirstFarRoom)
      Far = {int64_t(Start - Pointer), Size};
  }
  enrolThisThread();
}

ThreadLocals::Room ThreadLocals::nearRoom() {
  return {NearRoom - threadPointer(), sizeof(NearRoom)};
}

Error ThreadLocals::define(uint64_t Key, Block New) {
  auto LiesIn = [&](Room Whole) {
    uint64_t Skip = uint64_t(New.Place.Offset) - Whole.Offset;
    return Skip < Whole.Size && New.Place.Size <= Whole.Size - Skip;
  };
  if ((!LiesIn(nearRoom()) && !LiesIn(Far)) ||
      New.Image.size() > New.Place.Size)
    return makeError("thread-local variables lie outside the room for them");
  std::lock_guard Lock(Mutex);
  Blocks[Key] = New;
  for (char *Pointer : ThreadPointers)
    initialize(Pointer, New);
  return Error::success();
}

void ThreadLocals::undefine(uint64_t Key) {
  std::lock_guard Lock(Mutex);
  Blocks.erase(Key);
}

struct ThreadLocals::Launch {
  std::shared_ptr<ThreadLocals> Owner;
  void *(*Routine)(void *);
  void *Argument;
};

[[gnu::no_sanitize_address]] void *ThreadLocals::runThread(void *Start) {
  Launch Mine = std::move(*static_cast<Launch *>(Start));
  delete static_cast<Launch *>(Start);
  ptrdiff_t ToBelowRoom = static_cast<char *>(__builtin_frame_address(0)) -
                          (threadPointer() + Mine.Owner->Far.Offset);
  void *Skipped = alloca(std::max<ptrdiff_t>(ToBelowRoom, 0));
  // pthread_exit() runs no destructor of this frame's, so let go now.
  std::exchange(Mine.Owner, nullptr)->enrolThisThread();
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
    if (ExecutorAddr::fromPtr(Bottom).getValue() + Size == 0 || !Bottom)
      Larger = *Given;
  }
  if (Size == 0)
    ::pthread_attr_getstacksize(&Larger, &Size);
  ::pthread_attr_setstacksize(&Larger, Size + Extra);
  return Larger;
}

int ThreadLocals::createThread(pthread_t *Handle,
                               const pthread_attr_t *Attributes,
                               void *(*Routine)(void *), void *Argument) {
  static auto *const Create =
      __interceptor_pthread_create
          ? __interceptor_pthread_create
          : reinterpret_cast<decltype(pthread_create) *>(
                ::dlsym(RTLD_NEXT, "pthread_create"));
  if (!Family)
    return Create(Handle, Attributes, Routine, Argument);
  pthread_attr_t Larger = withLargerStack(Attributes, -Family->Far.Offset);
  auto *Start = new Launch{Family->shared_from_this(), Routine, Argument};
  int Failure = Create(Handle, &Larger, runThread, Start);
  if (Failure)
    delete Start;
  return Failure;
}

static ThreadLocals &current() {
  return ExecutorSession::current().state<ThreadLocals>();
}

static std::tuple<uint64_t, std::vector<std::pair<int64_t, uint64_t>>>
describeRooms() {
  ThreadLocals::Room Near = ThreadLocals::nearRoom(), Far = current().farRoom();
  return {ThreadLocals::Alignment,
          {{Near.Offset, Near.Size}, {Far.Offset, Far.Size}}};
}

static Error defineBlock(uint64_t Key, int64_t Offset, uint64_t Size,
                         ExecutorAddrRange Image) {
  return current().define(
      Key, {{Offset, Size}, {Image.Start.toPtr<const char *>(), Image.size()}});
}

static Error undefineBlock(uint64_t Key) {
  current().undefine(Key);
  return Error::success();
}

/// Only a library that was loaded at start-up is sure to have its variables at
/// the same offset in every thread, and they lie just below the pointer.
static Expected<int64_t> findLibraryVariable(const std::string &Name) {
  char *Variable = static_cast<char *>(::dlsym(RTLD_DEFAULT, Name.c_str()));
  int64_t Offset = ExecutorAddr::fromPtr(Variable).getValue() -
                   ExecutorAddr::fromPtr(threadPointer()).getValue();
  if (!Variable || Offset >= 0 || Offset < -int64_t(64 * 1024))
    return makeError("'" + Name +
                     "' is not a thread-local variable of JIT'd code, or of a "
                     "library that the executor started with");
  return Offset;
}

void publishThreadLocals(ExecutorSession &S) {
  using namespace service;
  S.publish<ThreadLocalAreasSignature, describeRooms>(ThreadLocalAreas);
  S.publish<DefineThreadLocalsSignature, defineBlock>(DefineThreadLocals);
  S.publish<UndefineThreadLocalsSignature, undefineBlock>(UndefineThreadLocals);
  S.publish<FindThreadLocalSignature, findLibraryVariable>(FindThreadLocal);
}

} // namespace outboard

// These stand in front of libc's, for every library in the process.

extern "C" int pthread_create(pthread_t *Handle,
                              const pthread_attr_t *Attributes,
                              void *(*Routine)(void *),
                              void *Argument) noexcept {
  return outboard::ThreadLocals::createThread(Handle, Attributes, Routine,
                                              Argument);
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
