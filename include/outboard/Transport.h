//===- Transport.h - A stream of bytes to a peer ----------------*- C++ -*-===//

#ifndef OUTBOARD_TRANSPORT_H
#define OUTBOARD_TRANSPORT_H

#include "outboard/Deadline.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

namespace outboard {

/// What one read or write achieved. No bytes on an open stream means that the
/// deadline passed.
struct Transfer {
  size_t Bytes = 0;
  /// The stream has ended, at the peer's end or by shutdown(). Bytes is zero.
  bool Closed = false;

  static Transfer moved(size_t Bytes) { return {Bytes, false}; }
  static Transfer timedOut() { return {}; }
  static Transfer closed() { return {0, true}; }
};

/// Moves bytes, reliably and in order, in both directions. It knows nothing of
/// frames. Implement it to run a session over a medium of your own.
///
/// One read() and one write() may be in progress at once, though not always on
/// the same threads. An Error from either ends the session with its message.
class Transport {
public:
  virtual ~Transport();

  /// Waits until some bytes have arrived, and copies as many as fit. Bytes that
  /// have already arrived are returned even if the deadline has passed.
  virtual llvm::Expected<Transfer> read(llvm::MutableArrayRef<char> Buffer,
                                        Deadline Until) = 0;

  /// Waits until there is some room, and takes as many bytes as fit. Room that
  /// is already there is used even if the deadline has passed.
  virtual llvm::Expected<Transfer> write(llvm::ArrayRef<char> Bytes,
                                         Deadline Until) = 0;

  /// Wakes a blocked read() and write(), and keeps later ones from waiting:
  /// where they would, they report Closed. May be called from any thread, at
  /// any time, more than once.
  virtual void shutdown() = 0;
};

} // namespace outboard

#endif // OUTBOARD_TRANSPORT_H
