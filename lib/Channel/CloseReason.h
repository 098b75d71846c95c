//===- CloseReason.h - Why a channel stopped --------------------*- C++ -*-===//

#ifndef OUTBOARD_CHANNEL_CLOSEREASON_H
#define OUTBOARD_CHANNEL_CLOSEREASON_H

#include <string>

namespace outboard {

/// What the connection showed. It may not be the cause: a pipe also closes when
/// the process behind it crashes.
struct CloseReason {
  enum Kind {
    HungUp,        ///< This side sent Hangup.
    PeerHungUp,    ///< A Hangup came, with no error.
    PeerError,     ///< A Hangup came, and Message is its error.
    ProtocolError, ///< Message says what the peer did wrong.
    Lost,          ///< The stream ended with no Hangup. Message may say more.
  };

  Kind What = Lost;
  std::string Message;
  /// Whether a call in either direction was still unanswered.
  bool CallsWerePending = false;

  bool isOrderly() const { return What <= PeerError; }
};

} // namespace outboard

#endif // OUTBOARD_CHANNEL_CLOSEREASON_H
