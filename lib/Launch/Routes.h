//===- Routes.h - The ways to an executor -----------------------*- C++ -*-===//

#ifndef OUTBOARD_LAUNCH_ROUTES_H
#define OUTBOARD_LAUNCH_ROUTES_H

#include "Controller/Session.h"

namespace outboard {

/// The executor to use when none is named; see launch().
llvm::Expected<std::string> findExecutor();

/// The file that a launch with this ExecutorPath would run, if that is plainly
/// Outboard's own executor.
std::optional<std::string> locateOwnExecutor(const std::string &Given);

/// Starts an executor on this machine.
llvm::Expected<Connection> openLocalRoute(const LaunchOptions &Options);

/// Takes whichever route \p Options ask for. The session's handshake is still
/// to be done. Fails with SessionEnded.
llvm::Expected<std::unique_ptr<Session>>
startSession(const LaunchOptions &Options, Purpose Use);

} // namespace outboard

#endif // OUTBOARD_LAUNCH_ROUTES_H
