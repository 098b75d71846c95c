//===- Warning.h - Saying that something differs ----------------*- C++ -*-===//

#ifndef OUTBOARD_EXECUTOR_GLIBC_WARNING_H
#define OUTBOARD_EXECUTOR_GLIBC_WARNING_H

#include "System/Descriptor.h"

#include <unistd.h>

namespace outboard {

/// For a process that goes on. errs() would keep a failure to write, and change
/// the exit status for it.
inline void printWarning(const llvm::Twine &Text) {
  llvm::consumeError(writeAll(
      STDERR_FILENO, ("executor: warning: " + Text + "\n").str(), "stderr"));
}

} // namespace outboard

#endif // OUTBOARD_EXECUTOR_GLIBC_WARNING_H
