//===- LinkingLayer.cpp - An object layer for an executor -----------------===//

#include "Orc/LinkingLayer.h"
#include "Orc/ObjectLink.h"
#include "Orc/Units.h"

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

/// Gives a continuation that holds the tracker until \p Then has gone.
template <typename Fn> static auto holding(HeldTracker Tracker, Fn Then) {
  return [Tracker = std::move(Tracker), Then = std::move(Then)](
             auto Result) mutable { Fn(std::move(Then))(std::move(Result)); };
}

namespace {
/// Gives the memory to the object, and none to ORC, which would free it with
/// the tracker.
class KeptAllocation final
    : public jitlink::JITLinkMemoryManager::InFlightAlloc {
public:
  KeptAllocation(std::unique_ptr<InFlightAlloc> Inner, LinkedObjects &Live,
                 LinkedObjects::Ref Own, HeldTracker Tracker)
      : Inner(std::move(Inner)), Live(Live), Own(std::move(Own)),
        Tracker(std::move(Tracker)) {}

  void abandon(OnAbandonedFunction Then) override {
    Inner->abandon(holding(std::move(Tracker), std::move(Then)));
  }
  void finalize(OnFinalizedFunction Then) override {
    auto Keep = [&Live = Live, Own = Own, Then = std::move(Then)](
                    Expected<LinkedObjects::Allocation> Memory) mutable {
      if (Memory)
        Live.keep(*Own, *Memory);
      Then(std::move(Memory));
    };
    Inner->finalize(holding(std::move(Tracker), std::move(Keep)));
  }

private:
  const std::unique_ptr<InFlightAlloc> Inner;
  LinkedObjects &Live;
  const LinkedObjects::Ref Own;
  HeldTracker Tracker;
};
} // namespace

/// Follows each link. It is the layer's first plugin and its memory manager.
class LinkingLayer::Tracker final : public ObjectLinkingLayer::Plugin,
                                    public jitlink::JITLinkMemoryManager {
public:
  explicit Tracker(JITState &State) : State(State) {}

  /// \p Own is null unless the link adds to an object that exists.
  Expected<ObjectLink &> begin(MaterializationResponsibility &MR,
                               StringRef Name,
                               LinkedObjects::Ref Own = nullptr);

  void modifyPassConfig(MaterializationResponsibility &MR,
                        jitlink::LinkGraph &G,
                        jitlink::PassConfiguration &Passes) override;
  Error notifyEmitted(MaterializationResponsibility &MR) override {
    // A graph with nothing in it is emitted without its passes.
    auto Entry = end(MR);
    return Entry ? Entry.mapped().Link.emitted() : Error::success();
  }
  Error notifyFailed(MaterializationResponsibility &MR) override {
    auto Entry = end(MR);
    return Entry ? Entry.mapped().Link.failed() : State.Errors.tag({MR});
  }
  Error notifyRemovingResources(JITDylib &, ResourceKey) override {
    return Error::success();
  }
  void notifyTransferringResources(JITDylib &, ResourceKey,
                                   ResourceKey) override {}

  void allocate(const jitlink::JITLinkDylib *Dylib, jitlink::LinkGraph &G,
                OnAllocatedFunction Then) override;
  void deallocate(std::vector<FinalizedAlloc> Allocations,
                  OnDeallocatedFunction Then) override {
    State.Memory->deallocate(std::move(Allocations), std::move(Then));
  }

private:
  struct Entry {
    Entry(JITState &State, MaterializationResponsibility &MR,
          LinkedObjects::Ref Own)
        : Link(State, MR, std::move(Own)) {}
    ObjectLink Link;
    jitlink::LinkGraph *Graph = nullptr;
  };
  using Table = std::map<MaterializationResponsibility *, Entry>;

  Table::node_type end(MaterializationResponsibility &MR) {
    std::lock_guard Lock(Mutex);
    Table::node_type Ended = Linking.extract(&MR);
    if (Ended)
      ByGraph.erase(Ended.mapped().Graph);
    return Ended;
  }

  JITState &State;
  std::mutex Mutex;
  Table Linking;
  DenseMap<jitlink::LinkGraph *, ObjectLink *> ByGraph;
};

/// A lazy module's code finds names as its home does now, and its own as well.
static void followHome(LinkedObject &Module) {
  Module.Home->getExecutionSession().runSessionLocked([&] {
    constexpr auto All = JITDylibLookupFlags::MatchAllSymbols;
    JITDylibSearchOrder Order;
    if (isOpen(*Module.Home))
      Order = linkOrderOf(*Module.Home);
    bool HasHomeFirst = !Order.empty() && Order[0].first == Module.Home;
    Order.insert(Order.begin() + HasHomeFirst, {Module.Bodies.get(), All});
    Module.Bodies->setLinkOrder(std::move(Order), false);
  });
}

