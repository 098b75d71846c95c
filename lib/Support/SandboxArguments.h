//===- SandboxArguments.h - A policy, on a command line ---------*- C++ -*-===//

#ifndef OUTBOARD_SUPPORT_SANDBOXARGUMENTS_H
#define OUTBOARD_SUPPORT_SANDBOXARGUMENTS_H

#include "Support/Arguments.h"
#include "outboard/Options.h"

namespace outboard {

std::vector<Option> sandboxOptions(std::optional<SandboxPolicy> &Policy);

} // namespace outboard

#endif // OUTBOARD_SUPPORT_SANDBOXARGUMENTS_H
