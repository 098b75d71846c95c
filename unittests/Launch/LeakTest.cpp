//===- LeakTest.cpp - Nothing is left behind, on either side --------------===//

#include "JIT.h"

#include "llvm/Support/Compiler.h"

#include <csignal>
#include <filesystem>
#include <fstream>
#include <malloc.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace llvm;
using namespace llvm::orc;
using namespace outboard;
using namespace outboard::test;

namespace {

using testing::IsEmpty;

/// A sanitizer has a heap of its own, whose leaks it finds itself, and maps
/// memory for its records as it goes.
constexpr bool CountsMemory =
    LLVM_ADDRESS_SANITIZER_BUILD + LLVM_THREAD_SANITIZER_BUILD == 0;

size_t countFiles(const std::filesystem::path &Directory) {
  return std::distance(std::filesystem::directory_iterator(Directory), {});
}

/// How much a process holds of each thing that can leak.
using Census = std::map<std::string, int64_t>;

Census takeCensus(int Pid, int64_t HeapBytes) {
  std::filesystem::path Root = "/proc/" + std::to_string(Pid);
  Census Held = {{"descriptors", countFiles(Root / "fd")}, {"processes", 0}};
  for (const auto &Task : std::filesystem::directory_iterator(Root / "task")) {
    ++Held["threads"];
    std::ifstream Children(Task.path() / "children");
    for (int Child; Children >> Child;)
      ++Held["processes"];
  }
  if (!CountsMemory)
    return Held;
  std::ifstream Maps(Root / "maps");
  for (std::string Line; std::getline(Maps, Line);)
    ++Held["mappings"];
  // Neighbours merge, so size counts too: a mapping for every 2 MiB of data.
  int64_t Pages[6] = {};
  std::ifstream Sizes(Root / "statm");
  for (int64_t &Each : Pages)
    Sizes >> Each;
  Held["mappings"] += Pages[5] * ::getpagesize() >> 21;
  Held["memory"] = HeapBytes / 1024;
  return Held;
}

/// Gives the kinds of which \p Work leaks one each time, or even half as many;
/// memory is in kilobytes. Caches and pools are bounded, so they grow by less.
Census findLeaks(function_ref<Census()> Take, function_ref<void()> Work,
                 int Times) {
  auto Repeat = [&] {
    for (int I = 0; I != Times; ++I)
      Work();
    return Take();
  };
  Census Before = Repeat();
  Census Leaks;
  for (const auto &[Kind, Count] : Repeat())
    if (int64_t Growth = Count - Before[Kind]; Growth > Times / 2)
      Leaks[Kind] = Growth;
  return Leaks;
}

Census censusOfHost() {
  // What is in malloc's cache for this thread counts as in use, so fill it.
  for (size_t Size = 24; Size <= 1032; Size += 16) {
    std::array<std::unique_ptr<char[]>, 8> Blocks;
    for (std::unique_ptr<char[]> &Each : Blocks)
      Each = std::make_unique<char[]>(Size);
  }
  struct mallinfo2 Heap = ::mallinfo2();
  return takeCensus(::getpid(), Heap.uordblks + Heap.hblkhd);
}

/// The leaks to plant, and what weighs the heap of the process that runs it.
const char *const Leaker = R"(
  declare void @mallinfo2(ptr sret([10 x i64]))
  declare ptr @malloc(i64)
  declare ptr @mmap(ptr, i64, i32, i32, i32, i64)
  declare i32 @dup(i32)
  declare i32 @pthread_create(ptr, ptr, ptr, ptr)
  declare i32 @pause()
  declare i32 @fork()
  declare void @_exit(i32)
  @kept = global ptr null

  define i64 @heapBytes() {
    %info = alloca [10 x i64]
    call void @mallinfo2(ptr sret([10 x i64]) %info)
    %uordblks = getelementptr i64, ptr %info, i32 7
    %hblkhd = getelementptr i64, ptr %info, i32 4
    %small = load i64, ptr %uordblks
    %large = load i64, ptr %hblkhd
    %bytes = add i64 %small, %large
    ret i64 %bytes
  }
  define void @memory() {
    %block = call ptr @malloc(i64 4096)
    store ptr %block, ptr @kept
    ret void
  }
  define void @memory_large() {
    %block = call ptr @malloc(i64 1048576)
    store ptr %block, ptr @kept
    ret void
  }
  define void @mappings_private() {
    ; MAP_PRIVATE | MAP_ANONYMOUS
    call ptr @mmap(ptr null, i64 2097152, i32 3, i32 34, i32 -1, i64 0)
    ret void
  }
  define void @mappings() {
    ; MAP_SHARED | MAP_ANONYMOUS
    call ptr @mmap(ptr null, i64 1, i32 0, i32 33, i32 -1, i64 0)
    ret void
  }
  define void @descriptors() {
    call i32 @dup(i32 2)
    ret void
  }
  define void @threads() {
    call i32 @pthread_create(ptr @kept, ptr null, ptr @pause, ptr null)
    ret void
  }
  define void @processes() {
    %pid = call i32 @fork()
    switch i32 %pid, label %parent [i32 0, label %child]
  child:
    call void @_exit(i32 0)
    unreachable
  parent:
    ret void
  })";

std::function<Census()> censusOfExecutor(LLJIT &JIT) {
  Must(JIT.addIRModule(parseIR(Leaker)));
  return [Pid = *executorOf(JIT).handle().pid(),
          HeapBytes = Must(lookup<int64_t()>(JIT, "heapBytes"))] {
    return takeCensus(Pid, CountsMemory ? Must(HeapBytes()) : 0);
  };
}

