//===- LaunchArguments.h - LaunchOptions, on a command line -----*- C++ -*-===//

#ifndef OUTBOARD_LAUNCH_LAUNCHARGUMENTS_H
#define OUTBOARD_LAUNCH_LAUNCHARGUMENTS_H

#include "Support/Arguments.h"
#include "outboard/Options.h"

namespace outboard {

/// Which executor, and the route to it.
std::vector<Option> executorOptions(LaunchOptions &Launch);
/// Its environment and limits.
std::vector<Option> processOptions(LaunchOptions &Launch,
                                   llvm::StringRef TimeoutHelp);

} // namespace outboard

#endif // OUTBOARD_LAUNCH_LAUNCHARGUMENTS_H
