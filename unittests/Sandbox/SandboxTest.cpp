//===- SandboxTest.cpp - Confined code, in the library --------------------===//

#include "Checkpoints.h"
#include "Launched.h"
#include "Process/ProcessTree.h"
#include "Protocol/FamilyMessages.h"
#include "Routes.h"
#include "outboard/Buffers.h"
#include "outboard/Pool.h"

#include <fcntl.h>
#include <fstream>
#include <gmock/gmock.h>
#include <sys/shm.h>
#include <sys/socket.h>

using namespace llvm;
using namespace outboard;
using namespace outboard::test;

namespace {
LaunchOptions confined(LaunchOptions Options = {}) {
  Options.Sandbox.emplace();
  return Options;
}

std::string violationOf(std::optional<Outcome> Ending) {
  return Ending && Ending->Kind == OutcomeKind::Violation ? Ending->Syscall
                                                          : "";
}

Expected<int> openSocket(RemoteExecutor &Remote) {
  return libc<int(int, int, int)>(Remote, "socket")(AF_INET, SOCK_STREAM, 0);
}

pid_t parkedBeside(pid_t Member) {
  for (pid_t Each : descendantsOf(parentOf(Member).value_or(0)))
    if (Each != Member)
      return Each;
  return 0;
}

class SandboxOnRoute : public Checkpointed {};
INSTANTIATE_TEST_SUITE_P(, SandboxOnRoute, routes({"ring", "relay"}),
                         [](const auto &Info) { return Info.param; });

TEST_P(SandboxOnRoute, AViolationCostsOneCall) {
  Workspace Work(confined(Options));
  Must(Work.call("add", 5));
  Checkpoint Mark = Must(checkpoint(Work.Remote));
  for (int Round = 0; Round != 3; ++Round) {
    EXPECT_EQ(Must(Work.call("add", 1)), 6);
    EXPECT_EQ(Work.Remote.handle().pid(),
              Must(libc<int()>(Work.Remote, "getpid")()));
    std::optional<Outcome> Ending = haltOf(openSocket(Work.Remote));
    ASSERT_EQ(violationOf(Ending), "socket");
    EXPECT_FALSE(Ending->Backtrace.empty());
    Must(Mark.restore());
  }
  // A checkpoint's forks leave none over for the code.
  Checkpoint Later = Must(checkpoint(Work.Remote));
  EXPECT_EQ(violationOf(haltOf(libc<int()>(Work.Remote, "fork")())), "clone");
}

TEST_P(SandboxOnRoute, ABranchIsConfinedAndCannotSignalItsSession) {
  Workspace Work(confined(Options));
  auto Kill = libc<int(int, int)>(Work.Remote, "kill");
  Checkpoint Mark = Must(checkpoint(Work.Remote));
  std::unique_ptr<RemoteExecutor> Branch = Must(Mark.branch());
  RemoteFunction<int(int, int)> InBranch(*Branch, Kill.address());
  EXPECT_EQ(Must(InBranch(Branch->handle().pid().value_or(0), SIGCONT)), 0);
  EXPECT_EQ(violationOf(outcomeOf(
                InBranch(Work.Remote.handle().pid().value_or(0), SIGKILL))),
            "kill");
  EXPECT_EQ(Must(Work.call("add", 1)), 1);
}

TEST_P(SandboxOnRoute, ABranchCannotOpenAnotherProcessOfItsSession) {
  Options.Sandbox = {.AllowRead = {"/proc"}};
  auto Remote = Must(launch(Options));
  auto Open = libc<int(const char *, int)>(*Remote, "open");
  Checkpoint Mark = Must(checkpoint(*Remote));
  auto Spy = Must(Mark.branch()), Sibling = Must(Mark.branch());
  for (auto [File, Mode] :
       {std::pair("/mem", O_RDONLY), std::pair("/fd/1", O_PATH)})
    for (RemoteExecutor *Owner : {Spy.get(), Sibling.get(), Remote.get()}) {
      std::string Path =
          "/proc/" + std::to_string(Owner->handle().pid().value_or(0)) + File;
      int Opened = Must(decltype(Open)(*Spy, Open.address())(in(Path), Mode));
      EXPECT_EQ(Opened >= 0, Owner == Spy.get()) << Path;
    }
}

TEST_P(SandboxOnRoute, TheCPULimitStillGivesItsSignal) {
  Options.CPULimit = std::chrono::seconds(1);
  Workspace Work(confined(Options));
  std::optional<Outcome> Ending = outcomeOf(Work.spinIn(Work.Remote).get());
  ASSERT_TRUE(Ending);
  EXPECT_EQ(Ending->Signal, SIGXCPU);
}

TEST(Sandbox, ACheckpointIsOutOfReach) {
  LaunchOptions Options = confined();
  Options.Sandbox = {.AllowRead = {"/proc"}, .AllowProcesses = true};
  auto Remote = Must(launch(Options));
  auto Open = libc<int(const char *, int)>(*Remote, "open");
  auto Kill = libc<int(int, int)>(*Remote, "kill");
  Checkpoint Mark = Must(checkpoint(*Remote));
  pid_t Parked = parkedBeside(Remote->handle().pid().value_or(0));
  ASSERT_NE(Parked, 0);
  // First beside it, and then as its child.
  for (int Round = 0; Round != 2; ++Round) {
    EXPECT_GE(Must(Open(in("/proc/self/mem"), O_RDONLY)), 0);
    EXPECT_EQ(
        Must(Open(in("/proc/" + std::to_string(Parked) + "/mem"), O_RDONLY)),
        -1);
    EXPECT_EQ(violationOf(haltOf(Kill(Parked, SIGKILL))), "kill");
    Must(Mark.restore());
  }
}

TEST(Sandbox, ACheckpointStillKnowsOfThreads) {
  auto Remote = Must(launch(confined()));
  pthread_t Thread{};
  Must(libc<int(pthread_t *, void *, void *, void *)>(
      *Remote, "pthread_create")(out(MutableArrayRef(Thread)), nullptr,
                                 lookUp(*Remote, "pause"), nullptr));
  EXPECT_THAT(messageOf(checkpoint(*Remote)),
              testing::HasSubstr("1 other thread"));
  EXPECT_EQ(violationOf(outcomeOf(libc<int()>(*Remote, "fork")())), "clone");
}

TEST(Sandbox, APoolsExecutorsAreConfined) {
  Pool Warm = Must(Pool::create([] { return launch(confined()); }));
  EXPECT_EQ(violationOf(outcomeOf(openSocket(*Must(Warm.take())))), "socket");
}

/// A System V segment's number is its inode's.
int segmentAt(const void *Address) {
  std::ifstream Maps("/proc/self/maps");
  for (std::string Line; std::getline(Maps, Line);) {
    SmallVector<StringRef> Fields;
    StringRef(Line).split(Fields, ' ');
    if (std::stoull(Line, nullptr, 16) == reinterpret_cast<uintptr_t>(Address))
      return std::stoi(Fields[4].str());
  }
  return -1;
}

TEST(Sandbox, ABufferIsOnlyWhatItWasAttachedAs) {
  auto Owner = Must(launch(confined())), Other = Must(launch(confined()));
  SharedBuffer Buffer = Must(SharedBuffer::create(*Owner, 4096));
  Must(libc<void(void *, int, size_t)>(*Owner, "memset")(Buffer.address(), 7,
                                                         1));
  EXPECT_EQ(*static_cast<char *>(Buffer.data()), 7);

  auto CanAttach = [&](int Flags) {
    return Must(libc<long(int, long, int)>(*Other, "shmat")(
               segmentAt(Buffer.data()), 0, Flags)) != -1;
  };
  EXPECT_FALSE(CanAttach(SHM_RDONLY));
  SharedBuffer View = Must(Buffer.attach(*Other, Access::ReadOnly));
  EXPECT_TRUE(CanAttach(SHM_RDONLY));
  EXPECT_FALSE(CanAttach(0));
}

TEST(Sandbox, LargeDataGoesBothWays) {
  auto Remote = Must(launch(confined()));
  std::vector<char> From(4 << 20, 'x'), To(From.size());
  Must(libc<void(char *, const char *, size_t)>(*Remote, "memcpy")(
      out(MutableArrayRef(To)), in(ArrayRef(From)), To.size()));
  EXPECT_TRUE(areAll(To, 'x'));
}

/// Has the code send \p Lie to its keeper.
void lieToKeeper(RemoteExecutor &Remote, FamilyMessage Lie) {
  auto Send = libc<long(int, const char *, size_t, int)>(Remote, "send");
  std::string Files =
      "/proc/" + std::to_string(Remote.handle().pid().value_or(0)) + "/fd";
  unsigned Sent = 0;
  for (const auto &File : std::filesystem::directory_iterator(Files))
    if (int FD = std::stoi(File.path().filename()); FD > 2 && File.is_socket())
      Sent += Must(Send(FD, in(Lie.encode()), sizeof(Lie), MSG_NOSIGNAL)) > 0;
  ASSERT_EQ(Sent, 1U);
}

TEST(Sandbox, ALieToTheKeeperGetsNoFork) {
  auto Remote = Must(launch(confined()));
  auto Fork = libc<int()>(*Remote, "fork");
  Checkpoint Mark = Must(checkpoint(*Remote));
  lieToKeeper(*Remote, {FamilyMessage::Parking, 1});
  EXPECT_EQ(violationOf(haltOf(Fork())), "clone");
  Must(Mark.restore());
}
} // namespace
