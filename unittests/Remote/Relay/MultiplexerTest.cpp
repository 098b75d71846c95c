//===- MultiplexerTest.cpp - The relay protocol, with no wire -------------===//

#include "Remote/Relay/Multiplexer.h"
#include "Matchers.h"

#include "llvm/ADT/StringExtras.h"

#include <random>

using namespace llvm;
using namespace outboard;
using namespace outboard::relay;
using namespace outboard::test;
using testing::HasSubstr;

static std::string packet(PacketKind Kind, uint8_t StreamNumber,
                          StringRef Payload = {}) {
  std::string Bytes = {char(Kind), char(StreamNumber)};
  for (unsigned Shift = 0; Shift != 32; Shift += 8)
    Bytes += char(Payload.size() >> Shift);
  return Bytes + Payload.str();
}

/// Hexadecimal digits, with spaces between the fields.
static std::string bytes(std::string Digits) {
  llvm::erase(Digits, ' ');
  return fromHex(Digits);
}

static std::string noise(size_t Size) {
  std::mt19937 Random(Size);
  std::string Bytes(Size, '\0');
  for (char &Byte : Bytes)
    Byte = char(Random());
  return Bytes;
}

/// Of checkpoint 1, with pipes for its frames.
static ProcessCommand forkOf(MemberID Member) {
  return {ProcessCommand::Fork, 1, Member,
          1 << MemberFiles::FramesIn | 1 << MemberFiles::FramesOut};
}

/// Gives how many bytes crossed.
static size_t carry(Multiplexer &From, Multiplexer &To) {
  size_t Size = From.outgoing().size();
  EXPECT_EQ(messageOf(To.receive(From.outgoing().bytes())), "");
  From.outgoing().clear();
  return Size;
}

static std::string complaintAbout(StringRef Packets) {
  Multiplexer Controller(Side::Controller);
  return messageOf(Controller.receive(greetingOf(Side::Relay) + Packets.str()));
}

namespace {
class RelayStreams : public testing::Test {
protected:
  void SetUp() override {
    Must(Near.acceptCompression());
    Must(Far.acceptCompression());
    Near.post(StartRequest());
    carry(Near, Far);
    carry(Far, Near);
  }

  size_t fill(Stream S) {
    size_t Total = 0;
    for (size_t Room; (Room = Far.room(S)); Total += Room)
      Far.send(S, std::string(Room, 'x'));
    carry(Far, Near);
    return Total;
  }

  Multiplexer Near{Side::Controller}, Far{Side::Relay};
};
} // namespace

// These bytes are version 1. If this fails, old peers will too.
TEST(RelayVersion1, ControllersBytes) {
  StartRequest Request{.HeartbeatTimeout = 2s, .Compress = Compression::Auto};
  Request.Streams = {StreamKind::Pipe, StreamKind::Terminal,
                     StreamKind::SameAsStdout, 24, 80};
  Request.Process.ExecutorArgs = {"a"};
  Request.Process.Environment = {{"B", "c"}, {"D", std::nullopt}};
  Request.Process.Directory = "/";
  Request.Process.MemoryLimit = 0x1000;
  Request.Process.CPUs = {3};
  Request.Process.Nice = -1;
  Request.Process.StaticTLSBytes = 0x20;
  std::string Start =
      bytes("0094357700000000 01 00 01 02 1800 5000"
            "0100000000000000 0100000000000000 61"
            "0200000000000000 0100000000000000 42 01 0100000000000000 63"
            "0100000000000000 44 00 0100000000000000 2f"
            "00 01 0010000000000000 0100000000000000 03000000"
            "ffffffff 2000000000000000");
  Multiplexer Controller(Side::Controller);
  Controller.post(Request);
  Controller.post(ProcessCommand{ProcessCommand::Signal, 15});
  Controller.postHeartbeat();
  Controller.postSuspending();
  Controller.send(Stdin, "hi");
  Controller.end(Stdin);
  Controller.refuse(Stdout);
  EXPECT_EQ(
      toHex(Controller.outgoing().bytes()),
      toHex(
          "outboard-controller 1-2\n" + packet(PacketKind(0), 0, Start) +
          bytes(
              "02 00 09000000 00 0f00000000000000 04 00 00000000 05 00 00000000"
              "06 02 02000000 6869 08 02 00000000 0a 03 00000000")));

  Start += "a later version's fields";
  std::optional<StartRequest> Read =
      StartRequest::decode({Start.data(), Start.size()});
  ASSERT_TRUE(Read);
  EXPECT_EQ(Read->encode(), Request.encode());
}

TEST(RelayVersion1, RelaysBytes) {
  ProcessEvent Crash{.What = ProcessEvent::Signaled,
                     .Value = 11,
                     .Text = "t",
                     .CPUTime = 5ns,
                     .FaultAddress = 0x10,
                     .IsStackOverflow = true};
  Crash.Stack.push_back({0x1234, true, 2, "m", 0x1000, "b"});
  Multiplexer Relay(Side::Relay);
  Relay.post(Welcome{true, "7", "n"});
  Relay.post(Crash);
  EXPECT_EQ(
      toHex(Relay.outgoing().bytes()),
      toHex(
          "outboard-relay 1-2\n" +
          bytes("01 00 13000000 01 0100000000000000 37 0100000000000000 6e"
                "03 00 55000000 06 0b000000 0100000000000000 74"
                "01 0500000000000000 00 01 1000000000000000 01 0100000000000000"
                "3412000000000000 01 0200000000000000 0100000000000000 6d"
                "0010000000000000 0100000000000000 62")));
}

