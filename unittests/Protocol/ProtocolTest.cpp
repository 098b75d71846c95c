//===- ProtocolTest.cpp - The codecs and the state machine ----------------===//

#include "Matchers.h"
#include "Process/Supervisor.h"
#include "Protocol/FrameDecoder.h"
#include "Protocol/Payloads.h"
#include "Protocol/StateMachine.h"
#include "Support/SPS.h"
#include "Wire.h"

#include <random>

using namespace llvm;
using namespace outboard;
using namespace outboard::test;
using testing::HasSubstr;

namespace {

/// Feeds \p Stream in pieces whose sizes \p Step gives, and encodes what comes
/// out.
Expected<std::vector<std::string>> decode(StringRef Stream,
                                          function_ref<size_t()> Step,
                                          uint64_t Limit = 1 << 20) {
  FrameDecoder Decoder(Limit);
  std::vector<std::string> Frames;
  for (Frame Next;;) {
    Expected<bool> IsWhole = Decoder.next(Next);
    if (!IsWhole)
      return IsWhole.takeError();
    if (*IsWhole) {
      Frames.push_back(frame(Next.Op, Next.Sequence, Next.Tag,
                             {Next.Payload.data(), Next.Payload.size()}));
      continue;
    }
    if (Stream.empty())
      return Frames;
    MutableArrayRef<char> Space = Decoder.space();
    StringRef Part = Stream.take_front(std::min(Step(), Space.size()));
    copy(Part, Space.begin());
    Decoder.commit(Part.size());
    Stream = Stream.drop_front(Part.size());
  }
}

std::string problemWith(StringRef Stream) {
  return messageOf(decode(Stream, [] { return SIZE_MAX; }));
}

std::string randomBytes(std::mt19937_64 &Random, size_t Size) {
  std::string Bytes(Size, 0);
  for (char &Byte : Bytes)
    Byte = char(Random());
  return Bytes;
}

class Seeded : public testing::TestWithParam<unsigned> {
protected:
  std::mt19937_64 Random{GetParam()};
};
INSTANTIATE_TEST_SUITE_P(Codec, Seeded, testing::Range(0U, 8U));

TEST_P(Seeded, FramesSurviveAnySplitting) {
  std::vector<std::string> Frames;
  for (int I = 0; I != 40; ++I) {
    constexpr size_t Scales[] = {1, 16, 200, 8200, 300000};
    size_t Size = Random() % Scales[Random() % std::size(Scales)];
    Frames.push_back(frame(Opcode(Random() % 4), Random(), Random(),
                           randomBytes(Random, Size)));
  }
  size_t Largest = size_t(1) << (2 * GetParam() + 2);
  EXPECT_TRUE(Must(decode(join(Frames, ""),
                          [&] { return 1 + Random() % Largest; })) == Frames);
}

TEST_P(Seeded, SetupRoundTripsAndNoPrefixOfItParses) {
  SetupInfo Sent{randomBytes(Random, Random() % 30), uint64_t(4096)
                                                         << Random() % 4};
  for (int I = 0; I != 5; ++I) {
    Sent.setNumber(randomBytes(Random, 6), Random());
    Sent.Symbols[randomBytes(Random, 9)] = orc::ExecutorAddr(Random());
  }
  std::string Bytes = Sent.encode();
  SetupInfo Got = Must(SetupInfo::decode(asBytes(Bytes)));
  EXPECT_EQ(Got.Triple, Sent.Triple);
  EXPECT_EQ(Got.PageSize, Sent.PageSize);
  EXPECT_TRUE(Got.Values == Sent.Values && Got.Symbols == Sent.Symbols);
  for (size_t Size = 0; Size != Bytes.size(); ++Size)
    EXPECT_THAT(messageOf(SetupInfo::decode(asBytes(Bytes).take_front(Size))),
                HasSubstr("malformed"));
}

TEST_P(Seeded, ProcessEventsRoundTrip) {
  ProcessEvent Sent{ProcessEvent::Signaled, int32_t(Random()),
                    randomBytes(Random, 20)};
  Sent.FaultAddress = Random();
  Sent.Stack = {
      {Random(), true, Random(), randomBytes(Random, 12), Random(), "ab12"}};
  std::optional<ProcessEvent> Got =
      ProcessEvent::decode(asBytes(Sent.encode()));
  ASSERT_TRUE(Got);
  EXPECT_EQ(Got->FaultAddress, Sent.FaultAddress);
  EXPECT_EQ(Got->Stack[0].Module, Sent.Stack[0].Module);
  EXPECT_EQ(Got->encode(), Sent.encode());
}

TEST(Codec, HangupHasLLVMsLayout) {
  EXPECT_EQ(HangupInfo{}.encode(), std::string(1, '\0'));
  EXPECT_EQ(HangupInfo{"no"}.encode(), "\1" + words({2}) + "no");
  EXPECT_EQ(Must(HangupInfo::decode(asBytes("\1" + words({2}) + "no"))).Problem,
            "no");
  EXPECT_THAT(messageOf(HangupInfo::decode({})), HasSubstr("is empty"));
  EXPECT_THAT(messageOf(HangupInfo::decode(asBytes("\2"))),
              HasSubstr("malformed"));
  EXPECT_THAT(
      messageOf(HangupInfo::decode(asBytes("\1" + words({1ULL << 60})))),
      HasSubstr("count larger"));
}

TEST(Codec, NamesWhatIsWrongWithAHeader) {
  EXPECT_THAT(problemWith(words({31})), HasSubstr("31 bytes, too small"));
  EXPECT_THAT(problemWith(words({(1 << 20) + 1})),
              HasSubstr("past the limit of 1 MiB"));
  EXPECT_THAT(problemWith(words({~0ULL})), HasSubstr("past the limit"));
  EXPECT_THAT(problemWith(words({32, 4, 0, 0})), HasSubstr("unknown opcode 4"));
  EXPECT_THAT(problemWith("Welcome to \"node7\"\n"),
              HasSubstr(R"(should be: "Welcome to \"node7\"")"));
  EXPECT_THAT(problemWith("hi\n" + words({32, 0, 0, 0})),
              HasSubstr(R"(should be: "hi")"));
}

TEST(Codec, MemoryGrowsOnlyWithWhatArrives) {
  FrameDecoder Decoder(uint64_t(1) << 40);
  copy(words({uint64_t(1) << 39, 3, 0, 0}), Decoder.space().begin());
  Decoder.commit(32);
  Frame Next;
  for (size_t Received = 0; Received < 4 << 20;) {
    ASSERT_FALSE(Must(Decoder.next(Next)));
    size_t Room = Decoder.space().size();
    ASSERT_LE(Room, std::max<size_t>(Received, 128 << 10));
    Decoder.commit(Room);
    Received += Room;
  }
}

std::string verdictOn(Role Sender, std::initializer_list<Opcode> Frames) {
  StateMachine Machine(Sender);
  for (Opcode Op : Frames)
    if (Error Err = Machine.advance({32, Op}))
      return messageOf(std::move(Err));
  return "";
}

TEST(StateMachine, AllowsASession) {
  using enum Opcode;
  EXPECT_EQ(
      verdictOn(Role::Executor, {Setup, Result, CallWrapper, Result, Hangup}),
      "");
  EXPECT_EQ(verdictOn(Role::Controller, {CallWrapper, Result, Hangup}), "");
  EXPECT_EQ(verdictOn(Role::Executor, {Hangup}), "");
}

TEST(StateMachine, NamesAFrameThatIsOutOfPlace) {
  using enum Opcode;
  EXPECT_EQ(verdictOn(Role::Executor, {Result}),
            "the first frame is a Result, not Setup");
  EXPECT_EQ(verdictOn(Role::Executor, {CallWrapper}),
            "the first frame is a CallWrapper, not Setup");
  EXPECT_EQ(verdictOn(Role::Executor, {Setup, Setup}), "got a second Setup");
  EXPECT_THAT(verdictOn(Role::Controller, {Setup}),
              HasSubstr("only an executor sends"));
  for (Opcode Op : {Setup, Hangup, Result, CallWrapper})
    EXPECT_THAT(verdictOn(Role::Controller, {Hangup, Op}),
                HasSubstr("after Hangup"));
  EXPECT_THAT(messageOf(StateMachine(Role::Executor).advance({32, Setup, 1})),
              HasSubstr("must be zero"));
}

} // namespace
