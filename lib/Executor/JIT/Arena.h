//===- Arena.h - The address space that JIT'd code lives in -----*- C++ -*-===//

#ifndef OUTBOARD_EXECUTOR_JIT_ARENA_H
#define OUTBOARD_EXECUTOR_JIT_ARENA_H

#include "Executor/JIT/Zone.h"
#include "System/Mapping.h"

#include "llvm/ExecutionEngine/Orc/Shared/TargetProcessControlTypes.h"

namespace outboard {

/// One reservation, which the controller divides up as it likes. It is made
/// early, while the next free addresses are still within 32-bit reach of libc.
class Arena {
public:
  /// The controller's part of \p Overflow serves as more of the same.
  explicit Arena(const Zone &Overflow) : Overflow(Overflow) {}

  /// Empty if there is no address space to be had.
  llvm::orc::ExecutorAddrRange reserve();

  /// Each segment must be whole pages that are new or have been released.
  llvm::Error commit(llvm::orc::tpctypes::FinalizeRequest &Request);
  static llvm::Error copy(llvm::orc::ExecutorAddrRange From,
                          llvm::orc::ExecutorAddr To);
  llvm::Error
  release(const std::vector<llvm::orc::shared::WrapperFunctionCall> &Actions,
          const std::vector<llvm::orc::ExecutorAddrRange> &Ranges);

private:
  llvm::Error checkHolds(llvm::orc::ExecutorAddrRange Range) const;

  const Zone &Overflow;
  Mapping Reservation;
};

} // namespace outboard

#endif // OUTBOARD_EXECUTOR_JIT_ARENA_H
