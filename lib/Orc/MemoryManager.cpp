//===- MemoryManager.cpp - Memory for JITLink, in the executor ------------===//

#include "Orc/MemoryManager.h"
#include "Orc/Internals.h"
#include "Protocol/Services.h"
#include "Support/Error.h"
#include "Support/Units.h"

#include "llvm/ExecutionEngine/JITLink/JITLink.h"

using namespace llvm;
using namespace llvm::jitlink;
using namespace llvm::orc;

namespace outboard {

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
    Parent.abandon(std::move(Memory), std::move(OnAbandoned));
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
  bool IsReservation = bool(Memory.Reservation);
  if (!IsReservation)
    for (const shared::AllocActionCallPair &Actions : Request.Actions)
      if (Actions.Dealloc)
        Memory.DeallocActions.push_back(Actions.Dealloc);

  if (holdsStubs(Graph))
    for (const tpctypes::SegFinalizeRequest &Segment : Request.Segments)
      if (Segment.RAG.Prot == (MemProt::Read | MemProt::Write))
        Parent.Stubs.addTable({Memory.StubTable = Segment.Addr, Segment.Size});
  Resources::Addition New{Memory.Committed = Parent.Contents.newKey(),
                          "the code of '" + Graph.getName() + "'"};

  auto Done = [&Parent = Parent, Memory = std::move(Memory),
               OnFinalized = std::move(OnFinalized)](Error Err) mutable {
    if (!Err)
      return OnFinalized(Parent.keep(std::move(Memory)));
    // The executor has already undone the actions that it had run.
    Memory.DeallocActions.clear();
    Memory.Committed = 0;
    Parent.abandon(std::move(Memory),
                   [Err = std::move(Err), OnFinalized = std::move(OnFinalized)](
                       Error Second) mutable {
                     OnFinalized(joinErrors(std::move(Err), std::move(Second)));
                   });
  };
  if (!IsReservation)
    return Parent.Contents.addAsync<service::CommitMemorySignature>(
        std::move(New), service::CommitMemory,
        Parent.Background.track(std::move(Done)), Request);
  Parent.Contents.addAsync<service::InitializeMemorySignature, ExecutorAddr>(
      std::move(New), Parent.Process.nameOf(service::InitializeMemory),
      [Done = Parent.Background.track(std::move(Done))](
          Expected<ExecutorAddr> Key) mutable { Done(Key.takeError()); },
      Parent.StockInstance, Request);
}

MemoryManager::MemoryManager(Session &TheSession, StubPointers &Stubs,
                             BackgroundWork &Background)
    : Process(TheSession.launched()), Contents(TheSession.resources()),
      Zone(TheSession.zone()), Stubs(Stubs), Background(Background),
      KeepsCodeAddresses(TheSession.objects().wantsPerfMap()),
      PageSize(Process.setup().PageSize),
      StockInstance(Process.setup().Symbols.lookup(
          Process.nameOf(service::MemoryManager))),
      Pools(std::make_shared<ArenaPools>(Process.arena())) {}

bool MemoryManager::placeInPools(BasicLayout &Layout, Allocation &Memory) {
  if (Process.arena().empty())
    return false;
  for (auto &[Group, Segment] : Layout.segments()) {
    std::optional<ArenaPools::Pages> Taken =
        Pools->take(Group.getMemProt(), pagesFor(Segment, PageSize),
                    std::max(Segment.Alignment.value(), PageSize));
    if (!Taken) {
      Pools->giveBack(Memory.Pooled);
      return false;
    }
    Segment.Addr = Taken->Range.Start;
    Memory.Pooled.push_back(*Taken);
  }
  return true;
}

void MemoryManager::placeTogether(BasicLayout Layout,
                                  OnAllocatedFunction OnAllocated) {
  uint64_t Size = PageSize;
  for (auto &[Group, Segment] : Layout.segments())
    Size += pagesFor(Segment, PageSize) +
            alignDown(Segment.Alignment.value() - 1, PageSize);

  bool IsInZone = Zone.isOpen();
  auto Place = [=, this, Layout = std::move(Layout),
                OnAllocated = std::move(OnAllocated)](
                   Expected<ExecutorAddr> Base) mutable {
    if (!Base)
      return OnAllocated(Base.takeError());
    uint64_t Next = Base->getValue();
    for (auto &[Group, Segment] : Layout.segments()) {
      Segment.Addr = ExecutorAddr(alignTo(Next, Segment.Alignment));
      Next = Segment.Addr.getValue() + pagesFor(Segment, PageSize);
    }
    beginFlight(Layout,
                IsInZone ? Allocation{.InZone = {*Base, Size}}
                         : Allocation{.Reservation = *Base},
                std::move(OnAllocated));
  };
  if (!IsInZone)
    return Contents.addAsync<service::ReserveMemorySignature, ExecutorAddr>(
        {}, Process.nameOf(service::ReserveMemory),
        Background.track(std::move(Place)), StockInstance, Size);
  if (std::optional<ExecutorAddrRange> Piece = Zone.allocate(Size, PageSize))
    return Place(Piece->Start);
  Place(makeError("the executor has no room for " + formatSize(Size) +
                  " more of code and data"));
}

