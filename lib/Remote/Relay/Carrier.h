//===- Carrier.h - A way to reach a relay -----------------------*- C++ -*-===//

#ifndef OUTBOARD_REMOTE_RELAY_CARRIER_H
#define OUTBOARD_REMOTE_RELAY_CARRIER_H

#include "Remote/Relay/Messages.h"
#include "Remote/Relay/PolledFile.h"

namespace outboard::relay {

/// Why a carrier is being closed.
enum class Shutdown {
  Reported,  ///< The relay sent the ending, and is leaving by itself.
  Cut,       ///< The wire ended first.
  Abandoned, ///< This side gave up.
};

/// What differs between a server, a command and a scheduler's job. All of it
/// but id() is called on the connection's own thread, which blocks every
/// signal.
class Carrier {
public:
  using EventSink = llvm::function_ref<void(ProcessEvent)>;

  virtual ~Carrier() = default;

  /// What messages call the far end, such as "node7:2000".
  virtual std::string name() const = 0;
  /// See Supervisor::id().
  virtual std::string id() const { return {}; }

  /// May wait, but only until \p CancelFD is readable. Then it fails, saying
  /// how far it got.
  virtual llvm::Expected<std::unique_ptr<ByteStream>> open(int CancelFD) = 0;

  /// Called on each turn of the loop, and never waits. Adds what to poll for
  /// before the next, and gives when that is due anyway. An error ends the
  /// session.
  virtual llvm::Expected<Deadline> serve(std::vector<pollfd> &Watched,
                                         EventSink Report) {
    return Deadline::never();
  }

  /// The relay has answered.
  virtual void welcomed(const Welcome &Reply, EventSink Report) {}

  /// Called once the wire is closed. Leaves nothing running, within a bounded
  /// time, and gives \p Ending or a better account of it.
  virtual ProcessEvent close(ProcessEvent Ending, Shutdown How) {
    return Ending;
  }
};

} // namespace outboard::relay

#endif // OUTBOARD_REMOTE_RELAY_CARRIER_H
