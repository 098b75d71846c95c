//===- OutputTest.cpp - Flushing and merging what the code prints ---------===//

#include "Routes.h"
#include "System/Descriptor.h"

#include <fcntl.h>
#include <latch>
#include <sys/mman.h>
#include <unistd.h>

using namespace llvm;
using namespace outboard;
using namespace outboard::test;
using namespace std::chrono_literals;

namespace {

class Output : public OnEachRoute {};
OUTBOARD_ON_EACH_ROUTE(Output);

/// Only the executor orders a read and the next output, which ThreadSanitizer
/// can't see.
std::mutex OutputMutex;

std::function<void(StringRef)> appendTo(std::string &Text) {
  return [&Text](StringRef Bytes) {
    std::lock_guard Lock(OutputMutex);
    Text += Bytes;
  };
}

std::string soFar(const std::string &Text) {
  std::lock_guard Lock(OutputMutex);
  return Text;
}

std::string byTurns(int Count) {
  std::string Text;
  while (Count--)
    Text += "oe";
  return Text;
}

TEST_P(Output, AFlushDeliversAllThatHasBeenPrinted) {
  Options.OnStdout = appendTo(Out);
  Options.OnStderr = appendTo(Err);
  auto Print = function<void(int)>("printUnfinished");
  auto Both = function<void(int)>("printByTurns");
  for (int Count : {0, 1, 3000000, 10, 70000}) {
    Must(Print(Count));
    Must(Both(2));
    Must(remote().flushOutput());
    std::lock_guard Lock(OutputMutex);
    EXPECT_EQ(std::exchange(Out, "").size(), Count + 4U);
    EXPECT_EQ(std::exchange(Err, ""), "ee");
  }
}

TEST_P(Output, AFlushReachesADescriptorToo) {
  Descriptor File(::memfd_create("output", MFD_CLOEXEC));
  Options.StdoutFD = File.get();
  Must(function<void(int)>("printUnfinished")(500000));
  Must(remote().flushOutput());
  EXPECT_EQ(::lseek(File.get(), 0, SEEK_END), 500002);
}

TEST_P(Output, AFlushReachesATerminal) {
  Descriptor Master(::posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK));
  ASSERT_EQ(::unlockpt(Master.get()), 0);
  Descriptor Terminal(::open(::ptsname(Master.get()), O_RDWR | O_NOCTTY));
  Options.StdoutFD = Terminal.get();
  for (int Round = 0; Round != 20; ++Round) {
    Must(function<void(int)>("printUnfinished")(1));
    Must(remote().flushOutput());
    char Bytes[8];
    int Size = 0;
    for (ssize_t Got; (Got = ::read(Master.get(), Bytes, sizeof(Bytes))) > 0;)
      Size += Got;
    EXPECT_EQ(Size, 3);
  }
}

TEST_P(Output, AFlushWaitsForTheCallbackUntilItsDeadline) {
  std::latch Release(1);
  Options.OnStdout = [&](StringRef Bytes) {
    Release.wait();
    Out += Bytes;
    Err = messageOf(remote().flushOutput());
  };
  Must(function<int(int)>("putchar")('x'));
  EXPECT_TRUE(failsWith<TimedOut>(remote().flushOutput(20ms)));
  Release.count_down();
  Must(remote().flushOutput());
  EXPECT_EQ(soFar(Out), "x");
  EXPECT_THAT(soFar(Err), testing::HasSubstr("an output callback can't"));
}

TEST_P(Output, AFlushWorksInsideACallAndWithTheStreamsClosed) {
  Options.OnStdout = appendTo(Out);
  orc::ExecutorAddr Look = Must(expose(remote(), [&](StringRef) {
    Must(caller().flushOutput());
    return int(Out.size());
  }));
  Must(function<int(int)>("putchar")('x'));
  EXPECT_EQ(Must(function<int(void *, char *)>("callWithText")(Look, in(""))),
            1);
  Must(function<int(int)>("close")(STDOUT_FILENO));
  EXPECT_EQ(messageOf(remote().flushOutput()), "");
  Must(remote().disconnect());
  EXPECT_TRUE(failsWith<SessionEnded>(remote().flushOutput()));
}

TEST_P(Output, MergedStreamsKeepTheirOrder) {
  Options.MergeOutput = true;
  Options.OnStdout = appendTo(Out);
  Options.OnStderr = appendTo(Err);
  Must(function<void(int)>("printByTurns")(1000));
  Must(remote().flushOutput());
  EXPECT_EQ(soFar(Out), byTurns(1000));
  EXPECT_EQ(soFar(Err), "");
}

TEST_P(CheckpointedData, OutputIsFlushedAndMergedInEveryFork) {
  Options.MergeOutput = true;
  Options.OnStdout = appendTo(Out);
  auto Print = function<void(int)>("printByTurns");
  Checkpoint Mark = Must(checkpoint(remote()));
  Must(Print(1));
  ASSERT_TRUE(haltOf(function<int()>("abort")()));
  EXPECT_TRUE(failsWith<Halted>(remote().flushOutput()));
  EXPECT_EQ(soFar(Out), byTurns(1));
  Must(Mark.restore());
  Must(Print(2));
  Must(remote().flushOutput());
  EXPECT_EQ(soFar(Out), byTurns(3));

  std::string Own;
  for (const BranchOptions &Given :
       {BranchOptions{.OnStdout = appendTo(Own)}, BranchOptions()}) {
    auto Copy = Must(Mark.branch(Given));
    Must(RemoteFunction<void(int)>(*Copy, Print.address())(50));
    Must(Copy->flushOutput());
    EXPECT_EQ(soFar(Own), byTurns(50));
    EXPECT_EQ(soFar(Out), byTurns(Given.OnStdout ? 3 : 53));
  }
}

} // namespace
