//===- Server.h - `executor --listen` ---------------------------*- C++ -*-===//
///
/// \file
/// One thread accepts connections and takes each through its handshake without
/// ever waiting on it. Only a peer that has proved that it has the key gets a
/// process: a fork of the server, which becomes that session's relay. So a
/// stranger costs a descriptor for a few seconds, and nothing that happens in a
/// session can leak into the server or into another.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_REMOTE_SERVER_SERVER_H
#define OUTBOARD_REMOTE_SERVER_SERVER_H

#include "Remote/Relay/Relay.h"
#include "System/Socket.h"

#include <optional>

namespace outboard::relay {

struct ServerOptions {
  Endpoint Address;
  /// If empty, the default.
  std::string KeyFile;
  std::optional<unsigned> MaxSessions;
  std::optional<Duration> SessionTimeout;
  std::string ExecutorPath;
  EnclosingJob Job;
  std::optional<SandboxPolicy> Sandbox;
  /// Resolves and checks that, with the key's file, before the port is opened.
  std::function<llvm::Error(Ceiling &)> Settle;
};

/// Serves until SIGTERM, SIGINT or SIGHUP, and logs to standard error. The
/// process must have one thread.
llvm::Error runServer(const ServerOptions &Options);

} // namespace outboard::relay

#endif // OUTBOARD_REMOTE_SERVER_SERVER_H
