//===- Thunks.h - C functions that call the controller ----------*- C++ -*-===//
///
/// \file
/// Thunks come in pairs of pages. The first is filled once with copies of the
/// same few instructions and never written again. Each copy finds its target at
/// its own offset in the second page.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_EXECUTOR_JIT_THUNKS_H
#define OUTBOARD_EXECUTOR_JIT_THUNKS_H

#include "Executor/JIT/ControllerPeer.h"
#include "System/Mapping.h"

#include <mutex>

namespace outboard {

/// Thread-safe.
class Thunks {
public:
  explicit Thunks(ControllerPeer &Controller) : Controller(Controller) {}

  /// Gives a function of that CallShape which calls \p Tag in the controller.
  llvm::Expected<llvm::orc::ExecutorAddr> make(uint64_t Tag,
                                               uint64_t EncodedShape);

private:
  llvm::Error grow(size_t PageBytes);

  ControllerPeer &Controller;
  std::mutex Mutex;
  std::vector<Mapping> PagePairs;
  size_t Used = 0;
};

} // namespace outboard

#endif // OUTBOARD_EXECUTOR_JIT_THUNKS_H
