//===- FrameReader.cpp - Reading checked frames ---------------------------===//

#include "Channel/FrameReader.h"
#include "Support/Units.h"
#include "Transport/RingTransport.h"

using namespace llvm;

namespace outboard {

/// A stall is counted in slices, so that time which this process spends
/// suspended along with its peer counts for one slice at most.
static constexpr unsigned SlicesPerStall = 4;

CloseReason closeReasonFor(Error TransportError) {
  CloseReason::Kind What = TransportError.isA<RingCorrupted>()
                               ? CloseReason::ProtocolError
                               : CloseReason::Lost;
  return {What, toString(std::move(TransportError))};
}

FrameReader::Status FrameReader::close(CloseReason::Kind What,
                                       std::string Message) {
  Why = {What, std::move(Message)};
  return Closed;
}

FrameReader::Status FrameReader::streamEnded() {
  if (!Decoder.hasBytes())
    return close(CloseReason::Lost, "");
  if (std::optional<std::string> Text = Decoder.describeText())
    return close(CloseReason::ProtocolError, *Text);
  return close(CloseReason::Lost,
               "the stream ended in the middle of a frame, " +
                   Decoder.describePosition());
}

FrameReader::Status FrameReader::read(Transport &From, Deadline Until,
                                      Frame &Out) {
  for (;;) {
    Deadline SliceEnd;
    if (Decoder.hasBytes()) {
      Expected<bool> IsWhole = Decoder.next(Out);
      if (!IsWhole)
        return close(CloseReason::ProtocolError, toString(IsWhole.takeError()));
      if (*IsWhole) {
        if (Error Err = PeerState.advance(Out))
          return close(CloseReason::ProtocolError, toString(std::move(Err)));
        return GotFrame;
      }
      // A long frame that keeps coming must not outstay the caller's deadline.
      if (Until.hasPassed())
        return TimedOut;
      if (Stall)
        SliceEnd = Stall->Time / SlicesPerStall;
    }

    Expected<Transfer> Got =
        From.read(Decoder.space(), std::min(Until, SliceEnd));
    if (!Got) {
      Why = closeReasonFor(Got.takeError());
      return Closed;
    }
    if (Got->Closed)
      return streamEnded();
    if (Got->Bytes) {
      Decoder.commit(Got->Bytes);
      SilentSlices = 0;
    } else if (!(SliceEnd < Until)) {
      return TimedOut;
    } else if (!Stall->IsExcused() && ++SilentSlices == SlicesPerStall) {
      return close(CloseReason::ProtocolError,
                   Decoder.describeText().value_or(
                       "nothing came for " + formatDuration(Stall->Time) +
                       " in the middle of a frame, " +
                       Decoder.describePosition()));
    }
  }
}

} // namespace outboard