/// One of everything that a JIT puts into its executor, and takes out again.
void useAndRemove(LLJIT &JIT) {
  ResourceTrackerSP Tracker = JIT.getMainJITDylib().createResourceTracker();
  Must(JIT.addIRModule(Tracker, parseIR(R"(
    declare i32 @atexit(ptr)
    declare i32 @back()
    declare i32 @pthread_create(ptr, ptr, ptr, ptr)
    declare i32 @pthread_join(i64, ptr)
    @mine = thread_local global i32 5
    @llvm.global_ctors = appending global [1 x {i32, ptr, ptr}]
        [{i32, ptr, ptr} {i32 65535, ptr @start, ptr null}]
    define internal void @start() uwtable {
      call i32 @atexit(ptr @start)
      ret void
    }
    define i32 @use() uwtable {
      %slot = alloca i64
      call i32 @pthread_create(ptr %slot, ptr null, ptr @back, ptr null)
      %thread = load i64, ptr %slot
      call i32 @pthread_join(i64 %thread, ptr null)
      %value = load i32, ptr @mine
      ret i32 %value
    })")));
  Must(JIT.initialize(JIT.getMainJITDylib()));
  SharedBuffer Buffer = Must(SharedBuffer::create(executorOf(JIT), 1));
  EXPECT_EQ(Must(Must(lookup<int()>(JIT, "use"))()), 5);
  Must(Tracker->remove());
}

template <typename Builder = LLJITBuilder>
auto makeJITWithCallback(const LaunchOptions &Options = {}) {
  auto JIT = makeJIT<Builder>(Options);
  Must(expose(*JIT, "back", [] { return 0; }));
  return JIT;
}

TEST(Leaks, NoneInTheHostFromSessionsThatEndInEveryWay) {
  // Orphans then become this process's children, and are counted.
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  for (int Way = 0; Way != 4; ++Way) {
    LaunchOptions Options = Way == 1 ? withThreadPool() : LaunchOptions();
    Options.OnStdout = [](StringRef) {};
    if (Way == 2) {
      Options.Via = {"env"};
      Options.StdinFD = -1;
    }
    auto Work = [&] {
      auto JIT = makeJITWithCallback<LLLazyJITBuilder>(Options);
      Must(JIT->addLazyIRModule(
          parseIR("define void @f() { call void @llvm.trap()\n ret void }")));
      auto Crash = Must(lookup<void()>(*JIT, "f"));
      if (Way == 1)
        executorOf(*JIT).handle().kill();
      if (Way == 3) {
        EXPECT_TRUE(failsWith<SessionEnded>(Crash()));
      }
    };
    EXPECT_THAT(findLeaks(censusOfHost, Work, CountsMemory ? 50 : 10),
                IsEmpty())
        << Way;
  }
  ::prctl(PR_SET_CHILD_SUBREAPER, 0);
}

TEST(Leaks, NoneOnEitherSideFromCodeThatComesAndGoes) {
  LaunchOptions Options;
  Options.KillAfter = std::chrono::minutes(1);
  auto JIT = makeJITWithCallback(Options);
  auto Work = [&] { useAndRemove(*JIT); };
  int Times = CountsMemory ? 200 : 10;
  EXPECT_THAT(findLeaks(censusOfExecutor(*JIT), Work, Times), IsEmpty());
  EXPECT_THAT(findLeaks(censusOfHost, Work, Times), IsEmpty());
  // LeakSanitizer, if it is there, has its say in the status.
  Must(executorOf(*JIT).disconnect());
  EXPECT_EQ(executorOf(*JIT).handle().outcome()->ExitCode, 0);
}

class PlantedLeak : public testing::TestWithParam<const char *> {
protected:
  void SetUp() override { initializeTarget(); }
  static std::string kind() {
    return StringRef(GetParam()).split('_').first.str();
  }
};
INSTANTIATE_TEST_SUITE_P(
    Leaks, PlantedLeak,
    testing::ValuesIn(ArrayRef<const char *>(
                          {"descriptors", "threads", "processes", "mappings",
                           "mappings_private", "memory", "memory_large"})
                          .take_front(CountsMemory ? 7 : 3)
                          .vec()));

TEST_P(PlantedLeak, IsFoundInTheExecutor) {
  auto JIT = makeJIT();
  std::function<Census()> Take = censusOfExecutor(*JIT);
  auto Leak = Must(lookup<void()>(*JIT, GetParam()));
  EXPECT_THAT(findLeaks(
                  Take, [&] { Must(Leak()); }, 20),
              testing::Contains(testing::Key(kind())));
  executorOf(*JIT).handle().kill();
}

TEST_P(PlantedLeak, IsFoundInTheHost) {
  auto Plant = [] {
    auto JIT = Must(LLJITBuilder().create());
    Must(JIT->addIRModule(parseIR(Leaker)));
    auto *Leak = Must(JIT->lookup(GetParam())).toPtr<void()>();
    ::_exit(findLeaks(censusOfHost, Leak, 20).contains(kind()));
  };
  EXPECT_EXIT(Plant(), testing::ExitedWithCode(1), "");
}

#if LLVM_ADDRESS_SANITIZER_BUILD
TEST(Leaks, TheSanitizerFindsOneInTheExecutor) {
  std::string Errors;
  LaunchOptions Options;
  Options.OnStderr = [&](StringRef Bytes) { Errors += Bytes; };
  Options.KillAfter = std::chrono::minutes(1);
  std::unique_ptr<RemoteExecutor> Remote = Must(launch(Options));
  for (int I = 0; I != 100; ++I)
    Must(libc<void(size_t)>(*Remote, "malloc")(100));
  consumeError(Remote->disconnect());
  EXPECT_NE(Remote->handle().outcome()->ExitCode, 0);
  EXPECT_THAT(Errors, testing::HasSubstr("detected memory leaks"));
}
#endif

} // namespace
