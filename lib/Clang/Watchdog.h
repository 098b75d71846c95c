//===- Watchdog.h - Interrupting code that runs too long --------*- C++ -*-===//

#ifndef OUTBOARD_CLANG_WATCHDOG_H
#define OUTBOARD_CLANG_WATCHDOG_H

#include "outboard/ExecutorHandle.h"

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/Error.h"

namespace outboard {

/// Runs \p Work, and interrupts the calls that it makes once \p Timeout has
/// passed or \p CancelFD is readable. After a timeout, its Halted says so.
llvm::Error runWatched(const ExecutorHandle &Executor,
                       std::optional<Duration> Timeout, int CancelFD,
                       llvm::function_ref<llvm::Error()> Work);

} // namespace outboard

#endif // OUTBOARD_CLANG_WATCHDOG_H
