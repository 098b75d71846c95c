//===- FarExecutorTest.cpp - The library, over a relay --------------------===//

#include "LookUp.h"
#include "Process/ProcessTree.h"
#include "System/Descriptor.h"
#include "System/Time.h"
#include "outboard/Launch.h"

#include "llvm/ExecutionEngine/Orc/Core.h"

#include <filesystem>
#include <future>
#include <unistd.h>

using namespace llvm;
using namespace outboard;
using namespace outboard::test;
using testing::HasSubstr;

static LaunchOptions throughEnv() {
  LaunchOptions Options;
  Options.Via = {"env"};
  Options.StdinFD = -1;
  return Options;
}

/// Calls a function of libc's that takes an int, over there.
static Expected<int32_t> callLibc(RemoteExecutor &Far, StringRef Name,
                                  int Argument) {
  return Far.runAsIntFunction(lookUp(Far, Name), Argument);
}

static size_t countEntries(const char *Directory) {
  return std::distance(std::filesystem::directory_iterator(Directory), {});
}

TEST(FarExecutor, CallbackGetsAllOutputBeforeTheOutcome) {
  LaunchOptions Options = throughEnv();
  std::string Output;
  Options.OnStdout = [&](StringRef Bytes) { Output += Bytes; };
  std::unique_ptr<RemoteExecutor> Far = Must(launch(Options));
  for (char Letter : StringRef("last words"))
    EXPECT_EQ(Must(callLibc(*Far, "putchar", Letter)), Letter);
  EXPECT_THAT(messageOf(callLibc(*Far, "exit", 9)), HasSubstr("status 9"));
  EXPECT_EQ(Far->handle().wait()->ExitCode, 9);
  EXPECT_EQ(Output, "last words");
}

TEST(FarExecutor, BlockedCallbackIsNotSilence) {
  LaunchOptions Options = throughEnv();
  Options.HeartbeatTimeout = 1s;
  std::promise<void> Release;
  Options.OnStdout = [Released = Release.get_future().share()](StringRef) {
    Released.wait();
  };
  std::unique_ptr<RemoteExecutor> Far = Must(launch(Options));
  Must(callLibc(*Far, "putchar", 'x'));
  Must(callLibc(*Far, "fflush", 0));
  EXPECT_EQ(Must(callLibc(*Far, "sleep", 2)), 0);
  Release.set_value();
  EXPECT_EQ(messageOf(Far->disconnect()), "");
}

TEST(FarExecutor, HandleFollowsAndEndsIt) {
  std::unique_ptr<RemoteExecutor> Far = Must(launch(throughEnv()));
  ExecutorHandle Handle = Far->handle();
  EXPECT_EQ(Must(callLibc(*Far, "getpid", 0)), Handle.pid());
  Handle.signal(SIGSTOP);
  EXPECT_EQ(Handle.waitFor(ExecutorState::Stopped), ExecutorState::Stopped);
  Handle.kill();
  EXPECT_EQ(Handle.wait()->Signal, SIGKILL);
  EXPECT_TRUE(Handle.wait()->Requested);
}

TEST(FarExecutor, LaunchThatHangsCanBeCancelled) {
  LaunchOptions Options = throughEnv();
  Options.Via = {"sh", "-c", "trap '' TERM; sleep 1000"};
  Options.ConnectTimeout = 1h;
  PendingExecutor Pending = Must(start(Options));
  EXPECT_TRUE(failsWith<TimedOut>(Pending.get(Deadline::immediate())));
  Pending.handle().cancel();
  EXPECT_TRUE(failsWith<SessionEnded>(Pending.get()));
  EXPECT_TRUE(Pending.handle().wait()->Requested);
}

TEST(FarExecutor, LeavesNoDescriptorOrChild) {
  size_t Descriptors = countEntries("/proc/self/fd");
  // ThreadSanitizer has one, its symbolizer.
  std::vector<pid_t> Children = descendantsOf(::getpid());
  Must(Must(launch(throughEnv()))->disconnect());
  LaunchOptions Failing = throughEnv();
  Failing.ExecutorPath = "/no/such";
  EXPECT_THAT(messageOf(launch(Failing)),
              HasSubstr("'/no/such' was not found"));
  EXPECT_EQ(countEntries("/proc/self/fd"), Descriptors);
  EXPECT_EQ(descendantsOf(::getpid()), Children);
}

TEST(FarExecutor, WorksInAHostThatIgnoresSigchld) {
  sighandler_t Before = ::signal(SIGCHLD, SIG_IGN);
  std::unique_ptr<RemoteExecutor> Far = Must(launch(throughEnv()));
  EXPECT_THAT(messageOf(callLibc(*Far, "raise", SIGSEGV)),
              HasSubstr("SIGSEGV"));
  Far.reset();
  ::signal(SIGCHLD, Before);
}
