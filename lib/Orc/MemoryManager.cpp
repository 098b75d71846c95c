//===- MemoryManager.cpp - Memory for JITLink, in the executor ------------===//

#include "Orc/MemoryManager.h"
#include "Protocol/Services.h"
#include "Support/Error.h"
#include "outboard/Errors.h"

#include "llvm/ExecutionEngine/JITLink/JITLink.h"

using namespace llvm;
using namespace llvm::jitlink;
using namespace llvm::orc;

namespace outboard {

/// A pool grows by this much, and gives back what it has beyond twice this.
static constexpr uint64_t ChunkBytes = 4 << 20;

static uint64_t pagesFor(const BasicLayout::Segment &Segment,
                         uint64_t PageSize) {
  return alignTo(
      std::max<uint64_t>(Segment.ContentSize + Segment.ZeroFillSize, 1),
      PageSize);
}

class MemoryManager::InFlight final : public InFlightAlloc {
public:
  InFlight(MemoryManager &Parent, LinkGraph &Graph, Allocation Memory,
           tpctypes::FinalizeRequest Request)
      : Parent(Parent), Graph(Graph), Memory(std::move(Memory)),
        Request(std::move(Request)) {}

  void abandon(OnAbandonedFunction OnAbandoned) override {
    Parent.release({std::move(Memory)}, std::move(OnAbandoned));
  }
  void finalize(OnFinalizedFunction OnFinalized) override;

private:
  MemoryManager &Parent;
  LinkGraph &Graph;
  Allocation Memory;
  tpctypes::FinalizeRequest Request;
};

void MemoryManager::InFlight::finalize(OnFinalizedFunction OnFinalized) {
  Request.Actions = std::move(Graph.allocActions());
  bool IsPooled = !Memory.Reservation;
  if (IsPooled)
    for (const shared::AllocActionCallPair &Actions : Request.Actions)
      if (Actions.Dealloc)
        Memory.DeallocActions.push_back(Actions.Dealloc);

  auto Done = [&Parent = Parent, Memory = std::move(Memory),
               OnFinalized = std::move(OnFinalized)](Error Err) mutable {
    if (!Err)
      return OnFinalized(Parent.keep(std::move(Memory)));
    // The executor has already undone the actions that it had run.
    Memory.DeallocActions.clear();
    Parent.release({std::move(Memory)},
                   [Err = std::move(Err), OnFinalized = std::move(OnFinalized)](
                       Error Second) mutable {
                     OnFinalized(joinErrors(std::move(Err), std::move(Second)));
                   });
  };
  if (IsPooled)
    return Parent.Process.callAsync<service::CommitMemorySignature>(
        service::CommitMemory, Parent.Background.track(std::move(Done)),
        Request);
  Parent.Process.callAsync<service::InitializeMemorySignature, ExecutorAddr>(
      Parent.Process.nameOf(service::InitializeMemory),
      [Done = Parent.Background.track(std::move(Done))](
          Expected<ExecutorAddr> Key) mutable { Done(Key.takeError()); },
      Parent.StockInstance, Request);
}

MemoryManager::MemoryManager(ExecutorProcess &Process,
                             BackgroundWork &Background)
    : Process(Process), Background(Background),
      PageSize(Process.setup().PageSize),
      StockInstance(Process.setup().Symbols.lookup(
          Process.nameOf(service::MemoryManager))) {
  if (Process.arena().Start < Process.arena().End)
    Unassigned.free(Process.arena());
}

std::optional<ExecutorAddrRange>
MemoryManager::take(MemProt Protection, uint64_t Size, uint64_t Alignment) {
  RangeAllocator &Pool = Pools[Protection];
  if (std::optional<ExecutorAddrRange> Range = Pool.allocate(Size, Alignment))
    return Range;
  std::optional<ExecutorAddrRange> Chunk =
      Unassigned.allocate(std::max(Size, ChunkBytes), Alignment);
  if (!Chunk)
    return std::nullopt;
  Pool.free({Chunk->Start + Size, Chunk->End});
  return ExecutorAddrRange(Chunk->Start, Size);
}

void MemoryManager::giveBack(const PooledRange &Freed) {
  RangeAllocator &Pool = Pools[Freed.Protection];
  if (ExecutorAddrRange Whole = Pool.free(Freed.Range);
      Whole.size() > 2 * ChunkBytes) {
    Pool.withdraw(Whole);
    Unassigned.free(Whole);
  }
}

bool MemoryManager::placeInPools(BasicLayout &Layout, Allocation &Memory) {
  if (Process.arena().empty())
    return false;
  std::lock_guard Lock(Mutex);
  for (auto &[Group, Segment] : Layout.segments()) {
    std::optional<ExecutorAddrRange> Range =
        take(Group.getMemProt(), pagesFor(Segment, PageSize),
             std::max(Segment.Alignment.value(), PageSize));
    if (!Range) {
      for (const PooledRange &Taken : Memory.Pooled)
        giveBack(Taken);
      return false;
    }
    Segment.Addr = Range->Start;
    Memory.Pooled.push_back({*Range, Group.getMemProt()});
  }
  return true;
}

void MemoryManager::placeInReservation(BasicLayout Layout,
                                       OnAllocatedFunction OnAllocated) {
  uint64_t Size = PageSize;
  for (auto &[Group, Segment] : Layout.segments())
    Size += pagesFor(Segment, PageSize) +
            alignDown(Segment.Alignment.value() - 1, PageSize);
  auto Place = [this, Layout = std::move(Layout),
                OnAllocated = std::move(OnAllocated)](
                   Expected<ExecutorAddr> Base) mutable {
    if (!Base)
      return OnAllocated(Base.takeError());
    uint64_t Next = Base->getValue();
    for (auto &[Group, Segment] : Layout.segments()) {
      Segment.Addr = ExecutorAddr(alignTo(Next, Segment.Alignment));
      Next = Segment.Addr.getValue() + pagesFor(Segment, PageSize);
    }
    beginFlight(Layout, {.Reservation = *Base}, std::move(OnAllocated));
  };
  Process.callAsync<service::ReserveMemorySignature, ExecutorAddr>(
      Process.nameOf(service::ReserveMemory),
      Background.track(std::move(Place)), StockInstance, Size);
}

void MemoryManager::allocate(const JITLinkDylib *, LinkGraph &Graph,
                             OnAllocatedFunction OnAllocated) {
  BasicLayout Layout(Graph);
  Allocation Memory;
  if (placeInPools(Layout, Memory))
    beginFlight(Layout, std::move(Memory), std::move(OnAllocated));
  else
    placeInReservation(std::move(Layout), std::move(OnAllocated));
}

void MemoryManager::beginFlight(BasicLayout &Layout, Allocation Memory,
                                OnAllocatedFunction OnAllocated) {
  LinkGraph &Graph = Layout.getGraph();
  tpctypes::FinalizeRequest Request;
  for (auto &[Group, Segment] : Layout.segments()) {
    MutableArrayRef<char> Content = Graph.allocateBuffer(Segment.ContentSize);
    fill(Content, 0);
    Segment.WorkingMem = Content.data();
    Request.Segments.push_back(
        {Group, Segment.Addr, pagesFor(Segment, PageSize), Content});
  }
  // LLVM's service wants at least one segment, even for actions alone.
  if (Memory.Reservation && Request.Segments.empty())
    Request.Segments.push_back(
        {MemProt::Read, Memory.Reservation, PageSize, {}});

  auto Started = std::make_unique<InFlight>(*this, Graph, std::move(Memory),
                                            std::move(Request));
  Error Err = Layout.apply();
  if (!Err)
    return OnAllocated(std::move(Started));
  Started->abandon([Err = std::move(Err), OnAllocated = std::move(OnAllocated)](
                       Error Second) mutable {
    OnAllocated(joinErrors(std::move(Err), std::move(Second)));
  });
}

JITLinkMemoryManager::FinalizedAlloc MemoryManager::keep(Allocation Memory) {
  std::lock_guard Lock(Mutex);
  Finalized.emplace(NextKey, std::move(Memory));
  return FinalizedAlloc(ExecutorAddr(NextKey++));
}

void MemoryManager::deallocate(std::vector<FinalizedAlloc> Allocations,
                               OnDeallocatedFunction OnDeallocated) {
  std::vector<Allocation> Released;
  {
    std::lock_guard Lock(Mutex);
    for (FinalizedAlloc &Each : Allocations)
      if (auto Entry = Finalized.extract(Each.release().getValue()))
        Released.push_back(std::move(Entry.mapped()));
  }
  release(std::move(Released), std::move(OnDeallocated));
}

static Error ignoreEndedSession(Error Err) {
  return handleErrors(std::move(Err), [](const SessionEnded &) {});
}

void MemoryManager::release(std::vector<Allocation> Released,
                            OnDeallocatedFunction OnReleased) {
  std::vector<PooledRange> Pooled;
  std::vector<ExecutorAddrRange> Ranges;
  std::vector<shared::WrapperFunctionCall> Actions;
  std::vector<ExecutorAddr> Reservations;
  for (Allocation &Memory : Released) {
    for (const PooledRange &Each : Memory.Pooled)
      Ranges.push_back(Pooled.emplace_back(Each).Range);
    move(Memory.DeallocActions, std::back_inserter(Actions));
    if (Memory.Reservation)
      Reservations.push_back(Memory.Reservation);
  }

  auto ReleaseReservations =
      [this, Pooled = std::move(Pooled), Reservations = std::move(Reservations),
       OnReleased = std::move(OnReleased)](Error Err) mutable {
        // Only now are the pages zero again, and fit for another graph.
        {
          std::lock_guard Lock(Mutex);
          for (const PooledRange &Each : Pooled)
            giveBack(Each);
        }
        auto Done = [Err = std::move(Err),
                     OnReleased = std::move(OnReleased)](Error Second) mutable {
          OnReleased(ignoreEndedSession(
              joinErrors(std::move(Err), std::move(Second))));
        };
        if (Reservations.empty())
          return Done(Error::success());
        Process.callAsync<service::ReleaseReservationsSignature>(
            Process.nameOf(service::ReleaseReservations), std::move(Done),
            StockInstance, Reservations);
      };
  if (Ranges.empty() && Actions.empty())
    return ReleaseReservations(Error::success());
  Process.callAsync<service::ReleaseMemorySignature>(
      service::ReleaseMemory, std::move(ReleaseReservations), Actions, Ranges);
}

} // namespace outboard
