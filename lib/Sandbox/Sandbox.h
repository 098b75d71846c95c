//===- Sandbox.h - Confining an executor ------------------------*- C++ -*-===//
///
/// \file
/// With no privileges, a process can give up its capabilities, and put itself
/// under Landlock and a seccomp filter. Its keeper stays outside, and decides
/// what the filter can't. docs/sandbox.md has the promise.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_SANDBOX_SANDBOX_H
#define OUTBOARD_SANDBOX_SANDBOX_H

#include "Protocol/Confinement.h"

#include "llvm/Support/Error.h"

namespace outboard::sandbox {

/// Call it before anything else. If the controller asks for a sandbox, forks
/// the keeper, and returns in the child, which is confined and has the code's
/// environment. If that can't be done, tells the controller why and exits.
///
/// True if the process must execute itself again, for the dynamic loader to see
/// that environment. It may do so once.
bool enterIfAsked();

/// For a confined fork, which from now on can't open the memory or the
/// descriptors of any process but its own descendants. Gives an errno, or zero.
int setApart();

/// Resolves the paths of a server's policy, and checks that it can be enforced.
llvm::Error settle(Ceiling &Imposed);

} // namespace outboard::sandbox

#endif // OUTBOARD_SANDBOX_SANDBOX_H
