//===- FrameReader.cpp - Reading checked frames ---------------------------===//

#include "Channel/FrameReader.h"
#include "Support/Units.h"
#include "Transport/RingTransport.h"

using namespace llvm;

namespace outboard {

/// A stall is counted in slices, so that time which this process spends
/// suspended along with its peer counts for one slice at most.
static constexpr unsigned SlicesPerStall = 4;

Closure closureFor(Error TransportError) {
  Closure::Kind What = TransportError.isA<RingCorrupted>()
                           ? Closure::ProtocolError
                           : Closure::Lost;
  return {What, toString(std::move(TransportError))};
}

Inbox::Status Inbox::close(Closure::Kind What, std::string Message) {
  Why = {What, std::move(Message)};
  return Closed;
}

Inbox::Status Inbox::streamEnded() {
  if (!Decoder.hasBytes())
    return close(Closure::Lost, "");
  if (std::optional<std::string> Text = Decoder.describeText())
    return close(Closure::ProtocolError, *Text);
  return close(Closure::Lost, "the stream ended in the middle of a frame, " +
                                  Decoder.describePosition());
}

Inbox::Status Inbox::read(Transport &From, Deadline Until, Frame &Out) {
  for (;;) {
    Deadline SliceEnd;
    if (Decoder.hasBytes()) {
      Expected<bool> IsWhole = Decoder.next(Out);
      if (!IsWhole)
        return close(Closure::ProtocolError, toString(IsWhole.takeError()));
      if (*IsWhole) {
        if (Error Err = PeerState.advance(Out))
          return close(Closure::ProtocolError, toString(std::move(Err)));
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
      Why = closureFor(Got.takeError());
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
      return close(Closure::ProtocolError,
                   Decoder.describeText().value_or(
                       "nothing came for " + formatDuration(Stall->Time) +
                       " in the middle of a frame, " +
                       Decoder.describePosition()));
    }
  }
}

} // namespace outboard
