//===- SharedBuffers.h - Attaching the controller's memory ------*- C++ -*-===//

#ifndef OUTBOARD_EXECUTOR_JIT_SHAREDBUFFERS_H
#define OUTBOARD_EXECUTOR_JIT_SHAREDBUFFERS_H

#include "Executor/JIT/Zone.h"
#include "System/SharedSegment.h"

#include "llvm/ExecutionEngine/Orc/Shared/ExecutorAddress.h"

#include <map>
#include <mutex>

namespace outboard {

/// Thread-safe.
class SharedBuffers {
public:
  explicit SharedBuffers(const Zone &Repeatable) : Repeatable(Repeatable) {}

  /// \p Place is in the zone, and of the segment's size.
  llvm::Error attachAt(int32_t ID, llvm::orc::ExecutorAddrRange Place);

  /// The segment's first word must be \p Mark.
  llvm::Expected<llvm::orc::ExecutorAddr> attach(int32_t ID, uint64_t Mark);
  void detach(llvm::orc::ExecutorAddr Base);

private:
  const Zone &Repeatable;
  std::mutex Mutex;
  std::map<llvm::orc::ExecutorAddr, uint64_t> SizesInZone;
  std::map<llvm::orc::ExecutorAddr, SharedSegment> Attached;
};

} // namespace outboard

#endif // OUTBOARD_EXECUTOR_JIT_SHAREDBUFFERS_H
