//===- Relaunch.h - Starting again, to fit a program ------------*- C++ -*-===//
///
/// \file
/// Some things are settled as a process starts, and can't be had from dlopen:
///
///  - how the thread pointer is aligned. A large alignment comes out of every
///    thread's stack, so an executor has a modest one;
///  - from glibc 2.41, whether the stack is executable;
///  - whose malloc the loader, libc and every later library use;
///  - a sanitizer's runtime, which must come first.
///
/// For the rare program that needs one of them, the controller says so in the
/// environment, and the executor starts again with libraries preloaded. Doing
/// that here, and not where it is spawned, serves every route alike.
///
/// Assumes that a preloaded library's PT_TLS and PT_GNU_STACK count as the
/// executable's own do. test/program/{thread-locals,executable-stack}.test
/// check it.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_EXECUTOR_GLIBC_RELAUNCH_H
#define OUTBOARD_EXECUTOR_GLIBC_RELAUNCH_H

#include "llvm/Support/Error.h"

namespace outboard {

/// Call it before anything that can't be done twice. Executes the program again
/// if there is a request, or with \p IsDue. Leaves the environment as it was
/// before the requests.
llvm::Error relaunchToFit(char **Argv, bool IsDue);

/// What the executor has allocated until this is no leak of the program's.
void beginCountingLeaks();

} // namespace outboard

#endif // OUTBOARD_EXECUTOR_GLIBC_RELAUNCH_H
