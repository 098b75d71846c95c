//===- ThreadAlignment.h - Aligning every thread's storage ------*- C++ -*-===//
///
/// \file
/// glibc aligns the thread pointer for the strictest thread-local block that
/// there is when the process starts, and refuses to load a stricter one later.
/// It has no tunable for that, and a large alignment comes out of every
/// thread's stack. So an executor has a modest one; and for the rare program
/// that needs more, it starts again with a library preloaded that is nothing
/// but a block of that alignment.
///
/// Assumes that a preloaded library's PT_TLS counts towards that alignment.
/// test/program/thread-locals.test checks it.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_EXECUTOR_GLIBC_THREADALIGNMENT_H
#define OUTBOARD_EXECUTOR_GLIBC_THREADALIGNMENT_H

#include "llvm/Support/Error.h"

namespace outboard {

/// Call it before anything else. May execute the program again. Leaves
/// the environment as it was before the request.
llvm::Error provideThreadAlignment(char **Argv);

} // namespace outboard

#endif // OUTBOARD_EXECUTOR_GLIBC_THREADALIGNMENT_H
