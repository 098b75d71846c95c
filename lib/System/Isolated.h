//===- Isolated.h - Work that may crash or never end ------------*- C++ -*-===//

#ifndef OUTBOARD_SYSTEM_ISOLATED_H
#define OUTBOARD_SYSTEM_ISOLATED_H

#include "outboard/Deadline.h"

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/Error.h"

#include <optional>
#include <vector>

namespace outboard {

struct IsolationLimits {
  Deadline Until;
  /// Beyond what this process has already.
  uint64_t MemoryBytes = 1 << 30;
  /// Of all the results together.
  uint64_t ResultBytes = 1 << 20;
};

/// Gives Work(0), Work(1) and so on, computed in forked copies of this process.
/// One that crashes or passes a limit has no result, and the rest go on while
/// there is time. \p Work has no descriptors, and is begun again, a few times,
/// if it blocks. Fails if there can be no fork.
llvm::Expected<std::vector<std::optional<std::string>>>
runIsolated(size_t Count, llvm::function_ref<std::string(size_t)> Work,
            IsolationLimits Limits);

} // namespace outboard

#endif // OUTBOARD_SYSTEM_ISOLATED_H
