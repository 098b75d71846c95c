//===- FrameReader.h - Reading checked frames -------------------*- C++ -*-===//

#ifndef OUTBOARD_CHANNEL_FRAMEREADER_H
#define OUTBOARD_CHANNEL_FRAMEREADER_H

#include "Channel/CloseReason.h"
#include "Protocol/FrameDecoder.h"
#include "Protocol/StateMachine.h"
#include "outboard/Transport.h"

#include <functional>

namespace outboard {

/// Turns a transport into frames that are well formed and in a legal order. For
/// one thread at a time: whichever holds the reader's role.
class FrameReader {
public:
  /// How long the peer may be silent in the middle of a frame.
  struct StallLimit {
    Duration Time;
    /// While this holds, the silence isn't counted.
    std::function<bool()> IsExcused;
  };

  enum Status { GotFrame, TimedOut, Closed };

  FrameReader(Role Peer, uint64_t MaxFrameBytes,
              std::optional<StallLimit> Stall)
      : Decoder(MaxFrameBytes), PeerState(Peer), Stall(std::move(Stall)) {}

  Status read(Transport &From, Deadline Until, Frame &Out);

  void setLimit(uint64_t Bytes) { Decoder.setLimit(Bytes); }

  /// Why read() said Closed.
  CloseReason takeCloseReason() { return std::move(Why); }

private:
  Status close(CloseReason::Kind What, std::string Message);
  Status streamEnded();

  FrameDecoder Decoder;
  StateMachine PeerState;
  const std::optional<StallLimit> Stall;
  unsigned SilentSlices = 0;
  CloseReason Why;
};

/// What an error from a transport means for the session.
CloseReason closeReasonFor(llvm::Error TransportError);

} // namespace outboard

#endif // OUTBOARD_CHANNEL_FRAMEREADER_H
