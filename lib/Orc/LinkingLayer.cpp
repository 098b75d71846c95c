//===- LinkingLayer.cpp - An object layer for an executor -----------------===//

#include "Orc/LinkingLayer.h"
#include "Orc/ObjectLink.h"

#include "llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h"

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

namespace {
/// Follows each object from its link to its removal.
class ObjectTracker final : public ObjectLinkingLayer::Plugin {
public:
  ObjectTracker(std::shared_ptr<RuntimeServices> Services,
                std::shared_ptr<Initializers> Pending)
      : Services(std::move(Services)), Pending(std::move(Pending)) {}

  ObjectLink &linkFor(MaterializationResponsibility &MR) {
    std::lock_guard Lock(Mutex);
    return Linking.try_emplace(&MR, *Services).first->second;
  }

  void modifyPassConfig(MaterializationResponsibility &MR, jitlink::LinkGraph &,
                        jitlink::PassConfiguration &Passes) override {
    const SymbolStringPtr &Name = MR.getInitializerSymbol();
    linkFor(MR).addPasses(Passes,
                          MR.getSymbols().contains(Name) ? Name : nullptr);
  }

  Error notifyFailed(MaterializationResponsibility &MR) override {
    std::lock_guard Lock(Mutex);
    Linking.erase(&MR);
    return Error::success();
  }

  Error notifyEmitted(MaterializationResponsibility &MR) override;
  Error notifyRemovingResources(JITDylib &JD, ResourceKey Owner) override;
  void notifyTransferringResources(JITDylib &JD, ResourceKey To,
                                   ResourceKey From) override;

private:
  /// What an object holds on this side, besides its memory.
  struct ObjectResources {
    std::optional<LoadedObjects::Key> Listing;
    std::optional<RuntimeServices::ThreadLocalPlace> ThreadLocals;
  };

  void release(const ObjectResources &Held);

  const std::shared_ptr<RuntimeServices> Services;
  const std::shared_ptr<Initializers> Pending;
  std::mutex Mutex;
  std::map<MaterializationResponsibility *, ObjectLink> Linking;
  DenseMap<ResourceKey, SmallVector<ObjectResources, 1>> Linked;
  size_t LiveObjects = 0, RemovalsSinceSweep = 0;
};

class LinkingLayer final : public ObjectLinkingLayer {
public:
  LinkingLayer(ExecutionSession &ES, jitlink::JITLinkMemoryManager &Memory,
               std::shared_ptr<ObjectTracker> NewTracker)
      : ObjectLinkingLayer(ES, Memory), Tracker(*NewTracker) {
    addPlugin(std::move(NewTracker));
  }

  using ObjectLinkingLayer::emit;
  void emit(std::unique_ptr<MaterializationResponsibility> MR,
            std::unique_ptr<MemoryBuffer> Object) override {
    ExecutionSession &ES = getExecutionSession();
    auto Graph = Tracker.linkFor(*MR).read(*Object, ES.getSymbolStringPool());
    if (Graph)
      return LinkGraphLinkingLayer::emit(std::move(MR), std::move(*Graph),
                                         std::move(Object));
    ES.reportError(joinErrors(Graph.takeError(), Tracker.notifyFailed(*MR)));
    MR->failMaterialization();
  }

private:
  ObjectTracker &Tracker;
};
} // namespace

Error ObjectTracker::notifyEmitted(MaterializationResponsibility &MR) {
  std::unique_lock Lock(Mutex);
  auto Entry = Linking.extract(&MR);
  Lock.unlock();
  // A graph with nothing in it is emitted without its passes.
  if (!Entry)
    return Error::success();
  ObjectLink &Link = Entry.mapped();

  ObjectResources Held;
  LoadedObjects &Objects = Services->Objects;
  if (Link.Loaded.Owner)
    if (Error Err = Objects.add(std::move(Link.Loaded)).moveInto(Held.Listing))
      return Err;
  Held.ThreadLocals = std::exchange(Link.ThreadLocalPlace, std::nullopt);

  if (Error Err = MR.withResourceKeyDo([&](ResourceKey Owner) {
        Pending->addLinked(MR.getTargetJITDylib(), Owner,
                           MR.getInitializerSymbol(), std::move(Link.Tables));
        std::lock_guard Lock(Mutex);
        Linked[Owner].push_back(Held);
        ++LiveObjects;
      })) {
    release(Held);
    return Err;
  }
  return Objects.awaitDebugger();
}

void ObjectTracker::release(const ObjectResources &Held) {
  if (Held.Listing)
    Services->Objects.remove(*Held.Listing);
  if (Held.ThreadLocals)
    Services->free(*Held.ThreadLocals);
}

Error ObjectTracker::notifyRemovingResources(JITDylib &JD, ResourceKey Owner) {
  Pending->remove(JD, Owner);
  std::unique_lock Lock(Mutex);
  SmallVector<ObjectResources, 1> Removed = Linked.lookup(Owner);
  Linked.erase(Owner);
  LiveObjects -= Removed.size();
  // ORC never frees a symbol's name unless asked, and asking costs as much as
  // there are names. So ask each time that as many objects have gone as remain.
  RemovalsSinceSweep += std::max<size_t>(Removed.size(), 1);
  bool ShouldSweep = RemovalsSinceSweep > std::max<size_t>(LiveObjects, 256);
  if (ShouldSweep)
    RemovalsSinceSweep = 0;
  Lock.unlock();

  for (const ObjectResources &Held : Removed)
    release(Held);
  if (ShouldSweep)
    JD.getExecutionSession().getSymbolStringPool()->clearDeadEntries();
  return Error::success();
}

void ObjectTracker::notifyTransferringResources(JITDylib &JD, ResourceKey To,
                                                ResourceKey From) {
  Pending->transfer(JD, To, From);
  std::lock_guard Lock(Mutex);
  SmallVector<ObjectResources, 1> Moved = Linked.lookup(From);
  Linked.erase(From);
  if (!Moved.empty())
    Linked[To].append(Moved);
}

std::unique_ptr<ObjectLayer>
createLinkingLayer(ExecutionSession &ES, jitlink::JITLinkMemoryManager &Memory,
                   std::shared_ptr<RuntimeServices> Services,
                   std::shared_ptr<Initializers> Pending) {
  return std::make_unique<LinkingLayer>(
      ES, Memory,
      std::make_shared<ObjectTracker>(std::move(Services), std::move(Pending)));
}

} // namespace outboard