// And these are what version 2 adds.
TEST_F(RelayStreams, Version2sBytes) {
  ProcessCommand Fork = forkOf(2);
  Fork.MemoryLimit = 0x1000;
  Fork.IsBranch = true;
  Near.post(Fork);
  Near.send({ToExecutor, 2}, "a");
  Near.end({ToExecutor, 2});
  Near.send(ToExecutor, "b");
  EXPECT_EQ(toHex(Near.outgoing().bytes()),
            toHex(bytes("02 00 1b000000 07 0100000000000000"
                        "0200000000000000 03 0010000000000000 01"
                        "0b 00 08000000 0200000000000000"
                        "06 00 01000000 61 08 00 00000000"
                        "0b 00 08000000 0000000000000000 06 00 01000000 62")));
}

TEST(RelayVersion1, HasNoMembers) {
  auto Complaint = [](const std::string &Packets) {
    Multiplexer Relay(Side::Relay);
    return messageOf(Relay.receive(
        "outboard-controller 1-1\n" +
        packet(PacketKind::Start, 0, StartRequest().encode()) + Packets));
  };
  EXPECT_THAT(Complaint(packet(PacketKind::Select, 0, std::string(8, 0))),
              HasSubstr("unknown kind 11"));
  EXPECT_THAT(Complaint(packet(PacketKind::Command, 0, forkOf(2).encode())),
              HasSubstr("an impossible fork"));
}

TEST(RelayGreeting, WaitsForTheWholeLine) {
  StringRef Line = "outboard-relay 1-1\n";
  for (size_t Size = 0; Size != Line.size(); ++Size)
    EXPECT_EQ(Must(checkGreeting(Side::Relay, Line.take_front(Size))).Length,
              0U);
  EXPECT_EQ(Must(checkGreeting(Side::Relay, Line.str() + "more")).Length,
            Line.size());
  EXPECT_EQ(Must(checkGreeting(Side::Relay, Line)).Version, 1U);
  EXPECT_EQ(Must(checkGreeting(Side::Relay, "outboard-relay 1-9\n")).Version,
            2U);
}

TEST(RelayGreeting, Versions) {
  EXPECT_EQ(messageOf(checkGreeting(Side::Relay, "outboard-relay 1-9\n")), "");
  EXPECT_THAT(messageOf(checkGreeting(Side::Relay, "outboard-relay 8-9\n")),
              HasSubstr("the controller is older"));
  EXPECT_THAT(
      messageOf(checkGreeting(Side::Controller, "outboard-controller 8-9\n")),
      HasSubstr("the executor is older"));
  EXPECT_THAT(
      messageOf(checkGreeting(Side::Controller, "outboard-controller 0-0\n")),
      HasSubstr("the controller is older"));
}

