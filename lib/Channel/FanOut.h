//===- FanOut.h - Tasks that must not hold each other up --------*- C++ -*-===//

#ifndef OUTBOARD_CHANNEL_FANOUT_H
#define OUTBOARD_CHANNEL_FANOUT_H

#include "llvm/ADT/STLFunctionalExtras.h"

namespace outboard {

/// Runs Task(0), Task(1) and so on, and returns when all have. They start in
/// order, and on one thread unless one is slow: then another thread takes over
/// the rest. The threads are Thread::isOwnedBy() \p Owner.
void fanOut(size_t Count, llvm::function_ref<void(size_t)> Task,
            const void *Owner);

} // namespace outboard

#endif
