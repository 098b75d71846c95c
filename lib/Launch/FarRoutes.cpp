//===- FarRoutes.cpp - An executor on another machine ---------------------===//

#include "Launch/FarRoutes.h"
#include "Remote/Relay/RelayClient.h"
#include "Remote/Slurm/SlurmCarrier.h"

using namespace llvm;

namespace outboard {

Expected<Connection> openFarRoute(const LaunchOptions &Options) {
  CarrierOrError Way = !Options.Connect.empty() ? carryOverTLS(Options)
                       : Options.Slurm
                           ? carryOverSlurm(Options, Options.ExecutorPath)
                           : carryOverCommand(Options, Options.ExecutorPath);
  if (!Way)
    return Way.takeError();
  return relay::connectToRelay(std::move(*Way), Options);
}

} // namespace outboard