void MemoryManager::allocate(const JITLinkDylib *, LinkGraph &Graph,
                             OnAllocatedFunction OnAllocated) {
  BasicLayout Layout(Graph);
  Allocation Memory;
  if (placeInPools(Layout, Memory))
    beginFlight(Layout, std::move(Memory), std::move(OnAllocated));
  else
    placeTogether(std::move(Layout), std::move(OnAllocated));
}

void MemoryManager::beginFlight(BasicLayout &Layout, Allocation Memory,
                                OnAllocatedFunction OnAllocated) {
  LinkGraph &Graph = Layout.getGraph();
  tpctypes::FinalizeRequest Request;
  for (auto &[Group, Segment] : Layout.segments()) {
    MutableArrayRef<char> Content = Graph.allocateBuffer(Segment.ContentSize);
    fill(Content, 0);
    Segment.WorkingMem = Content.data();
    uint64_t Size = pagesFor(Segment, PageSize);
    // A reservation starts as writable zeros, and LLVM's service would touch
    // every page to make it so.
    if (Memory.Reservation &&
        Group.getMemProt() == (MemProt::Read | MemProt::Write))
      Size = alignTo(std::max<uint64_t>(Content.size(), 1), PageSize);
    Request.Segments.push_back({Group, Segment.Addr, Size, Content});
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

/// The failed link goes on in \p Then, so the JIT must wait for that.
void MemoryManager::abandon(Allocation Memory, OnDeallocatedFunction Then) {
  release({std::move(Memory)}, Background.track(std::move(Then)));
}

Resources::Lease MemoryManager::leaseFor(const Allocation &Memory) {
  SmallVector<ArenaPools::Pages, 3> Pooled = Memory.Pooled;
  // A perf map has no times, so an address can only ever have one name.
  if (KeepsCodeAddresses)
    erase_if(Pooled, [](const ArenaPools::Pages &Each) {
      return (Each.Protection & MemProt::Exec) != MemProt::None;
    });
  return Resources::lease(
      [Pools = Pools, Pooled = std::move(Pooled), &Zone = Zone,
       InZone = KeepsCodeAddresses ? ExecutorAddrRange() : Memory.InZone] {
        Pools->giveBack(Pooled);
        if (!InZone.empty())
          Zone.free(InZone);
      });
}

void MemoryManager::release(std::vector<Allocation> Released,
                            OnDeallocatedFunction OnReleased) {
  std::vector<Resources::Removal> Dealt, Reserved;
  std::vector<ExecutorAddrRange> Ranges;
  std::vector<shared::WrapperFunctionCall> Actions;
  std::vector<ExecutorAddr> Reservations;
  for (Allocation &Memory : Released) {
    if (Memory.StubTable)
      Stubs.removeTable(Memory.StubTable);
    if (Memory.Reservation) {
      Reserved.push_back({Memory.Committed});
      Reservations.push_back(Memory.Reservation);
      continue;
    }
    Dealt.push_back({Memory.Committed, leaseFor(Memory)});
    for (const ArenaPools::Pages &Each : Memory.Pooled)
      Ranges.push_back(Each.Range);
    if (!Memory.InZone.empty())
      Ranges.push_back(Memory.InZone);
    move(Memory.DeallocActions, std::back_inserter(Actions));
  }

  auto ReleaseReservations = [this, Reserved = std::move(Reserved),
                              Reservations = std::move(Reservations),
                              OnReleased =
                                  std::move(OnReleased)](Error Err) mutable {
    if (Reservations.empty())
      return OnReleased(std::move(Err));
    Contents.removeAsync<service::ReleaseReservationsSignature>(
        std::move(Reserved), Process.nameOf(service::ReleaseReservations),
        [Err = std::move(Err),
         OnReleased = std::move(OnReleased)](Error Second) mutable {
          OnReleased(joinErrors(std::move(Err), std::move(Second)));
        },
        StockInstance, Reservations);
  };
  if (Dealt.empty())
    return ReleaseReservations(Error::success());
  Contents.removeAsync<service::ReleaseMemorySignature>(
      std::move(Dealt), service::ReleaseMemory, std::move(ReleaseReservations),
      Actions, Ranges);
}

} // namespace outboard
