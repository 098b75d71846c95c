//===- MemoryManager.h - Memory for JITLink, in the executor ----*- C++ -*-===//
///
/// \file
/// All the bookkeeping for the executor's arena is on this side: allocating
/// takes no round trip, and finalizing and freeing take one each.
///
/// A stock executor has no arena, and a graph may be too large for one. Such a
/// graph gets a reservation of its own, from LLVM's service, or once there has
/// been a checkpoint, a piece of the zone.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_ORC_MEMORYMANAGER_H
#define OUTBOARD_ORC_MEMORYMANAGER_H

#include "Controller/Session.h"
#include "Orc/ArenaPools.h"
#include "Orc/BackgroundWork.h"
#include "Orc/StubPointers.h"

#include "llvm/ExecutionEngine/JITLink/JITLinkMemoryManager.h"
#include "llvm/ExecutionEngine/Orc/Shared/TargetProcessControlTypes.h"

#include <unordered_map>

namespace outboard {

class MemoryManager final : public llvm::jitlink::JITLinkMemoryManager {
public:
  MemoryManager(Session &TheSession, StubPointers &Stubs,
                BackgroundWork &Background);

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

  /// One graph's memory: pooled pages, a piece of the zone, or a reservation.
  struct Allocation {
    llvm::SmallVector<ArenaPools::Pages, 3> Pooled;
    llvm::orc::ExecutorAddrRange InZone;
    llvm::orc::ExecutorAddr Reservation;
    std::vector<llvm::orc::shared::WrapperFunctionCall> DeallocActions;
    /// Once it has been committed.
    Resources::Key Committed = 0;
    llvm::orc::ExecutorAddr StubTable;
  };

  bool placeInPools(llvm::jitlink::BasicLayout &Layout, Allocation &Memory);
  void placeTogether(llvm::jitlink::BasicLayout Layout,
                     OnAllocatedFunction OnAllocated);
  void beginFlight(llvm::jitlink::BasicLayout &Layout, Allocation Memory,
                   OnAllocatedFunction OnAllocated);
  FinalizedAlloc keep(Allocation Memory);
  void abandon(Allocation Memory, OnDeallocatedFunction Then);
  void release(std::vector<Allocation> Released,
               OnDeallocatedFunction OnReleased);

  Resources::Lease leaseFor(const Allocation &Memory);

  ExecutorProcess &Process;
  Resources &Contents;
  ZoneAllocator &Zone;
  StubPointers &Stubs;
  BackgroundWork &Background;
  const bool KeepsCodeAddresses;
  const uint64_t PageSize;
  const llvm::orc::ExecutorAddr StockInstance;

  /// Leases share it, and may end on any thread.
  const std::shared_ptr<ArenaPools> Pools;

  std::mutex Mutex;
  uint64_t NextKey = 1;
  std::unordered_map<uint64_t, Allocation> Finalized;
};

} // namespace outboard

#endif // OUTBOARD_ORC_MEMORYMANAGER_H