Expected<ObjectLink &>
LinkingLayer::Tracker::begin(MaterializationResponsibility &MR, StringRef Name,
                             LinkedObjects::Ref Own) {
  if (LinkedObjects::Ref Module =
          State.Live.findByBodies(MR.getTargetJITDylib())) {
    if (Error Err =
            MR.withResourceKeyDo([&](ResourceKey) { followHome(*Module); }))
      return Err;
    Own = Module;
  }
  if (!Own) {
    Own = std::make_shared<LinkedObject>();
    Own->Home = &MR.getTargetJITDylib();
    Own->Name = Name;
    if (Error Err = State.Live.add(Own, MR))
      return Err;
  }
  Table New;
  ObjectLink &Link = New.try_emplace(&MR, State, MR, Own).first->second.Link;
  std::lock_guard Lock(Mutex);
  Linking.merge(New);
  return Link;
}

void LinkingLayer::Tracker::modifyPassConfig(
    MaterializationResponsibility &MR, jitlink::LinkGraph &G,
    jitlink::PassConfiguration &Passes) {
  std::unique_lock Lock(Mutex);
  if (!Linking.contains(&MR)) {
    Lock.unlock();
    // Its tracker has gone, so the link is bound to fail.
    if (errorToBool(begin(MR, G.getName()).takeError()))
      return;
    Lock.lock();
  }
  Entry &Own = Linking.at(&MR);
  ByGraph[Own.Graph = &G] = &Own.Link;
  Own.Link.addPasses(Passes);
}

void LinkingLayer::Tracker::allocate(const jitlink::JITLinkDylib *Dylib,
                                     jitlink::LinkGraph &G,
                                     OnAllocatedFunction Then) {
  std::unique_lock Lock(Mutex);
  ObjectLink *Link = ByGraph.lookup(&G);
  Lock.unlock();
  if (!Link)
    return State.Memory->allocate(Dylib, G, std::move(Then));
  auto Wrap = [&Live = State.Live, Link,
               Then = std::move(Then)](AllocResult Started) mutable {
    if (!Started)
      return Then(Started.takeError());
    Then(std::make_unique<KeptAllocation>(std::move(*Started), Live,
                                          Link->object().shared_from_this(),
                                          Link->holdTracker()));
  };
  State.Memory->allocate(Dylib, G,
                         holding(Link->holdTracker(), std::move(Wrap)));
}

std::unique_ptr<LinkingLayer>
LinkingLayer::create(std::shared_ptr<JITState> State,
                     jitlink::JITLinkMemoryManager &Memory) {
  State->Memory = &Memory;
  // Before the layer, so that its plugins hear of a removal first.
  State->ES.registerResourceManager(State->Live);
  auto Links = std::make_shared<Tracker>(*State);
  return std::unique_ptr<LinkingLayer>(
      new LinkingLayer(std::move(State), std::move(Links)));
}

LinkingLayer::LinkingLayer(std::shared_ptr<JITState> Shared,
                           std::shared_ptr<Tracker> NewLinks)
    : ObjectLinkingLayer(Shared->ES, *NewLinks), State(std::move(Shared)),
      Links(*NewLinks) {
  addPlugin(std::move(NewLinks));
  // What a symbol was said to be when it was added is all that can be known.
  setOverrideObjectFlagsWithResponsibilityFlags(true);
  State->Layer = this;
}

LinkingLayer::~LinkingLayer() {
  State->close();
  State->ES.deregisterResourceManager(State->Live);
}

Error LinkingLayer::add(ResourceTrackerSP Owner,
                        std::unique_ptr<MemoryBuffer> Object,
                        MaterializationUnit::Interface Symbols) {
  return addObject(*State, *this, std::move(Owner), std::move(Object),
                   std::move(Symbols));
}

void LinkingLayer::emit(Responsibility MR,
                        std::unique_ptr<MemoryBuffer> Object) {
  Expected<ObjectLink &> Link = Links.begin(*MR, Object->getBufferIdentifier());
  auto Graph = Link ? Link->read(*Object, State->Names) : Link.takeError();
  if (!Graph) {
    State->ES.reportError(
        joinErrors(Graph.takeError(), Links.notifyFailed(*MR)));
    return MR->failMaterialization();
  }
  Link->allowRetry(*this);
  LinkGraphLinkingLayer::emit(std::move(MR), std::move(*Graph),
                              std::move(Object));
}

void LinkingLayer::emitStubs(Responsibility MR,
                             std::unique_ptr<jitlink::LinkGraph> G,
                             LinkedObjects::Ref Module,
                             std::function<void()> OnAllocated) {
  cantFail(Links.begin(*MR, {}, std::move(Module))).OnAllocated =
      std::move(OnAllocated);
  emit(std::move(MR), std::move(G));
}

} // namespace outboard
