//===- Carriers.h - The three ways to a relay -------------------*- C++ -*-===//

#ifndef OUTBOARD_LAUNCH_CARRIERS_H
#define OUTBOARD_LAUNCH_CARRIERS_H

#include "Launch/Helper.h"
#include "Relay/Carrier.h"

namespace outboard {

using CarrierOrError = llvm::Expected<std::unique_ptr<relay::Carrier>>;

/// For LaunchOptions::Connect, Via and Slurm. \p Executor is a path over there.
CarrierOrError carryOverTLS(const LaunchOptions &Options);
CarrierOrError carryOverCommand(const LaunchOptions &Options,
                                const std::string &Executor);
CarrierOrError carryOverSlurm(const LaunchOptions &Options,
                              const std::string &Executor);

/// A command whose standard input and output lead to a relay.
struct RelayCommand {
  std::unique_ptr<Helper> Process;
  std::unique_ptr<relay::Wire> Streams;

  /// Adds `Executor --stdio` to the arguments of \p Request, and starts it.
  static llvm::Expected<RelayCommand> start(SpawnRequest Request,
                                            const std::string &Executor);
};

} // namespace outboard

#endif // OUTBOARD_LAUNCH_CARRIERS_H
