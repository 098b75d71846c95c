//===- ArenaPools.h - Dealing out the executor's arena ----------*- C++ -*-===//
///
/// \file
/// The kernel allows a process some 65,000 mappings, and neighbouring pages
/// count as one only if their protection is the same. So the arena is dealt out
/// in a pool for each protection, and any number of objects need only a few
/// mappings.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_ORC_ARENAPOOLS_H
#define OUTBOARD_ORC_ARENAPOOLS_H

#include "Support/RangeAllocator.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ExecutionEngine/Orc/Shared/MemoryFlags.h"

#include <map>
#include <mutex>

namespace outboard {

/// Thread-safe.
class ArenaPools {
public:
  struct Pages {
    llvm::orc::ExecutorAddrRange Range;
    llvm::orc::MemProt Protection;
  };

  explicit ArenaPools(llvm::orc::ExecutorAddrRange Arena);

  std::optional<Pages> take(llvm::orc::MemProt Protection, uint64_t Size,
                            uint64_t Alignment);
  void giveBack(llvm::ArrayRef<Pages> Freed);

private:
  std::mutex Mutex;
  RangeAllocator Unassigned;
  std::map<llvm::orc::MemProt, RangeAllocator> Pools;
};

} // namespace outboard

#endif // OUTBOARD_ORC_ARENAPOOLS_H
