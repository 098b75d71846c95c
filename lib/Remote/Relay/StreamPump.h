//===- StreamPump.h - A multiplexer with files and a clock ------*- C++ -*-===//
///
/// \file
/// The same at both ends. Its owner loops on one thread:
///
///   act on the messages, and post its own;  flush();  wait();
///
/// wait() only takes bytes in, and flush() only passes them on. So a message
/// always gets ahead of stream bytes that were written after it was decided on,
/// which a ExpectExit needs of the Hangup that follows it.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_REMOTE_RELAY_STREAMPUMP_H
#define OUTBOARD_REMOTE_RELAY_STREAMPUMP_H

#include "Remote/Relay/Multiplexer.h"
#include "Remote/Relay/PolledFile.h"

namespace outboard::relay {

struct PumpFailure {
  enum Kind {
    Cut,     ///< The wire ended or failed.
    Silent,  ///< Nothing came for the heartbeat timeout.
    Garbled, ///< The peer broke the protocol.
  };
  Kind What;
  std::string Why;
};

class StreamPump {
public:
  explicit StreamPump(Side Own);

  Multiplexer &mux() { return Mux; }
  void connect(std::unique_ptr<ByteStream> NewPeer) {
    Peer = std::move(NewPeer);
  }
  /// What has been received can still be delivered.
  void disconnect() { Peer.reset(); }
  /// Once this is set nothing more is received, though sending is still tried.
  const std::optional<PumpFailure> &failure() const { return Failure; }

  /// Sends heartbeats often enough for a peer with the same \p Timeout, and
  /// fails after that much silence.
  void startHeartbeats(Duration Timeout);
  /// Tells the peer that this process is about to be suspended.
  void announceSuspension();

  /// Makes \p File the source or the sink of a stream. Without one, a source
  /// ends at once and a sink drops what it gets. Until this is called, a stream
  /// is left to the owner.
  void attach(StreamID S, PolledFile File);
  /// As attach(), for a terminal in line mode whose lines go to another.
  void attachKeyboard(PolledFile Terminal);
  /// Ends each source after what it holds now. Its writer is dead, though that
  /// one's descendants may go on writing for ever.
  void finishSources();

  /// \name One member's streams
  /// The first member has only the session's frames.
  /// @{
  void finishSources(MemberID Member);
  /// Whether all that it wrote has gone into the wire, or come out and been
  /// delivered.
  bool hasPassedOn(MemberID Member) const;
  void close(MemberID Member);
  /// @}

  /// How far into each of some streams.
  using Mark = llvm::SmallVector<std::pair<StreamID, uint64_t>, 4>;
  /// The end of what the session's standard streams, and \p Member's, hold now.
  Mark markOutput(MemberID Member) const;
  /// Whether all before it has been sent, or has come and been consumed.
  bool hasPassed(const Mark &Wanted) const;

  /// Whether every source has ended, and the wire has taken all of it.
  bool hasSentAll();
  bool hasReceivedAll(bool OfMembersToo) const;
  /// Whether received bytes of those kinds are waiting for a sink.
  bool isDeliveringAny(std::initializer_list<Stream> Kinds) const;
  Deadline::Clock::time_point lastDelivery() const { return LastDelivery; }
  /// The first failure to write to a sink, other than its reader's leaving.
  std::error_code sinkError(StreamID S) const { return Ports.at(S).Failure; }

  void flush();
  /// Also returns when one of \p Others is ready.
  void wait(llvm::ArrayRef<pollfd> Others, Deadline Until);

private:
  struct Port {
    /// Where a source is read to.
    llvm::MutableArrayRef<char> space();

    PolledFile File;
    bool IsAttached = false, IsKeyboard = false;
    /// Of a source: read, but not yet sent.
    llvm::StringRef Staged;
    std::unique_ptr<char[]> Buffer;
    /// Of a source that is being finished.
    std::optional<size_t> BytesLeft;
    /// Of a keyboard, while this process is in the background.
    Deadline RestUntil = Deadline::immediate();
    std::error_code Failure;
  };

  bool isSource(StreamID S) const { return senderOf(S.Kind) == Own; }
  static size_t bytesHeldBy(const Port &Source);
  void finishSource(StreamID S);
  bool isDelivering(StreamID S) const;
  bool wantsInput(StreamID S);
  void readSource(StreamID S);
  void readKeyboard(Port &Keyboard);
  void sendStaged(StreamID S);
  void deliver(StreamID S);
  void closeSink(StreamID S);

  void readPeer();
  void writePeer();
  void checkForSilence();
  Duration heartbeatInterval() const { return *HeartbeatTimeout / 4; }

  const Side Own;
  Multiplexer Mux;
  std::unique_ptr<ByteStream> Peer;
  bool PeerReads = true;
  /// Whether the last read gave something.
  bool PeerHasMore = false;
  std::optional<PumpFailure> Failure;
  std::map<StreamID, Port> Ports;
  std::vector<char> Scratch;
  Deadline::Clock::time_point LastDelivery;

  std::optional<Duration> HeartbeatTimeout;
  Deadline NextHeartbeat, SilentAt;
  /// If wait() ends after this, this process can't have been running.
  Deadline OversleptAt;
};

} // namespace outboard::relay

#endif // OUTBOARD_REMOTE_RELAY_STREAMPUMP_H
