//===- FarRoutes.h - An executor on another machine -------------*- C++ -*-===//

#ifndef OUTBOARD_LAUNCH_FARROUTES_H
#define OUTBOARD_LAUNCH_FARROUTES_H

#include "Process/Connection.h"
#include "outboard/Options.h"

namespace outboard {

/// Takes whichever of Connect, Via and Slurm is set, and returns before the
/// executor has been reached. The last two need an ExecutorPath.
llvm::Expected<Connection> openFarRoute(const LaunchOptions &Options);

} // namespace outboard

#endif // OUTBOARD_LAUNCH_FARROUTES_H
