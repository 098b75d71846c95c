//===- Relay.h - An executor's supervisor on a far machine ------*- C++ -*-===//
///
/// \file
/// The relay holds the connection, so that the process which may crash, fork or
/// close its descriptors doesn't have to. To the executor it is an ordinary
/// controller: it starts one with a keeper, which takes the whole tree down
/// even if the relay is killed.
///
/// A relay has its process to itself, and takes charge of its signals.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_REMOTE_RELAY_RELAY_H
#define OUTBOARD_REMOTE_RELAY_RELAY_H

#include "Process/Supervisor.h"
#include "Protocol/Confinement.h"
#include "Remote/Relay/PolledFile.h"

#include <functional>

namespace outboard::relay {

/// The scheduler's job that this process is a task of. Empty if there is none.
struct EnclosingJob {
  std::string ID, Node;

  explicit operator bool() const { return !Node.empty(); }
};

struct RelayOptions {
  std::string ExecutorPath;
  std::optional<Duration> SessionTimeout;
  /// If set, no executor is started, and this is why.
  std::string Refusal;
  /// Whether the wire is a server's TCP connection.
  bool IsInServer = false;
  EnclosingJob Job;
  Ceiling Imposed = {};
  /// Called with the last event before the controller can have heard of it.
  std::function<void(const ProcessEvent &)> OnEnd;
};

/// Serves one controller. Returns how the session ended, once the executor is
/// gone.
ProcessEvent runRelay(std::unique_ptr<ByteStream> Controller,
                      const RelayOptions &Options);

/// Serves a controller on standard input and output, and then ends this process
/// as the executor ended, for a scheduler's records. Returns only with an
/// error.
llvm::Error relayStandardStreams(const RelayOptions &Options);

/// Blocks \p Signals, and gives a descriptor to read them from.
llvm::Expected<Descriptor> takeSignals(const sigset_t &Signals);
/// The next that is pending, or zero.
int nextSignal(const Descriptor &Signals);

} // namespace outboard::relay

#endif // OUTBOARD_REMOTE_RELAY_RELAY_H
