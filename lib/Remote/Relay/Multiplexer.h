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
/// This is the whole protocol, for both sides. It takes bytes and gives bytes,
/// with no I/O, thread or clock, and trusts nothing that it is given.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_REMOTE_RELAY_MULTIPLEXER_H
#define OUTBOARD_REMOTE_RELAY_MULTIPLEXER_H

#include "Remote/Relay/Messages.h"
#include "Remote/Relay/Zstd.h"
#include "Support/ByteQueue.h"

#include <array>
#include <deque>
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
  bool isGreeted() const { return IsGreeted; }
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

  /// \name Streams that this side sends
  /// @{

  /// How much send() takes now.
  size_t room(Stream S) const;
  void send(Stream S, llvm::StringRef Block);
  /// Idempotent, as is refuse().
  void end(Stream S);
  /// Whether the peer has nobody to give the stream to.
  bool isRefused(Stream S) const { return Flows[S].IsRefused; }
  /// @}

  /// \name Streams that this side receives
  /// @{
  llvm::StringRef received(Stream S) const { return Flows[S].Received.bytes(); }
  void consume(Stream S, size_t Count);
  /// Drops what has come and what will, and tells the sender to stop.
  void refuse(Stream S);
  /// @}

  /// Whether the stream's end has been sent or received.
  bool hasEnded(Stream S) const { return Flows[S].HasEnded; }

private:
  struct Flow {
    /// Bytes that were sent, and for which no credit has been given yet.
    size_t Outstanding = 0;
    bool HasEnded = false, IsRefused = false;
    ByteQueue Received;
    /// Blocks to send as they are, after some that wouldn't shrink.
    unsigned BlocksToSkip = 0, SkipPenalty = 0;
  };

  void pack(PacketKind Kind, uint8_t StreamNumber = 0,
            llvm::StringRef Payload = {});
  std::optional<llvm::StringRef> tryToCompress(Flow &F, llvm::StringRef Block);

  llvm::Error checkHeader(uint8_t Number, uint8_t StreamNumber,
                          size_t Size) const;
  llvm::Error unpack(PacketKind Kind, Stream S, llvm::StringRef Payload);
  template <typename T>
  llvm::Error unpackMessage(PacketKind Kind, llvm::StringRef Payload);
  llvm::Error unpackData(Stream S, llvm::StringRef Block);
  llvm::Error unpackCredit(Stream S, llvm::StringRef Payload);

  const Side Own;
  ByteQueue Incoming, Outgoing;
  std::array<Flow, AllStreams.size()> Flows;
  std::deque<Message> Messages;
  bool IsGreeted = false, IsPeerSuspended = false;
  /// Whether the peer's Start or Welcome has come.
  bool IsOpen = false;
  Compression Compress = Compression::None;
  std::unique_ptr<Zstd> Codec;
};

} // namespace outboard::relay

#endif // OUTBOARD_REMOTE_RELAY_MULTIPLEXER_H
