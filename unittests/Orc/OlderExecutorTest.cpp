//===- OlderExecutorTest.cpp - What an older executor can't do ------------===//

#include "Checkpoints.h"

using namespace llvm;
using namespace outboard;
using namespace outboard::test;
using testing::HasSubstr;

namespace {

void expectRefusals(const LaunchOptions &Options, StringRef Why) {
  auto Lacks = [&](StringRef Feature) {
    return testing::AllOf(HasSubstr(Feature), HasSubstr(Why));
  };
  LaunchOptions Catching = Options, Merging = Options, Confined = Options;
  Confined.Sandbox.emplace();
  EXPECT_THAT(messageOf(launch(Confined)), Lacks("a sandbox"));
  Catching.CatchExceptions = Merging.MergeOutput = true;
  EXPECT_THAT(messageOf(launch(Catching)), Lacks("CatchExceptions"));
  EXPECT_THAT(messageOf(launch(Merging)), Lacks("MergeOutput"));

  auto Remote = Must(launch(Options));
  EXPECT_THAT(messageOf(Remote->flushOutput()), Lacks("flushOutput()"));
  EXPECT_THAT(messageOf(allocate(*Remote, 1)), Lacks("RemoteBuffer"));
  EXPECT_THAT(messageOf(libc<size_t(char *)>(*Remote, "strlen")(in(""))),
              Lacks("in()"));
  EXPECT_THAT(messageOf(expose(*Remote, [](StringRef) {})), Lacks("strings"));
  if (Options.Via.empty()) {
    EXPECT_THAT(messageOf(SharedBuffer::mapFile(*Remote, Options.ExecutorPath)),
                Lacks("mapFile()"));
  }
  EXPECT_EQ(Must(Remote->runAsIntFunction(lookUp(*Remote, "abs"), -2)), 2);
}

TEST(OlderExecutor, LLVMsOwnNamesWhatItLacks) {
  LaunchOptions Options;
  Options.ExecutorPath = OUTBOARD_STOCK_EXECUTOR;
  Options.OnStderr = [](StringRef) {};
  expectRefusals(Options, "Outboard's own executor");
}

TEST(OlderExecutor, TheReleasedOneNamesWhatItLacks) {
  const char *Path = std::getenv("OUTBOARD_RELEASED_EXECUTOR");
  if (!Path)
    GTEST_SKIP() << "utils/run-compatibility builds one, and runs this";
  for (StringRef Route : {"ring", "relay"}) {
    LaunchOptions Options = onRoute(Route);
    Options.ExecutorPath = Path;
    expectRefusals(Options, "older release");
  }

  LaunchOptions Options;
  Options.ExecutorPath = Path;
  auto Remote = Must(launch(Options));
  SharedBuffer Buffer = Must(SharedBuffer::create(*Remote, 2));
  Buffer.contents()[0] = 'a';
  EXPECT_EQ(Must(readString(*Remote, Buffer.address())), "a");
  EXPECT_THAT(messageOf(Buffer.attach(*Remote)), HasSubstr("attach()"));
}

} // namespace
