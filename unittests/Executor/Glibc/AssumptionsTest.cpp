//===- AssumptionsTest.cpp - What glibc and libgcc do today ---------------===//

#include "Executor/Glibc/DynamicLoader.h"
#include "Executor/Glibc/Exit.h"
#include "Executor/Glibc/LoadedLibrary.h"
#include "Executor/Glibc/Shim.h"
#include "Executor/Glibc/SignalHandlers.h"
#include "Executor/Glibc/ThreadGroup.h"
#include "Executor/Glibc/Unwinder.h"
#include "Matchers.h"
#include "Protocol/CrashRecord.h"
#include "System/Descriptor.h"
#include "System/Signals.h"

#include "llvm/Support/MemoryBuffer.h"

#include <csignal>
#include <dlfcn.h>
#include <fstream>
#include <latch>
#include <link.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <thread>
#include <threads.h>

using namespace llvm;
using namespace llvm::orc;
using namespace outboard;
using namespace outboard::test;

namespace {

extern "C" int __sigaction(int, const struct sigaction *, struct sigaction *);
extern "C" int __register_atfork(void (*)(), void (*)(), void (*)(), void *);

/// Gives the wait status of a child that runs \p Body and exits with its
/// result.
int statusOfChild(function_ref<int()> Body) {
  pid_t Child = ::fork();
  if (Child == 0)
    ::_exit(Body());
  int Status = -1;
  ::waitpid(Child, &Status, 0);
  return Status;
}

bool isWritable(uint64_t Address) {
  std::ifstream Maps("/proc/self/maps");
  for (std::string Line; std::getline(Maps, Line);) {
    auto [Range, Flags] = StringRef(Line).split(' ');
    auto [Low, High] = Range.split('-');
    if (std::stoull(Low.str(), nullptr, 16) <= Address &&
        Address < std::stoull(High.str(), nullptr, 16))
      return Flags[1] == 'w';
  }
  return false;
}

//===----------------------------------------------------------------------===//
// DynamicLoader.h and LoadedLibrary.h
//===----------------------------------------------------------------------===//

TEST(Glibc, ALibraryFromMemoryTakesItsNameAndLeavesItsPathFree) {
  auto File = Must(
      errorOrToExpected(MemoryBuffer::getFile(OUTBOARD_CALL_BACK_LIBRARY)));
  auto Open = [&] {
    return Must(
        openLibrary(Must(createMemoryFile(File->getBuffer())), RTLD_GLOBAL));
  };
  const char *Name = "renamed";
  void *Handle = Open();
  renameLibrary(Handle, Name);
  Dl_info Found{};
  ASSERT_TRUE(::dladdr(::dlsym(Handle, "callBack"), &Found));
  EXPECT_STREQ(Found.dli_fname, Name);
  EXPECT_TRUE(LoadedLibrary::all().back().answersTo(Name));
  EXPECT_NE(Open(), Handle);

  // This takes the descriptor's number, which is free again.
  Descriptor Next(::memfd_create("next", MFD_CLOEXEC));
  Must(outboard::writeAll(Next.get(), File->getBuffer(), "cannot write"));
  std::string Path = "/proc/self/fd/" + std::to_string(Next.get());
  void *Other = ::dlopen(Path.c_str(), RTLD_LAZY);
  EXPECT_THAT(Other, testing::AllOf(testing::NotNull(), testing::Ne(Handle)));
}

TEST(Glibc, CPUFeaturesAreUnderAHiddenVersion) {
  ASSERT_TRUE(::dlopen("libgcc_s.so.1", RTLD_NOW | RTLD_GLOBAL));
  EXPECT_NE(findCPUFeatureSymbol("__cpu_model"), nullptr);
}

TEST(Glibc, TheProgramIsListedFirstAndDynamicSectionsCanBeRead) {
  std::vector<LoadedLibrary> All = LoadedLibrary::all();
  EXPECT_EQ(All.front().base(), _r_debug.r_map->l_addr);
  EXPECT_THAT(All.front().dependencies(), testing::Contains("libc.so.6"));
  // The loader can't write to this one's.
  EXPECT_TRUE(any_of(All, [](const LoadedLibrary &Library) {
    return Library.answersTo("linux-vdso.so.1");
  }));
}

TEST(Glibc, RELROIsRoundedDown) {
  uint64_t Page = ::getpagesize(), Seen = 0;
  for (const LoadedLibrary &Library : LoadedLibrary::all())
    for (const Elf64_Phdr &Segment : Library.segments()) {
      if (Segment.p_type != PT_GNU_RELRO)
        continue;
      uint64_t Start = Library.base() + Segment.p_vaddr;
      uint64_t End = alignDown(Start + Segment.p_memsz, Page);
      EXPECT_FALSE(isWritable(End - 1));
      Seen += isWritable(End);
    }
  EXPECT_GT(Seen, 1U);
}

//===----------------------------------------------------------------------===//
// Exit.h
//===----------------------------------------------------------------------===//

TEST(Glibc, AnExitHookRunsOnlyWhileItExists) {
  int Status = statusOfChild([]() -> int {
    ExitHook Kept([](int) { ::_exit(7); });
    std::make_unique<ExitHook>([](int) { ::_exit(8); }).reset();
    std::exit(9);
  });
  EXPECT_EQ(WEXITSTATUS(Status), 7);
}

TEST(Glibc, FinalizingAHandleDropsItsForkHandlers) {
  static int Forks;
  Forks = 0;
  __register_atfork([] { ++Forks; }, nullptr, nullptr, &Forks);
  statusOfChild([] { return 0; });
  dropLibcHandlers(&Forks);
  statusOfChild([] { return 0; });
  EXPECT_EQ(Forks, 1);
}

TEST(Glibc, StreamsAreFlushedThoughAnotherThreadHoldsOne) {
  Pipe Output = Must(Pipe::create());
  int Status = statusOfChild([&] {
    ::alarm(60);
    FILE *Stream = ::fdopen(Output.Write.get(), "w");
    std::fputs("x", Stream);
    std::thread([&] { ::flockfile(Stream); }).join();
    flushStreamsWithoutLocking();
    return 0;
  });
  ASSERT_EQ(Status, 0);
  Output.Write.reset();
  char Byte = 0;
  EXPECT_EQ(::read(Output.Read.get(), &Byte, 1), 1);
}

//===----------------------------------------------------------------------===//
// SignalHandlers.h
//===----------------------------------------------------------------------===//

TEST(Glibc, AProgramCanNeitherHandleNorBlockTheSampleSignal) {
  struct sigaction Action = {};
  EXPECT_EQ(__sigaction(SIGUSR1, nullptr, &Action), 0);
  EXPECT_EQ(__sigaction(CrashRecord::SampleSignal, &Action, nullptr), -1);
  std::thread([] {
    sigset_t All;
    std::memset(&All, 0xff, sizeof(All));
    ::sigprocmask(SIG_BLOCK, &All, nullptr);
    uint64_t Blocked = 0;
    ::syscall(SYS_rt_sigprocmask, SIG_BLOCK, nullptr, &Blocked, 8);
    EXPECT_TRUE(Blocked >> (SIGUSR1 - 1) & 1);
    EXPECT_FALSE(Blocked >> (CrashRecord::SampleSignal - 1) & 1);
  }).join();
}

TEST(Glibc, TheKernelTakesItsSigevent) {
  std::thread([] {
    sigset_t Only = signalSet({SIGUSR1});
    ::pthread_sigmask(SIG_BLOCK, &Only, nullptr);
    int Timer = signalThisThreadAfter(SIGUSR1, std::chrono::microseconds(1));
    ASSERT_GE(Timer, 0);
    EXPECT_EQ(::sigwaitinfo(&Only, nullptr), SIGUSR1);
    ::syscall(SYS_timer_delete, Timer);
  }).join();
}

TEST(Glibc, OnlyTheFirstCancellationSetsThatSignalsHandler) {
  auto Cancel = [] {
    std::latch Ready(1), Done(1);
    std::jthread Victim([&] {
      ::pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
      Ready.count_down();
      Done.wait();
    });
    Ready.wait();
    ::pthread_cancel(Victim.native_handle());
    Done.count_down();
  };
  using KernelAction = std::array<uint64_t, 4>;
  auto Exchange = [](KernelAction New) {
    KernelAction Old{};
    ::syscall(SYS_rt_sigaction, CrashRecord::SampleSignal, &New, &Old, 8);
    return Old;
  };
  Cancel();
  KernelAction Ignore = {reinterpret_cast<uint64_t>(SIG_IGN)};
  KernelAction Libcs = Exchange(Ignore);
  EXPECT_GT(Libcs[0], Ignore[0]);
  Cancel();
  EXPECT_EQ(Exchange(Libcs), Ignore);
}

//===----------------------------------------------------------------------===//
// ThreadGroup.h
//===----------------------------------------------------------------------===//

TEST(Glibc, ThreadLocalsLieAtTheTopOfAStackThatCopiedAttributesSize) {
  pthread_attr_t Original, Copy;
  ::pthread_attr_init(&Original);
  ::pthread_attr_setstacksize(&Original, 32 << 20);
  Copy = Original;
  auto Check = [](void *) -> void * {
    pthread_attr_t Own;
    void *Bottom = nullptr;
    size_t Size = 0;
    ::pthread_getattr_np(::pthread_self(), &Own);
    ::pthread_attr_getstack(&Own, &Bottom, &Size);
    ::pthread_attr_destroy(&Own);
    EXPECT_GE(Size, 32U << 20);
    char *Pointer = static_cast<char *>(__builtin_thread_pointer());
    char *Top = static_cast<char *>(Bottom) + Size;
    EXPECT_THAT(Top - Pointer,
                testing::AllOf(testing::Gt(0), testing::Lt(1 << 16)));
    EXPECT_LT(ThreadGroup::nearArea().Offset, 0);
    EXPECT_LT(__builtin_frame_address(0),
              Pointer + ThreadGroup::nearArea().Offset);
    return nullptr;
  };
  pthread_t Handle;
  ASSERT_EQ(::pthread_create(&Handle, &Copy, Check, nullptr), 0);
  ::pthread_join(Handle, nullptr);
}

TEST(Glibc, AStartUpLibrarysVariableHasOneOffsetInEveryThread) {
  auto Check = [Offset = llvm::cantFail(findStaticThreadLocal("errno"))] {
    EXPECT_EQ(static_cast<char *>(__builtin_thread_pointer()) + Offset,
              static_cast<void *>(&errno));
  };
  Check();
  std::thread(Check).join();
}

TEST(Glibc, AC11ThreadIsAPosixThread) {
  thrd_t Handle;
  int Result = 0;
  ASSERT_EQ(
      ::thrd_create(&Handle, [](void *) { return -7; }, nullptr), thrd_success);
  EXPECT_EQ(::thrd_join(Handle, &Result), thrd_success);
  EXPECT_EQ(Result, -7);
}

//===----------------------------------------------------------------------===//
// Unwinder.h
//===----------------------------------------------------------------------===//

TEST(Libgcc, AsksTheProgramForEachFrame) {
  prepareUnwinder();
  auto Walk = [] {
    std::vector<uint64_t> PCs;
    unwindStack([&](uint64_t PC, bool) { return PCs.push_back(PC), true; });
    return PCs;
  };
  std::vector<uint64_t> Whole = Walk();
  ASSERT_GT(Whole.size(), 4U);
  // With an empty index for the innermost frame's page, it is the last.
  ExecutorAddrRange Page(ExecutorAddr(alignDown(Whole[0] - 1, UnwindPageBytes)),
                         UnwindPageBytes);
  UnwindIndex Empty{};
  setUnwindIndex(Page, &Empty);
  size_t Depth = Walk().size();
  setUnwindIndex(Page, nullptr);
  EXPECT_EQ(Depth, 1U);
}

} // namespace
