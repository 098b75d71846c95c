//===- Carriers.h - Reaching a relay by TLS or a command --------*- C++ -*-===//

#ifndef OUTBOARD_REMOTE_CARRIERS_CARRIERS_H
#define OUTBOARD_REMOTE_CARRIERS_CARRIERS_H

#include "Remote/Carriers/HelperProcess.h"
#include "Remote/Relay/Carrier.h"

namespace outboard {

using CarrierOrError = llvm::Expected<std::unique_ptr<relay::Carrier>>;

/// For LaunchOptions::Connect and Via. \p Executor is a path over there, or
/// with Deploy, here.
CarrierOrError carryOverTLS(const LaunchOptions &Options);
CarrierOrError carryOverCommand(const LaunchOptions &Options,
                                const std::string &Executor);

/// A command whose standard input and output lead to a relay.
struct RelayCommand {
  std::unique_ptr<HelperProcess> Process;
  std::unique_ptr<relay::ByteStream> Streams;

  /// Adds `Executor --stdio` to the arguments of \p Request, and starts it.
  static llvm::Expected<RelayCommand> start(SpawnRequest Request,
                                            const std::string &Executor);
  /// Starts it as it is.
  static llvm::Expected<RelayCommand> start(SpawnRequest Request);
};

} // namespace outboard

#endif // OUTBOARD_REMOTE_CARRIERS_CARRIERS_H
