//===- MemoryManager.h - Memory for JITLink, in the executor ----*- C++ -*-===//
///
/// \file
/// The kernel allows a process some 65,000 mappings, and neighbouring pages
/// count as one only if their protection is the same. So the executor's arena
/// is dealt out in a pool for each protection, and any number of objects need
/// only a few mappings. All the bookkeeping is here: allocating takes no round
/// trip, and finalizing and freeing take one each.
///
/// A stock executor has no arena, and a graph may be too large for one. Such a
/// graph gets a reservation of its own, from LLVM's service.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_ORC_MEMORYMANAGER_H
#define OUTBOARD_ORC_MEMORYMANAGER_H

#include "Controller/ExecutorProcess.h"
#include "Orc/BackgroundWork.h"
#include "Support/RangeAllocator.h"

#include "llvm/ExecutionEngine/JITLink/JITLinkMemoryManager.h"
#include "llvm/ExecutionEngine/Orc/Shared/TargetProcessControlTypes.h"

#include <unordered_map>

namespace outboard {

class MemoryManager final : public llvm::jitlink::JITLinkMemoryManager {
public:
  MemoryManager(ExecutorProcess &Process, BackgroundWork &Background);

  void allocate(const llvm::jitlink::JITLinkDylib *Dylib,
                llvm::jitlink::LinkGraph &Graph,
                OnAllocatedFunction OnAllocated) override;
  /// Succeeds once the session has ended, since the memory went with it.
  void deallocate(std::vector<FinalizedAlloc> Allocations,
                  OnDeallocatedFunction OnDeallocated) override;
  using JITLinkMemoryManager::allocate;
  using JITLinkMemoryManager::deallocate;

private:
  class InFlight;

  struct PooledRange {
    llvm::orc::ExecutorAddrRange Range;
    llvm::orc::MemProt Protection;
  };

  /// One graph's memory: either pooled ranges, or a reservation.
  struct Allocation {
    llvm::SmallVector<PooledRange, 3> Pooled;
    std::vector<llvm::orc::shared::WrapperFunctionCall> DeallocActions;
    llvm::orc::ExecutorAddr Reservation;
  };

  bool placeInPools(llvm::jitlink::BasicLayout &Layout, Allocation &Memory);
  void placeInReservation(llvm::jitlink::BasicLayout Layout,
                          OnAllocatedFunction OnAllocated);
  void beginFlight(llvm::jitlink::BasicLayout &Layout, Allocation Memory,
                   OnAllocatedFunction OnAllocated);
  FinalizedAlloc keep(Allocation Memory);
  void release(std::vector<Allocation> Released,
               OnDeallocatedFunction OnReleased);

  // These two need the lock.
  std::optional<llvm::orc::ExecutorAddrRange>
  take(llvm::orc::MemProt Protection, uint64_t Size, uint64_t Alignment);
  void giveBack(const PooledRange &Freed);

  ExecutorProcess &Process;
  BackgroundWork &Background;
  const uint64_t PageSize;
  const llvm::orc::ExecutorAddr StockInstance;

  std::mutex Mutex;
  RangeAllocator Unassigned;
  std::map<llvm::orc::MemProt, RangeAllocator> Pools;
  uint64_t NextKey = 1;
  std::unordered_map<uint64_t, Allocation> Finalized;
};

} // namespace outboard

#endif // OUTBOARD_ORC_MEMORYMANAGER_H
