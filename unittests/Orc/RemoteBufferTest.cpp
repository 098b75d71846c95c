//===- RemoteBufferTest.cpp - Memory in the executor ----------------------===//

#include "Routes.h"

using namespace llvm;
using namespace outboard;
using namespace outboard::test;
using testing::HasSubstr;

namespace {

class RemoteBuffers : public OnEachRoute {};
OUTBOARD_ON_EACH_ROUTE(RemoteBuffers);

std::string textOf(const RemoteBuffer &Buffer, size_t Size) {
  return toStringRef(Must(Buffer.read(0, Size))).str();
}

TEST_P(RemoteBuffers, EachSideSeesTheOthersWrites) {
  for (size_t Size : {2, 5000, 5000000}) {
    RemoteBuffer Buffer = Must(allocate(remote(), Size));
    ASSERT_EQ(Buffer.size(), Size);
    std::vector<char> Bytes(Size - 1, 'a');
    Must(Buffer.write(0, Bytes));
    EXPECT_EQ(Must(function<size_t(char *)>("strlen")(Buffer.address())),
              Size - 1);
    Must(function<void *(void *, int, size_t)>("memset")(Buffer.address() + 1,
                                                         'b', Size - 1));
    Must(Buffer.read(1, Bytes));
    EXPECT_TRUE(areAll(Bytes, 'b'));
  }
}

TEST_P(RemoteBuffers, ARangeOfAnyElementIsCopiedWhole) {
  RemoteBuffer Buffer = Must(allocate(remote(), 3 * sizeof(double)));
  Must(Buffer.write(sizeof(double), std::vector{1.5, 2.5}));
  std::vector<double> Values(3, -1);
  Must(Buffer.read(0, Values));
  EXPECT_THAT(Values, testing::ElementsAre(0, 1.5, 2.5));
  Must(Buffer.read(2 * sizeof(double), MutableArrayRef(Values).take_front()));
  EXPECT_THAT(Values, testing::ElementsAre(2.5, 1.5, 2.5));
  EXPECT_THAT(messageOf(Buffer.write(1, Values)), HasSubstr("outside"));
}

TEST_P(RemoteBuffers, ARangeOutsideIsAnErrorAndWritesNothing) {
  RemoteBuffer Buffer = Must(allocate(remote(), 4));
  Must(Buffer.write(0, {'a', 'b', 'c', 'd'}));
  std::array Two = {'x', 'y'};
  for (uint64_t Offset : {3UL, 4UL, 5UL, UINT64_MAX}) {
    EXPECT_THAT(messageOf(Buffer.write(Offset, Two)), HasSubstr("outside"));
    EXPECT_THAT(messageOf(Buffer.read(Offset, Two)), HasSubstr("outside"));
  }
  EXPECT_THAT(messageOf(Buffer.read(1, SIZE_MAX)), HasSubstr("outside"));
  EXPECT_EQ(messageOf(Buffer.write(4, {})), "");
  EXPECT_EQ(textOf(Buffer, 4), "abcd");
}

TEST_P(RemoteBuffers, TooLargeIsAnErrorAndOneMayOutliveItsSession) {
  for (size_t Size : {SIZE_MAX, SIZE_MAX / 2, size_t(1) << 60})
    EXPECT_THAT(messageOf(allocate(remote(), Size)), HasSubstr("cannot map"));
  EXPECT_EQ(Must(allocate(remote(), 0)).size(), 0U);
  RemoteBuffer Buffer = Must(allocate(remote(), 1));
  Remote.reset();
  EXPECT_TRUE(failsWith<SessionEnded>(Buffer.read(0, 1)));
}

TEST_P(CheckpointedData, ABufferStaysAndItsContentsRollBack) {
  RemoteBuffer Before = Must(allocate(remote(), 1));
  Must(Before.write(0, 'a'));
  Checkpoint Mark = Must(checkpoint(remote()));
  RemoteBuffer After = Must(allocate(remote(), 1));
  Must(Before.write(0, 'b'));
  Must(After.write(0, 'b'));
  crashAndRestore(Mark);
  EXPECT_EQ(textOf(Before, 1), "a");
  EXPECT_EQ(textOf(After, 1), std::string(1, '\0'));

  // Its addresses are dealt out again, as zeros.
  Must(After.write(0, 'c'));
  After = Must(allocate(remote(), 1));
  EXPECT_EQ(textOf(Must(allocate(remote(), 1)), 1), std::string(1, '\0'));
  auto Copy = Must(Mark.branch());
  EXPECT_EQ(Must(readValue<char>(*Copy, Before.address())), 'a');
  EXPECT_EQ(textOf(Must(allocate(*Copy, 1)), 1), std::string(1, '\0'));
}

TEST_P(CheckpointedData, ABufferCountsAgainstTheMemoryLimit) {
  if (OUTBOARD_IS_SANITIZED)
    GTEST_SKIP() << "a sanitizer's own mappings are past any limit";
  Options.MemoryLimit = 64 << 20;
  EXPECT_THAT(messageOf(allocate(remote(), 64 << 20)), HasSubstr("cannot map"));
  Checkpoint Mark = Must(checkpoint(remote()));
  EXPECT_THAT(messageOf(allocate(remote(), 64 << 20)), HasSubstr("cannot map"));
  for (int Round = 0; Round != 10; ++Round)
    EXPECT_EQ(messageOf(allocate(remote(), 16 << 20)), "");
}

} // namespace
