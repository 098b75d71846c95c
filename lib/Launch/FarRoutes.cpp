//===- FarRoutes.cpp - An executor on another machine ---------------------===//

#include "Launch/FarRoutes.h"
#include "Launch/Carriers.h"
#include "Relay/RelayClient.h"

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
