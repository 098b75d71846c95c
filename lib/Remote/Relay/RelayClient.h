//===- RelayClient.h - The controller's end of a relay ----------*- C++ -*-===//

#ifndef OUTBOARD_REMOTE_RELAY_RELAYCLIENT_H
#define OUTBOARD_REMOTE_RELAY_RELAYCLIENT_H

#include "Process/Connection.h"
#include "Remote/Relay/Carrier.h"

namespace outboard::relay {

/// Returns at once. A thread opens \p Way, asks the relay for an executor as
/// \p Options describe it, and serves the connection; the supervisor reports
/// how that goes.
llvm::Expected<Connection> connectToRelay(std::unique_ptr<Carrier> Way,
                                          const LaunchOptions &Options);

} // namespace outboard::relay

#endif // OUTBOARD_REMOTE_RELAY_RELAYCLIENT_H
