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

HeldTracker::HeldTracker(MaterializationResponsibility &MR)
    : Tracker(MR.getExecutionSession().runSessionLocked(
          [&] { return ResourceTrackerSP(MR.getResourceTracker()); })) {}

HeldTracker::~HeldTracker() {
  if (Tracker)
    Tracker->getJITDylib().getExecutionSession().runSessionLocked(
        [&] { Tracker = nullptr; });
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
    return G.findSectionByName(StubPointerSection);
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

bool isOpen(JITDylib &JD) {
  return !errorToBool(JD.getDFSLinkOrder().takeError());
}

//===----------------------------------------------------------------------===//
// Private members
//===----------------------------------------------------------------------===//

/// An explicit instantiation may name a private member.
template <typename Tag, auto Member> struct Reveal {
  friend constexpr auto memberFor(Tag) { return Member; }
};
#define OUTBOARD_REVEAL(Class, Member)                                         \
  struct Member##Tag {                                                         \
    friend constexpr auto memberFor(Member##Tag);                              \
  };                                                                           \
  template struct Reveal<Member##Tag, &Class::Member>

OUTBOARD_REVEAL(AsynchronousSymbolQuery, NotifyComplete);
OUTBOARD_REVEAL(ExecutionSession, ReportError);
OUTBOARD_REVEAL(JITDylib, MaterializingInfos);
OUTBOARD_REVEAL(JITDylib, Symbols);
OUTBOARD_REVEAL(JITDylib, UnmaterializedInfos);
OUTBOARD_REVEAL(JITDylib, TrackerSymbols);
OUTBOARD_REVEAL(MaterializationTask, MR);
OUTBOARD_REVEAL(LLJIT, InitHelperTransformLayer);
OUTBOARD_REVEAL(LLLazyJIT, CODLayer);
OUTBOARD_REVEAL(LLLazyJIT, IPLayer);

void runTask(std::unique_ptr<Task> Work) {
  HeldTracker Held;
  if (auto *Link = dyn_cast<MaterializationTask>(Work.get()))
    Held = HeldTracker(*(Link->*memberFor(MRTag())));
  std::exchange(Work, nullptr)->run();
}

std::optional<SymbolEntry> peek(JITDylib &JD, const SymbolStringPtr &Name) {
  return JD.getExecutionSession().runSessionLocked(
      [&]() -> std::optional<SymbolEntry> {
        const auto &Table = JD.*memberFor(SymbolsTag());
        auto Found = Table.find(Name);
        if (Found == Table.end())
          return std::nullopt;
        return {{Found->second.getSymbol(), Found->second.getState()}};
      });
}

SymbolNameVector namesIn(JITDylib &JD) {
  SymbolNameVector Names;
  append_range(Names, make_first_range(JD.*memberFor(SymbolsTag())));
  return Names;
}

std::string unitNameOf(JITDylib &JD, const SymbolStringPtr &Name) {
  auto Info = (JD.*memberFor(UnmaterializedInfosTag())).lookup(Name);
  return Info ? Info->MU->getName().str() : "";
}

void mapFailures(JITDylib &JD, const SymbolFlagsMap &Symbols,
                 const std::function<Error(Error)> &Map) {
  JD.getExecutionSession().runSessionLocked([&] {
    auto &Infos = JD.*memberFor(MaterializingInfosTag());
    SmallPtrSet<AsynchronousSymbolQuery *, 4> Waiting;
    for (const SymbolStringPtr &Name : make_first_range(Symbols))
      if (auto Found = Infos.find(Name); Found != Infos.end())
        for (const auto &Query : Found->second.pendingQueries())
          Waiting.insert(Query.get());
    for (AsynchronousSymbolQuery *Query : Waiting) {
      SymbolsResolvedCallback &Then = Query->*memberFor(NotifyCompleteTag());
      Then = [Map, Inner = std::move(Then)](Expected<SymbolMap> Found) mutable {
        Found ? Inner(std::move(Found)) : Inner(Map(Found.takeError()));
      };
    }
  });
}

ExecutionSession::ErrorReporter takeErrorReporter(ExecutionSession &ES) {
  return std::move(ES.*memberFor(ReportErrorTag()));
}

/// Null for the default tracker, which has whatever no other does.
static SymbolNameVector *symbolsOf(ResourceTracker &Owner) {
  auto &Lists = Owner.getJITDylib().*memberFor(TrackerSymbolsTag());
  auto Found = Lists.find(&Owner);
  return Found == Lists.end() ? nullptr : &Found->second;
}

void undefine(ResourceTracker &Owner, const SymbolFlagsMap &Symbols) {
  JITDylib &JD = Owner.getJITDylib();
  JD.getExecutionSession().runSessionLocked([&] {
    for (const SymbolStringPtr &Name : make_first_range(Symbols))
      (JD.*memberFor(SymbolsTag())).erase(Name);
    if (SymbolNameVector *List = symbolsOf(Owner))
      erase_if(*List, [&](const auto &Name) { return Symbols.contains(Name); });
  });
}

void track(ResourceTracker &Owner, const SymbolStringPtr &Name) {
  Owner.getJITDylib().getExecutionSession().runSessionLocked([&] {
    if (SymbolNameVector *List = symbolsOf(Owner);
        List && !is_contained(*List, Name))
      List->push_back(Name);
  });
}

std::unique_ptr<IRTransformLayer> &outerIRLayer(LLJIT &JIT) {
  return JIT.*memberFor(InitHelperTransformLayerTag());
}

std::unique_ptr<CompileOnDemandLayer> &lazyLayer(LLLazyJIT &JIT) {
  return JIT.*memberFor(CODLayerTag());
}

IRLayer &partitionLayer(LLLazyJIT &JIT) {
  return *(JIT.*memberFor(IPLayerTag()));
}

} // namespace outboard
