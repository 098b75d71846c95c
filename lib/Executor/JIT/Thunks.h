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

#include "Executor/Arch/Arch.h"
#include "Executor/JIT/DynamicThunk.h"
#include "Executor/JIT/Zone.h"
#include "System/Mapping.h"

#include <deque>
#include <mutex>

namespace outboard {

/// Thread-safe.
class Thunks final : arch::ThunkTarget::Handler {
public:
  Thunks(ControllerPeer &Controller, Zone &Repeatable)
      : Controller(Controller), Repeatable(Repeatable) {}

  /// Gives a function of that CallShape which calls \p Tag in the controller.
  llvm::Expected<llvm::orc::ExecutorAddr> make(uint64_t Tag,
                                               uint64_t EncodedShape);
  /// The same, for a signature.
  llvm::Expected<llvm::orc::ExecutorAddr>
  makeDynamic(uint64_t Tag, const std::string &Signature);

private:
  arch::ThunkTarget::Result forward(const arch::ThunkTarget &Thunk,
                                    llvm::ArrayRef<char> Arguments) override;
  llvm::Error grow(size_t PageBytes);
  /// Has \p Fill write the new thunk's target, under the lock.
  llvm::Expected<llvm::orc::ExecutorAddr>
  add(llvm::function_ref<void(void *Target)> Fill);

  ControllerPeer &Controller;
  Zone &Repeatable;
  std::mutex Mutex;
  /// Those that aren't in the zone.
  std::vector<Mapping> PagePairs;
  char *LastPair = nullptr;
  size_t Used = 0;
  std::deque<DynamicThunk> Dynamic;
};

} // namespace outboard

#endif // OUTBOARD_EXECUTOR_JIT_THUNKS_H
