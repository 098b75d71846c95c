//===- Multiplexer.h - Several streams over one connection ------*- C++ -*-===//
///
/// \file
/// A connection to a relay carries five streams of bytes and a few messages. If
/// they simply shared it, a program's output that nobody reads would block the
/// connection, and with it the heartbeats and the command to kill that program.
///
/// So each stream has a window: its sender may be only that far ahead of
/// whoever consumes it. A receiver therefore has room for all that may arrive,
/// and never needs to stop reading. Back-pressure reaches the writer of one
/// stream, and no other.
///
/// Those five are the session's, and the frames among them the first process's.
/// Each later member of its family has streams of its own, so that killing one
/// in the middle of a frame tears no other's.
///
/// This is the whole protocol, for both sides. It takes bytes and gives bytes,
/// with no I/O, thread or clock, and trusts nothing that it is given.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_REMOTE_RELAY_MULTIPLEXER_H
#define OUTBOARD_REMOTE_RELAY_MULTIPLEXER_H

#include "Remote/Relay/Messages.h"
#include "Remote/Relay/Zstd.h"
#include "Support/ByteQueue.h"
#include "System/MemberFiles.h"

#include <array>
#include <deque>
#include <map>
#include <variant>

namespace outboard::relay {

/// The numbers are on the wire.
enum Stream : uint8_t {
  ToExecutor = 0,
  FromExecutor = 1,
  Stdin = 2,
  Stdout = 3,
  Stderr = 4,
};
inline constexpr std::array AllStreams = {ToExecutor, FromExecutor, Stdin,
                                          Stdout, Stderr};

struct StreamID {
  StreamID(Stream Kind, MemberID Member = 0) : Member(Member), Kind(Kind) {}
  auto operator<=>(const StreamID &) const = default;

  /// Zero for the session's own.
  MemberID Member;
  Stream Kind;
};

/// A stream that a Fork opens, if it has that file.
struct MemberStream {
  Stream Kind;
  MemberFiles::Role File;
};

inline constexpr MemberStream MemberStreams[] = {
    {ToExecutor, MemberFiles::FramesIn},
    {FromExecutor, MemberFiles::FramesOut},
    {Stdout, MemberFiles::Stdout},
    {Stderr, MemberFiles::Stderr}};

inline Side senderOf(Stream S) {
  return S == ToExecutor || S == Stdin ? Side::Controller : Side::Relay;
}

/// The frames' window is wide so that a large link costs no extra round trip.
inline size_t windowOf(Stream S) { return S < Stdin ? 32 << 20 : 1 << 20; }

/// The most that one packet of a stream holds, or expands to.
inline constexpr size_t MaxBlockBytes = 128 << 10;
inline constexpr size_t MaxMessageBytes = 4 << 20;

/// The numbers are on the wire.
enum class PacketKind : uint8_t {
  Start = 0,
  Welcome = 1,
  Command = 2,
  Event = 3,
  Heartbeat = 4,
  /// Silence means nothing until the sender's next Heartbeat.
  Suspending = 5,
  // From a stream's sender.
  Data = 6,
  CompressedData = 7,
  End = 8,
  // From a stream's receiver.
  Credit = 9,
  Refuse = 10,
  /// The sender's later packets of streams are this member's.
  Select = 11,
};

using Message =
    std::variant<StartRequest, Welcome, ProcessCommand, ProcessEvent>;

class Multiplexer {
public:
  /// Begins outgoing() with the greeting.
  explicit Multiplexer(Side Own);

  /// \name The connection
  /// @{

  /// After an error, what came before it can still be taken.
  llvm::Error receive(llvm::StringRef Bytes);
  /// Whoever writes these to the peer drops them.
  ByteQueue &outgoing() { return Outgoing; }
  bool isGreeted() const { return Version != 0; }
  bool hasMembers() const { return Version >= VersionWithMembers; }
  bool isPeerSuspended() const { return IsPeerSuspended; }

  /// From now on the peer may send compressed blocks.
  llvm::Error acceptCompression();
  /// From now on this side does. Needs acceptCompression(), unless for None.
  void compress(Compression How) { Compress = How; }
  /// @}

  /// \name Messages
  /// @{
  void post(const Message &Received);
  void postHeartbeat() { pack(PacketKind::Heartbeat); }
  void postSuspending() { pack(PacketKind::Suspending); }
  std::optional<Message> takeMessage();
  /// @}

  /// Forgets a member's streams, which the Fork command had opened. What still
  /// comes for them is dropped.
  void close(MemberID Member);

  /// \name Streams that this side sends
  /// @{

  /// How much send() takes now.
  size_t room(StreamID S) const;
  void send(StreamID S, llvm::StringRef Block);
  /// Idempotent, as is refuse().
  void end(StreamID S);
  /// Whether the peer has nobody to give the stream to.
  bool isRefused(StreamID S) const { return Flows.at(S).IsRefused; }
  /// @}

  /// \name Streams that this side receives
  /// @{
  llvm::StringRef received(StreamID S) const {
    return Flows.at(S).Received.bytes();
  }
  void consume(StreamID S, size_t Count);
  /// Drops what has come and what will, and tells the sender to stop.
  void refuse(StreamID S);
  /// @}

  /// How many of its bytes this side has sent, or consumed.
  uint64_t position(StreamID S) const { return Flows.at(S).Position; }
  /// Whether the stream's end has been sent or received.
  bool hasEnded(StreamID S) const { return Flows.at(S).HasEnded; }

private:
  struct Flow {
    /// Bytes that were sent, and for which no credit has been given yet.
    size_t Outstanding = 0;
    uint64_t Position = 0;
    bool HasEnded = false, IsRefused = false;
    ByteQueue Received;
    /// Blocks to send as they are, after some that wouldn't shrink.
    unsigned BlocksToSkip = 0, SkipPenalty = 0;
  };

  void pack(PacketKind Kind, uint8_t StreamNumber = 0,
            llvm::StringRef Payload = {});
  void packForStream(PacketKind Kind, StreamID S, llvm::StringRef Payload = {});
  void openStreams(const Message &Any);
  std::optional<llvm::StringRef> tryToCompress(Flow &F, llvm::StringRef Block);

  llvm::Error checkHeader(uint8_t Number, uint8_t StreamNumber,
                          size_t Size) const;
  llvm::Error unpack(PacketKind Kind, Stream S, llvm::StringRef Payload);
  template <typename T>
  llvm::Error unpackMessage(PacketKind Kind, llvm::StringRef Payload);
  llvm::Error unpackForStream(PacketKind Kind, Stream S,
                              llvm::StringRef Payload);
  llvm::Error unpackData(Flow &F, Stream S, llvm::StringRef Block);
  llvm::Error unpackCredit(Flow &F, llvm::StringRef Payload);

  const Side Own;
  ByteQueue Incoming, Outgoing;
  /// What is left of a Data packet, which passes Incoming by.
  size_t DataToCome = 0;
  Stream DataStream = ToExecutor;
  std::map<StreamID, Flow> Flows;
  MemberID SelectedHere = 0, SelectedByPeer = 0;
  std::deque<Message> Messages;
  /// Zero until the peer's greeting has come.
  unsigned Version = 0;
  bool IsPeerSuspended = false;
  /// Whether the peer's Start or Welcome has come.
  bool IsOpen = false;
  Compression Compress = Compression::None;
  std::unique_ptr<Zstd> Codec;
};

} // namespace outboard::relay

#endif // OUTBOARD_REMOTE_RELAY_MULTIPLEXER_H
