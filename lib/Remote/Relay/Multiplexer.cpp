//===- Multiplexer.cpp - Several streams over one connection --------------===//

#include "Remote/Relay/Multiplexer.h"
#include "Support/Error.h"
#include "Support/SPS.h"

#include "llvm/Support/Endian.h"

using namespace llvm;
using namespace llvm::support;

namespace outboard::relay {

/// The kind, the stream, and the payload's size in four bytes.
static constexpr size_t HeaderBytes = 6;
/// Anything smaller fits a network packet as it is.
static constexpr size_t LeastBytesToCompress = 512;
static constexpr unsigned MaxSkipPenalty = 32;
static constexpr size_t MaxUnsentBytes = 128 << 20;

namespace {
enum class From { Controller, Relay, Either, StreamSender, StreamReceiver };

struct PacketRule {
  const char *Name;
  From Sender;
  size_t MaxPayloadBytes;
};
} // namespace

/// Indexed by PacketKind.
static constexpr PacketRule Rules[] = {
    {"Start", From::Controller, MaxMessageBytes},
    {"Welcome", From::Relay, MaxMessageBytes},
    {"Command", From::Controller, MaxMessageBytes},
    {"Event", From::Relay, MaxMessageBytes},
    {"Heartbeat", From::Either, 0},
    {"Suspending", From::Controller, 0},
    {"Data", From::StreamSender, MaxBlockBytes},
    {"CompressedData", From::StreamSender, MaxBlockBytes},
    {"End", From::StreamSender, 0},
    {"Credit", From::StreamReceiver, sizeof(uint32_t)},
    {"Refuse", From::StreamReceiver, 0},
    {"Select", From::Either, sizeof(MemberID)},
};

static Error badPacket(PacketKind Kind, const Twine &Problem) {
  return makeError(Twine("a packet of kind ") + Rules[size_t(Kind)].Name + " " +
                   Problem);
}

Multiplexer::Multiplexer(Side Own) : Own(Own) {
  Outgoing.append(greetingOf(Own));
  for (Stream S : AllStreams)
    Flows.try_emplace(S);
}

void Multiplexer::openStreams(const Message &Any) {
  const auto *Command = std::get_if<ProcessCommand>(&Any);
  if (!Command || Command->What != ProcessCommand::Fork)
    return;
  for (auto [Kind, File] : MemberStreams)
    if (Command->Files >> File & 1)
      Flows.try_emplace({Kind, Command->Member});
}

void Multiplexer::close(MemberID Member) {
  for (Stream S : AllStreams)
    Flows.erase({S, Member});
}

Error Multiplexer::acceptCompression() {
  return Zstd::create().moveInto(Codec);
}

//===----------------------------------------------------------------------===//
// Sending
//===----------------------------------------------------------------------===//

void Multiplexer::pack(PacketKind Kind, uint8_t StreamNumber,
                       StringRef Payload) {
  char Header[HeaderBytes] = {char(Kind), char(StreamNumber)};
  endian::write32le(Header + 2, Payload.size());
  Outgoing.append({Header, HeaderBytes});
  Outgoing.append(Payload);
}

void Multiplexer::packForStream(PacketKind Kind, StreamID S,
                                StringRef Payload) {
  if (std::exchange(SelectedHere, S.Member) != S.Member)
    pack(PacketKind::Select, 0, encodeSPS<MemberID>(S.Member));
  pack(Kind, S.Kind, Payload);
}

void Multiplexer::post(const Message &Received) {
  openStreams(Received);
  // Message's alternatives are in the order of the first PacketKinds.
  pack(PacketKind(Received.index()), 0,
       std::visit([](const auto &Body) { return Body.encode(); }, Received));
}

size_t Multiplexer::room(StreamID S) const {
  const Flow &F = Flows.at(S);
  return F.HasEnded ? 0
                    : std::min(windowOf(S.Kind) - F.Outstanding, MaxBlockBytes);
}

std::optional<StringRef> Multiplexer::tryToCompress(Flow &F, StringRef Block) {
  if (Compress == Compression::None || Block.size() < LeastBytesToCompress)
    return std::nullopt;
  if (Compress == Compression::Zstd)
    return Codec->compress(Block, Block.size() - 1);

  if (F.BlocksToSkip) {
    --F.BlocksToSkip;
    return std::nullopt;
  }
  std::optional<StringRef> Smaller =
      Codec->compress(Block, Block.size() - Block.size() / 8);
  F.BlocksToSkip = Smaller ? 0 : F.SkipPenalty;
  F.SkipPenalty = Smaller ? 0 : std::min(2 * F.SkipPenalty + 1, MaxSkipPenalty);
  return Smaller;
}

void Multiplexer::send(StreamID S, StringRef Block) {
  assert(senderOf(S.Kind) == Own && Block.size() <= room(S));
  Flow &F = Flows.at(S);
  F.Outstanding += Block.size();
  F.Position += Block.size();
  if (std::optional<StringRef> Smaller = tryToCompress(F, Block))
    packForStream(PacketKind::CompressedData, S, *Smaller);
  else
    packForStream(PacketKind::Data, S, Block);
}

void Multiplexer::end(StreamID S) {
  if (!std::exchange(Flows.at(S).HasEnded, true))
    packForStream(PacketKind::End, S);
}

void Multiplexer::consume(StreamID S, size_t Count) {
  Flow &F = Flows.at(S);
  F.Received.drop(Count);
  F.Position += Count;
  size_t Owed = F.Outstanding - F.Received.size();
  if (Owed < windowOf(S.Kind) / 4 || F.HasEnded)
    return;
  F.Outstanding -= Owed;
  packForStream(PacketKind::Credit, S, encodeSPS<uint32_t>(uint32_t(Owed)));
}

void Multiplexer::refuse(StreamID S) {
  Flow &F = Flows.at(S);
  F.Received.clear();
  if (!std::exchange(F.IsRefused, true) && !F.HasEnded)
    packForStream(PacketKind::Refuse, S);
}

//===----------------------------------------------------------------------===//
// Receiving
//===----------------------------------------------------------------------===//

Error Multiplexer::receive(StringRef Bytes) {
  // Data waits for the peer to read, but the credits that it earns don't.
  if (Outgoing.size() > MaxUnsentBytes)
    return makeError("the other side keeps sending, and doesn't read");
  if (StringRef Part = Bytes.take_front(DataToCome); !Part.empty()) {
    DataToCome -= Part.size();
    Bytes = Bytes.drop_front(Part.size());
    if (Error Err = unpack(PacketKind::Data, DataStream, Part))
      return Err;
  }
  Incoming.append(Bytes);
  if (!isGreeted()) {
    Expected<Greeting> Hello = checkGreeting(peerOf(Own), Incoming.bytes());
    if (!Hello)
      return Hello.takeError();
    Incoming.drop(Hello->Length);
    Version = Hello->Version;
  }

  while (isGreeted() && Incoming.size() >= HeaderBytes) {
    StringRef Packet = Incoming.bytes();
    uint8_t Number = Packet[0], StreamNumber = Packet[1];
    size_t Size = endian::read32le(Packet.data() + 2);
    if (Error Err = checkHeader(Number, StreamNumber, Size))
      return Err;
    StringRef Payload = Packet.substr(HeaderBytes, Size);
    if (Payload.size() != Size && PacketKind(Number) != PacketKind::Data)
      break;
    DataToCome = Size - Payload.size();
    DataStream = Stream(StreamNumber);
    if (Error Err = unpack(PacketKind(Number), DataStream, Payload))
      return Err;
    Incoming.drop(HeaderBytes + Payload.size());
  }
  return Error::success();
}

static bool maySend(Side Peer, From Sender, Stream S) {
  switch (Sender) {
  case From::Controller:
    return Peer == Side::Controller;
  case From::Relay:
    return Peer == Side::Relay;
  case From::Either:
    return true;
  case From::StreamSender:
    return Peer == senderOf(S);
  case From::StreamReceiver:
    return Peer != senderOf(S);
  }
  llvm_unreachable("invalid From");
}

Error Multiplexer::checkHeader(uint8_t Number, uint8_t StreamNumber,
                               size_t Size) const {
  if (Number > uint8_t(hasMembers() ? PacketKind::Select : PacketKind::Refuse))
    return makeError("a packet has the unknown kind " +
                     Twine(unsigned(Number)));
  auto Kind = PacketKind(Number);
  const PacketRule &Rule = Rules[Number];
  if (StreamNumber >= AllStreams.size())
    return badPacket(Kind, "names the unknown stream " +
                               Twine(unsigned(StreamNumber)));
  if (!maySend(peerOf(Own), Rule.Sender, Stream(StreamNumber)))
    return badPacket(Kind, "came from the wrong side");
  if (Size > Rule.MaxPayloadBytes)
    return badPacket(Kind, "has " + Twine(Size) + " bytes, past the limit of " +
                               Twine(Rule.MaxPayloadBytes));

  bool Opens = Kind == PacketKind::Start || Kind == PacketKind::Welcome;
  if (Opens && IsOpen)
    return badPacket(Kind, "came twice");
  if (!Opens && !IsOpen && Own == Side::Relay)
    return badPacket(Kind, "came before Start");
  return Error::success();
}

Error Multiplexer::unpack(PacketKind Kind, Stream S, StringRef Payload) {
  switch (Kind) {
  case PacketKind::Start:
    IsOpen = true;
    return unpackMessage<StartRequest>(Kind, Payload);
  case PacketKind::Welcome:
    IsOpen = true;
    return unpackMessage<Welcome>(Kind, Payload);
  case PacketKind::Command:
    return unpackMessage<ProcessCommand>(Kind, Payload);
  case PacketKind::Event:
    return unpackMessage<ProcessEvent>(Kind, Payload);
  case PacketKind::Heartbeat:
  case PacketKind::Suspending:
    IsPeerSuspended = Kind == PacketKind::Suspending;
    return Error::success();
  case PacketKind::Select:
    return decodeSPS<MemberID>(asBytes(Payload), SelectedByPeer)
               ? Error::success()
               : badPacket(Kind, "is malformed");
  default:
    return unpackForStream(Kind, S, Payload);
  }
}

Error Multiplexer::unpackForStream(PacketKind Kind, Stream S,
                                   StringRef Payload) {
  // It may have crossed with that member's end.
  auto Found = Flows.find({S, SelectedByPeer});
  if (Found == Flows.end())
    return Error::success();
  Flow &F = Found->second;
  if (Kind == PacketKind::Data)
    return unpackData(F, S, Payload);
  if (Kind == PacketKind::Credit)
    return unpackCredit(F, Payload);
  if (Kind == PacketKind::CompressedData) {
    if (!Codec)
      return badPacket(Kind, "came, though compression is off");
    Expected<StringRef> Block = Codec->expand(Payload, MaxBlockBytes);
    return Block ? unpackData(F, S, *Block) : Block.takeError();
  }
  (Kind == PacketKind::End ? F.HasEnded : F.IsRefused) = true;
  return Error::success();
}

template <typename T>
Error Multiplexer::unpackMessage(PacketKind Kind, StringRef Payload) {
  std::optional<T> Body = T::decode(asBytes(Payload));
  if (!Body)
    return badPacket(Kind, "is malformed");
  if constexpr (std::is_same_v<T, ProcessCommand>)
    if (Body->What == ProcessCommand::Fork &&
        (!hasMembers() || Body->Member <= FirstMember))
      return badPacket(Kind, "asks for an impossible fork");
  openStreams(Messages.emplace_back(std::move(*Body)));
  return Error::success();
}

Error Multiplexer::unpackData(Flow &F, Stream S, StringRef Block) {
  if (F.HasEnded)
    return badPacket(PacketKind::Data, "came after the end of its stream");
  if (Block.size() > windowOf(S) - F.Outstanding)
    return badPacket(PacketKind::Data, "overran its stream's window");
  F.Outstanding += Block.size();
  if (!F.IsRefused)
    F.Received.append(Block);
  return Error::success();
}

Error Multiplexer::unpackCredit(Flow &F, StringRef Payload) {
  uint32_t Amount = 0;
  if (!decodeSPS<uint32_t>(asBytes(Payload), Amount))
    return badPacket(PacketKind::Credit, "is malformed");
  if (Amount > F.Outstanding)
    return badPacket(PacketKind::Credit, "is for more than was sent");
  F.Outstanding -= Amount;
  return Error::success();
}

std::optional<Message> Multiplexer::takeMessage() {
  if (Messages.empty())
    return std::nullopt;
  Message First = std::move(Messages.front());
  Messages.pop_front();
  return First;
}

} // namespace outboard::relay
