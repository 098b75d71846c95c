//===- Internals.cpp - What is assumed of ORC's inner workings ------------===//

#include "Orc/Internals.h"
#include "Link/Passes/Graph.h"
#include "Orc/ExecutorAccess.h"

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

bool holdsLazyCode(const JITDylib &Lazy, const JITDylib *Origin) {
  StringRef Name = Lazy.getName();
  return Name.consume_back(".impl") && (!Origin || Name == Origin->getName());
}

EarlyDisconnect::EarlyDisconnect(JITDylib &Sentinel)
    : ES(Sentinel.getExecutionSession()), SentinelName(Sentinel.getName()) {
  ES.registerResourceManager(*this);
}

Error EarlyDisconnect::handleRemoveResources(JITDylib &, ResourceKey) {
  if (!ES.getJITDylibByName(SentinelName))
    ExecutorAccess::stopJIT(
        static_cast<RemoteExecutor &>(ES.getExecutorProcessControl()));
  return Error::success();
}

namespace {
class HookedStubsManager final : public IndirectStubsManager {
public:
  HookedStubsManager(std::unique_ptr<IndirectStubsManager> Inner,
                     std::function<void()> Action)
      : Inner(std::move(Inner)), Action(std::move(Action)) {}
  ~HookedStubsManager() override { Action(); }

  Error createStub(StringRef Name, ExecutorAddr Address,
                   JITSymbolFlags Flags) override {
    return Inner->createStub(Name, Address, Flags);
  }
  Error createStubs(const StubInitsMap &Stubs) override {
    return Inner->createStubs(Stubs);
  }
  ExecutorSymbolDef findStub(StringRef Name, bool ExportedOnly) override {
    return Inner->findStub(Name, ExportedOnly);
  }
  ExecutorSymbolDef findPointer(StringRef Name) override {
    return Inner->findPointer(Name);
  }
  Error updatePointer(StringRef Name, ExecutorAddr Address) override {
    return Inner->updatePointer(Name, Address);
  }

private:
  const std::unique_ptr<IndirectStubsManager> Inner;
  const std::function<void()> Action;
};
} // namespace

StubsManagerFactory withDestructionHook(StubsManagerFactory Make,
                                        std::function<void()> Action) {
  std::shared_ptr<void> OnLastCopy(nullptr, [Action](void *) { Action(); });
  return [=] {
    std::ignore = OnLastCopy;
    return std::make_unique<HookedStubsManager>(Make(), Action);
  };
}

static constexpr StringRef HiddenEHFrame = ".eh_frame.whole";

static void renameSection(jitlink::LinkGraph &G, StringRef From, StringRef To) {
  if (jitlink::Section *Old = G.findSectionByName(From))
    G.mergeSections(getSection(G, To, Old->getMemProt()), *Old);
}

bool holdsStubs(jitlink::LinkGraph &G) {
  if (!G.getName().empty())
    return G.findSectionByName("__orc_stub_ptrs");
  return any_of(G.sections(), [](const jitlink::Section &Each) {
    return (Each.getMemProt() & MemProt::Exec) != MemProt::None;
  });
}

void hideEHFrame(jitlink::LinkGraph &G) {
  if (jitlink::Section *EHFrame = G.findSectionByName(section::EHFrame))
    for (jitlink::Block *B : EHFrame->blocks())
      G.addAnonymousSymbol(*B, 0, 0, false, /*IsLive=*/true);
  renameSection(G, section::EHFrame, HiddenEHFrame);
}

void revealEHFrame(jitlink::LinkGraph &G) {
  renameSection(G, HiddenEHFrame, section::EHFrame);
}

void addPassFirst(jitlink::LinkGraphPassList &Passes,
                  jitlink::LinkGraphPassFunction Pass) {
  Passes.insert(Passes.begin(), std::move(Pass));
}

void forbidImplicitStubs(jitlink::LinkGraph &G) {
  for (jitlink::Symbol *External : G.external_symbols())
    External->setCallable(false);
}

} // namespace outboard
