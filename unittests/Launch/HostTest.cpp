//===- HostTest.cpp - Being a good guest in the host's process ------------===//

#include "Launched.h"
#include "System/Descriptor.h"

#include "llvm/Support/Compiler.h"

#include <csignal>
#include <filesystem>
#include <malloc.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

using namespace llvm;
using namespace llvm::orc;
using namespace outboard;
using namespace outboard::test;

namespace {

constexpr bool IsSanitized =
    LLVM_ADDRESS_SANITIZER_BUILD || LLVM_THREAD_SANITIZER_BUILD;

size_t entriesIn(const char *Directory) {
  return std::distance(std::filesystem::directory_iterator(Directory), {});
}

/// A joined thread is listed until the kernel has quite finished with it.
bool threadsFallTo(size_t Count) {
  for (Deadline Until = std::chrono::seconds(60); !Until.hasPassed();)
    if (entriesIn("/proc/self/task") <= Count)
      return true;
  return false;
}

void launchAndEnd(bool ByCrash) {
  auto Remote = Must(launch({}));
  if (ByCrash)
    EXPECT_EQ(
        outcomeOf(RemoteFunction<int()>(*Remote, ExecutorAddr(8))())->Signal,
        SIGSEGV);
  else
    EXPECT_EQ(Must(libc<int(int)>(*Remote, "abs")(-1)), 1);
  EXPECT_EQ(errorToBool(Remote->disconnect()), ByCrash);
  EXPECT_EQ(Remote->handle().outcome()->Kind,
            ByCrash ? OutcomeKind::Signaled : OutcomeKind::Exited);
}

void launchFromManyThreads() {
  std::vector<std::jthread> Threads(8);
  for (std::jthread &Each : Threads)
    Each = std::jthread([] {
      for (int I = 0; I != 4; ++I)
        launchAndEnd(I % 2);
    });
}

/// Runs \p Body with a disposition, which must be the same afterwards.
void withDisposition(int Signal, sighandler_t Handler, void (*Body)()) {
  sighandler_t Before = ::signal(Signal, Handler);
  Body();
  EXPECT_EQ(::signal(Signal, Before), Handler);
}

TEST(HostTest, AThousandLaunchesLeaveNothingBehind) {
  for (int I = 0; I != 20; ++I)
    launchAndEnd(I % 2);
  size_t Descriptors = entriesIn("/proc/self/fd");
  size_t Threads = entriesIn("/proc/self/task");
  size_t Heap = ::mallinfo2().uordblks;

  for (int I = 0; I != (IsSanitized ? 40 : 1000); ++I)
    launchAndEnd(I % 5 == 0);

  EXPECT_EQ(entriesIn("/proc/self/fd"), Descriptors);
  EXPECT_TRUE(threadsFallTo(Threads));
  EXPECT_LT(::mallinfo2().uordblks, Heap + 32 * 1024);
  siginfo_t Child;
  EXPECT_EQ(::waitid(P_ALL, 0, &Child, WEXITED | WNOHANG | WNOWAIT), -1);
  EXPECT_EQ(errno, ECHILD);
}

TEST(HostTest, ManyThreadsLaunchWithSIGCHLDIgnored) {
  withDisposition(SIGCHLD, SIG_IGN, launchFromManyThreads);
}

TEST(HostTest, ManyThreadsLaunchWithSIGPIPEAtItsDefault) {
  withDisposition(SIGPIPE, SIG_DFL, launchFromManyThreads);
}

TEST(HostTest, WritingToADeadExecutorRaisesNoSIGPIPE) {
  withDisposition(SIGPIPE, SIG_DFL, [] {
    for (TransportKind Kind : {TransportKind::Pipe, TransportKind::Socket}) {
      LaunchOptions Options;
      Options.Transport = Kind;
      auto Remote = Must(launch(Options));
      auto Abs = libc<int(int)>(*Remote, "abs");
      Remote->handle().kill();
      while (!failsWith<SessionEnded>(Abs(1)))
        continue;
      EXPECT_EQ(Remote->handle().wait()->Signal, SIGKILL);
    }
  });
}

TEST(HostTest, ExecutorOutlivesTheThreadThatLaunchedIt) {
  std::unique_ptr<RemoteExecutor> Remote;
  std::thread([&] { Remote = Must(launch({})); }).join();
  EXPECT_EQ(Must(libc<int()>(*Remote, "getpid")()), Remote->handle().pid());
}

TEST(HostTest, StreamsAreCapturedOrRedirected) {
  Pipe Input = Must(Pipe::create());
  ASSERT_EQ(::write(Input.Write.get(), "q", 1), 1);
  std::string Out, Err;
  LaunchOptions Options;
  Options.StdinFD = Input.Read.get();
  Options.OnStdout = [&](StringRef Bytes) { Out += Bytes; };
  Options.OnStderr = [&](StringRef Bytes) { Err += Bytes; };
  auto Remote = Must(launch(Options));

  Must(libc<int(int)>(*Remote,
                      "putchar")(Must(libc<int()>(*Remote, "getchar")())));
  Must(libc<void(int, const char *)>(*Remote, "psignal")(SIGINT, {}));
  Must(Remote->disconnect());
  EXPECT_EQ(Out, "q");
  EXPECT_EQ(Err, "Interrupt\n");
}

TEST(HostTest, ACapturedLineSurvivesACrash) {
  std::string Out;
  LaunchOptions Options;
  Options.OnStdout = [&](StringRef Bytes) { Out += Bytes; };
  auto Remote = Must(launch(Options));
  Must(libc<int(int)>(*Remote, "putchar")('\n'));
  Remote->handle().kill();
  Remote->handle().wait();
  EXPECT_EQ(Out, "\n");
}

} // namespace
