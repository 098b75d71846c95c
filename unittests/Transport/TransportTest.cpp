//===- TransportTest.cpp - One suite for every transport ------------------===//

#include "System/Time.h"
#include "Wire.h"

#include <random>
#include <thread>
#include <unistd.h>

using namespace llvm;
using namespace outboard;
using namespace outboard::test;
using testing::HasSubstr;

namespace {

class EveryTransport : public testing::TestWithParam<const char *> {
protected:
  TransportPair Ends = makeTransports(GetParam());
  char Byte[1] = {};
};
INSTANTIATE_TEST_SUITE_P(Transport, EveryTransport, TransportNames);

TEST_P(EveryTransport, AnEmptyWriteIsNotAnEnd) {
  EXPECT_FALSE(Must(Ends.Controller->write({}, Deadline::never())).Closed);
  writeAll(*Ends.Controller, "x");
  EXPECT_EQ(readUpTo(*Ends.Executor, 1), "x");
}

TEST_P(EveryTransport, CarriesWritesOfEverySizeInOrder) {
  std::string Sent = pattern(6 << 20);
  std::jthread Writer([&] {
    std::mt19937 Random(1); // NOLINT(bugprone-random-generator-seed)
    for (StringRef Left = Sent; !Left.empty();) {
      size_t Size = std::min<size_t>(
          Left.size(), 1 + Random() % (Random() % 64 ? 260 : 70000));
      writeAll(*Ends.Controller, Left.take_front(Size));
      Left = Left.drop_front(Size);
    }
  });
  std::string Got;
  for (size_t Size = 1; Got.size() != Sent.size(); Size = Size * 7 % 9973)
    Got += readUpTo(*Ends.Executor, std::min(Size, Sent.size() - Got.size()));
  EXPECT_TRUE(Got == Sent);
}

TEST_P(EveryTransport, CarriesFarMoreThanItHoldsBothWaysAtOnce) {
  std::string Sent = pattern(24 << 20), Down;
  std::jthread WriteDown([&] { writeAll(*Ends.Controller, Sent); });
  std::jthread WriteUp([&] { writeAll(*Ends.Executor, Sent); });
  std::jthread ReadDown([&] { Down = readUpTo(*Ends.Executor, Sent.size()); });
  EXPECT_TRUE(readUpTo(*Ends.Controller, Sent.size()) == Sent);
  ReadDown.join();
  EXPECT_TRUE(Down == Sent);
}

TEST_P(EveryTransport, DeliversWhatCameBeforeAClose) {
  for (size_t Size = 0; Size != 300; ++Size) {
    Ends = makeTransports(GetParam());
    writeAll(*Ends.Executor, pattern(Size));
    Ends.Executor.reset();
    ASSERT_EQ(readUpTo(*Ends.Controller, 400), pattern(Size));
    // SIGPIPE is at its default here, so this also shows that none is raised.
    ASSERT_TRUE(Must(Ends.Controller->write(Byte, Deadline::never())).Closed);
  }
}

TEST_P(EveryTransport, HonoursDeadlines) {
  Transfer Got = Must(Ends.Controller->read(Byte, 2ms));
  EXPECT_TRUE(Got.Bytes == 0 && !Got.Closed);
  Transfer Sent;
  do
    Sent = Must(Ends.Controller->write(Byte, 2ms));
  while (Sent.Bytes);
  EXPECT_FALSE(Sent.Closed);
  EXPECT_EQ(Must(Ends.Executor->read(Byte, Deadline::immediate())).Bytes, 1U);
}

TEST_P(EveryTransport, ShutdownWakesAReaderAndAWriter) {
  std::jthread Reader([&] { EXPECT_EQ(readUpTo(*Ends.Controller, 1), ""); });
  std::jthread Writer([&] { writeAll(*Ends.Controller, pattern(8 << 20)); });
  // A byte has arrived, so the writer has begun on more than will ever fit.
  EXPECT_EQ(readUpTo(*Ends.Executor, 1).size(), 1U);
  Ends.Controller->shutdown();
  Ends.Controller->shutdown();
}

class Ring : public testing::Test {
protected:
  std::unique_ptr<ring::Region> Shared = std::make_unique<ring::Region>();
  RingTransport Controller{*Shared, RingTransport::Controller};
  char Bytes[4096] = {};
};

TEST_F(Ring, RefusesAnOverwrittenCell) {
  Shared->ToController.Cells[0].Stamp = uint64_t(8) << 32 | 77;
  EXPECT_THAT(messageOf(Controller.read(Bytes, 0s)),
              HasSubstr("a cell's index"));
  Shared->ToController.Cells[0].Stamp =
      uint64_t(ring::MaxRunBytes + 1) << 32 | 1;
  EXPECT_THAT(messageOf(Controller.read(Bytes, 0s)),
              HasSubstr("a cell's size"));
}

TEST_F(Ring, RefusesAReaderThatIsAheadOfTheWriter) {
  Shared->ToExecutor.Consumed = 1 << 20;
  for (size_t Written = 0; Written != ring::BulkBytes;)
    Written += Must(Controller.write(Bytes, 0s)).Bytes;
  EXPECT_THAT(messageOf(Controller.write(Bytes, 0s)),
              HasSubstr("the reader's index"));
}

TEST_F(Ring, ShutdownWakesAReaderWhateverTheSharedWordHolds) {
  FutexWord &Word = Shared->ToController.ReaderSleeps;
  std::jthread Reader([&] { EXPECT_EQ(readUpTo(Controller, 1), ""); });
  while (Word != ring::Asleep)
    std::this_thread::yield();
  Word = ring::Awake;
  Controller.shutdown();
}

TEST(RingMemory, CannotBeResized) {
  Descriptor Memory = Must(RingTransport::createMemory());
  EXPECT_NE(::ftruncate(Memory.get(), 0), 0);
}

} // namespace