TEST(RelayGreeting, QuotesAnythingElse) {
  for (auto [Text, Quoted] :
       {std::pair("Hello\n\033[0m\noutboard-relay 1-1\n",
                  R"("Hello\n\033[0m")"),
        std::pair("\noutboard-relay 1-1\n", R"("\n")"),
        std::pair("outboard-controller 1-1\n", R"("outboard-controller 1-1")"),
        std::pair("outboard-relay one\n", R"("outboard-relay one")")})
    EXPECT_THAT(messageOf(checkGreeting(Side::Relay, Text)), HasSubstr(Quoted));
  EXPECT_THAT(messageOf(checkGreeting(Side::Relay, "outboard-relay " +
                                                       std::string(999, '1'))),
              HasSubstr("111...\""));
}

TEST(RelayPackets, EachFaultIsNamed) {
  using enum PacketKind;
  std::string Reply = packet(PacketKind::Welcome, 0, relay::Welcome().encode());
  const std::pair<std::string, const char *> Faults[] = {
      {packet(PacketKind(12), 0), "unknown kind 12"},
      {packet(Data, 5), "unknown stream 5"},
      {packet(Data, Stdin), "Data came from the wrong side"},
      {packet(Refuse, Stdout), "Refuse came from the wrong side"},
      {packet(Start, 0), "Start came from the wrong side"},
      {bytes("06 03 ffffffff"),
       "has 4294967295 bytes, past the limit of 131072"},
      {Reply + Reply, "Welcome came twice"},
      {packet(Event, 0, bytes("05 00000000 ffffffffffffff7f")),
       "Event is malformed"},
      {packet(End, Stdout) + packet(Data, Stdout, "x"),
       "after the end of its stream"},
      {packet(Credit, Stdin, bytes("01000000")), "for more than was sent"},
      {packet(Credit, Stdin, "x"), "Credit is malformed"},
      {packet(Select, 0, "x"), "Select is malformed"},
      {packet(CompressedData, Stdout, "x"), "though compression is off"},
  };
  for (const auto &[Packets, Complaint] : Faults)
    EXPECT_THAT(complaintAbout(Packets), HasSubstr(Complaint));
}

TEST(RelayPackets, StartComesFirst) {
  Multiplexer Controller(Side::Controller), Relay(Side::Relay);
  Controller.post(ProcessCommand());
  EXPECT_THAT(messageOf(Relay.receive(Controller.outgoing().bytes())),
              HasSubstr("Command came before Start"));
}

TEST_F(RelayStreams, SurviveAnySplit) {
  Far.compress(Compression::Zstd);
  std::string Text = noise(700) + std::string(700, 'x');
  Far.send(Stdout, Text);
  Far.post(ProcessEvent{ProcessEvent::Exited, 3});
  Far.end(Stdout);
  for (char Byte : Far.outgoing().bytes())
    Must(Near.receive({&Byte, 1}));
  EXPECT_EQ(Near.received(Stdout), Text);
  EXPECT_TRUE(Near.hasEnded(Stdout));
  EXPECT_EQ(std::get<ProcessEvent>(Near.takeMessage().value()).Value, 3);
}

TEST_F(RelayStreams, FullWindowStopsOnlyItsOwnStream) {
  EXPECT_EQ(fill(Stdout), windowOf(Stdout));
  EXPECT_EQ(Far.room(Stderr), MaxBlockBytes);
  Near.consume(Stdout, windowOf(Stdout) / 2);
  carry(Near, Far);
  EXPECT_EQ(fill(Stdout), windowOf(Stdout) / 2);
  EXPECT_THAT(messageOf(Near.receive(packet(PacketKind::Data, Stdout, "x"))),
              HasSubstr("overran its stream's window"));
}

TEST_F(RelayStreams, EachMemberHasItsOwn) {
  Near.post(forkOf(2));
  Near.post(forkOf(3));
  carry(Near, Far);
  Far.send({FromExecutor, 2}, "two");
  Far.send(FromExecutor, "first");
  Far.send({FromExecutor, 3}, "three");
  Far.end({FromExecutor, 2});
  carry(Far, Near);
  EXPECT_EQ(Near.received({FromExecutor, 2}), "two");
  EXPECT_EQ(Near.received({FromExecutor, 3}), "three");
  EXPECT_EQ(Near.received(FromExecutor), "first");
  EXPECT_TRUE(Near.hasEnded({FromExecutor, 2}));
  EXPECT_FALSE(Near.hasEnded({FromExecutor, 3}) || Near.hasEnded(FromExecutor));
}

TEST_F(RelayStreams, WhatCrossesWithAMembersEndIsDropped) {
  Near.post(forkOf(2));
  carry(Near, Far);
  Far.close(2);
  Near.send({ToExecutor, 2}, "late");
  Near.send(ToExecutor, "first");
  carry(Near, Far);
  EXPECT_EQ(Far.received(ToExecutor), "first");
}

TEST_F(RelayStreams, RefusalDropsWhatIsOnItsWay) {
  Far.send(Stdout, "late");
  Near.refuse(Stdout);
  carry(Far, Near);
  carry(Near, Far);
  EXPECT_EQ(Near.received(Stdout), "");
  EXPECT_TRUE(Far.isRefused(Stdout));
}

TEST_F(RelayStreams, SuspensionLastsUntilAHeartbeat) {
  Near.postSuspending();
  Near.send(Stdin, "on its way out");
  carry(Near, Far);
  EXPECT_TRUE(Far.isPeerSuspended());
  Near.postHeartbeat();
  carry(Near, Far);
  EXPECT_FALSE(Far.isPeerSuspended());
}

TEST_F(RelayStreams, ExpansionIsBounded) {
  std::unique_ptr<Zstd> Codec = Must(Zstd::create());
  auto Receive = [&](size_t Size) {
    return messageOf(
        Near.receive(packet(PacketKind::CompressedData, Stdout,
                            *Codec->compress(std::string(Size, 'x'), 4096))));
  };
  EXPECT_EQ(Receive(MaxBlockBytes), "");
  EXPECT_THAT(Receive(MaxBlockBytes + 1),
              HasSubstr("does not expand to 131072 bytes or fewer"));
  EXPECT_EQ(Near.received(Stdout).size(), MaxBlockBytes);
}

TEST_F(RelayStreams, AutomaticCompressionRestsAfterNoiseAndComesBack) {
  Far.compress(Compression::Auto);
  std::string Noise = noise(4096), Text(4096, 'x');
  auto Shrinks = [&](const std::string &Block) {
    Far.send(Stdout, Block);
    return carry(Far, Near) < Block.size();
  };
  EXPECT_TRUE(Shrinks(Text));
  EXPECT_FALSE(Shrinks(Noise));
  EXPECT_FALSE(Shrinks(Noise));
  EXPECT_FALSE(Shrinks(Text));
  EXPECT_TRUE(Shrinks(Text));
}
