//===- LLVMVersion.cpp - What differs between LLVM 22 and 23 --------------===//

#include "Orc/LLVMVersion.h"
#include "Controller/RemoteLibraries.h"
#include "Orc/JITState.h"
#include "Orc/Managers.h"
#include "Orc/MemoryAccess.h"

#include "llvm/ExecutionEngine/Orc/EPCDynamicLibrarySearchGenerator.h"

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

StringRef nameOf(const SubtargetFeatureKV &Feature) {
#if LLVM_VERSION_MAJOR >= 23
  return Feature.key();
#else
  return Feature.Key;
#endif
}

static service::SymbolQuery queryFor(const SymbolLookupSet &Symbols) {
  service::SymbolQuery Names;
  for (const auto &[Name, Flags] : Symbols)
    Names.emplace_back((*Name).str(),
                       Flags == orc::SymbolLookupFlags::RequiredSymbol);
  return Names;
}

namespace {
class RemoteDylibManager final : public DylibManager {
public:
  RemoteDylibManager(Session &TheSession, BackgroundWork &Background,
                     JITSlot JIT)
      : TheSession(TheSession), Background(Background), JIT(std::move(JIT)) {}

  Expected<tpctypes::DylibHandle> loadDylib(const char *Path) override {
    if (std::shared_ptr<JITState> State = JIT->lock(); State && Path && *Path)
      return State->loadLibrary(Path);
    return openLibrary(TheSession, Path ? Path : "");
  }

#if LLVM_VERSION_MAJOR >= 23
  void lookupSymbolsAsync(tpctypes::DylibHandle Handle,
                          const SymbolLookupSet &Symbols,
                          SymbolLookupCompleteFn Then) override {
    lookupInLibrary(TheSession, Handle, queryFor(Symbols),
                    Background.track(std::move(Then)));
  }
#else
  void lookupSymbolsAsync(ArrayRef<LookupRequest> Requests,
                          SymbolLookupCompleteFn Then) override {
    // The requests refer to the caller's memory, so they are copied out now.
    Lookups Remaining;
    for (const LookupRequest &Request : reverse(Requests))
      Remaining.emplace_back(Request.Handle, queryFor(Request.Symbols));
    lookUpNext(std::move(Remaining), {}, std::move(Then));
  }

private:
  using Lookups = std::vector<std::pair<ExecutorAddr, service::SymbolQuery>>;

  void lookUpNext(Lookups Remaining,
                  std::vector<tpctypes::LookupResult> Results,
                  SymbolLookupCompleteFn Then) {
    if (Remaining.empty())
      return Then(std::move(Results));
    auto [Handle, Names] = std::move(Remaining.back());
    Remaining.pop_back();
    auto Continue = [this, Remaining = std::move(Remaining),
                     Results = std::move(Results), Then = std::move(Then)](
                        Expected<service::SymbolAddresses> Found) mutable {
      if (!Found)
        return Then(Found.takeError());
      tpctypes::LookupResult &Symbols = Results.emplace_back(Found->size());
      for (auto [Address, Symbol] : zip_equal(*Found, Symbols))
        if (Address)
          Symbol.emplace(*Address, JITSymbolFlags::Exported);
      lookUpNext(std::move(Remaining), std::move(Results), std::move(Then));
    };
    lookupInLibrary(TheSession, Handle, Names,
                    Background.track(std::move(Continue)));
  }
#endif

  Session &TheSession;
  BackgroundWork &Background;
  const JITSlot JIT;
};
} // namespace

std::unique_ptr<DylibManager>
makeDylibManager(Session &TheSession, BackgroundWork &Background, JITSlot JIT) {
  return std::make_unique<RemoteDylibManager>(TheSession, Background,
                                              std::move(JIT));
}

#if LLVM_VERSION_MAJOR >= 23

namespace {
/// There is one arena, so every manager must share one allocator.
class SharedMemoryManager final : public jitlink::JITLinkMemoryManager {
public:
  explicit SharedMemoryManager(JITLinkMemoryManager &Shared) : Shared(Shared) {}

  void allocate(const jitlink::JITLinkDylib *Dylib, jitlink::LinkGraph &Graph,
                OnAllocatedFunction Then) override {
    Shared.allocate(Dylib, Graph, std::move(Then));
  }
  void deallocate(std::vector<FinalizedAlloc> Allocations,
                  OnDeallocatedFunction Then) override {
    Shared.deallocate(std::move(Allocations), std::move(Then));
  }

private:
  JITLinkMemoryManager &Shared;
};
} // namespace

void RemoteExecutor::installManagers() {}

Expected<std::unique_ptr<jitlink::JITLinkMemoryManager>>
RemoteExecutor::createDefaultMemoryManager() {
  return std::make_unique<SharedMemoryManager>(Impl->Memory);
}

Expected<std::unique_ptr<DylibManager>>
RemoteExecutor::createDefaultDylibMgr() {
  return makeDylibManager(*Impl->TheSession, Impl->Background, Impl->JIT);
}

Expected<std::unique_ptr<MemoryAccess>>
RemoteExecutor::createDefaultMemoryAccess() {
  return makeMemoryAccess(*Impl->TheSession, Impl->Stubs);
}

jitlink::JITLinkMemoryManager &RemoteExecutor::getMemMgr() const {
  return Impl->Memory;
}
DylibManager &RemoteExecutor::getDylibMgr() const { return *Impl->Dylibs; }
MemoryAccess &RemoteExecutor::getMemoryAccess() const { return *Impl->Access; }

Expected<std::unique_ptr<EPCIndirectionUtils>>
makeIndirectionUtils(RemoteExecutor &Remote) {
  return EPCIndirectionUtils::Create(Remote, Remote.getMemMgr(),
                                     Remote.getMemoryAccess());
}

std::string assemblyOf(const Module &M) {
  std::string Text;
  for (const Module::GlobalAsmFragment &Each : M.getModuleInlineAsm())
    Text += Each.Asm;
  return Text;
}

Expected<std::unique_ptr<DefinitionGenerator>>
searchProcess(ExecutionSession &ES, RemoteExecutor &Remote) {
  return EPCDynamicLibrarySearchGenerator::GetForTargetProcess(
      ES, Remote.getDylibMgr());
}

void setLinkingLayer(LLJITBuilderState &Builder, LinkingLayerFactory Make) {
  Builder.CreateObjectLinkingLayer = std::move(Make);
}

JITDylib *shieldLazyDylib(ExecutionSession &ES, uint64_t Number) {
  return &ES.createBareJITDylib("<Shield " + std::to_string(Number) + ">");
}

#else

void RemoteExecutor::installManagers() {
  MemMgr = &Impl->Memory;
  MemAccess = Impl->Access.get();
  DylibMgr = Impl->Dylibs.get();
}

Expected<std::unique_ptr<EPCIndirectionUtils>>
makeIndirectionUtils(RemoteExecutor &Remote) {
  return EPCIndirectionUtils::Create(Remote);
}

std::string assemblyOf(const Module &M) { return M.getModuleInlineAsm(); }

Expected<std::unique_ptr<DefinitionGenerator>>
searchProcess(ExecutionSession &ES, RemoteExecutor &) {
  return EPCDynamicLibrarySearchGenerator::GetForTargetProcess(ES);
}

void setLinkingLayer(LLJITBuilderState &Builder, LinkingLayerFactory Make) {
  Builder.CreateObjectLinkingLayer =
      [Make = std::move(Make)](ExecutionSession &ES) {
        return Make(ES, ES.getExecutorProcessControl().getMemMgr());
      };
}

JITDylib *shieldLazyDylib(ExecutionSession &, uint64_t) { return nullptr; }

#endif

} // namespace outboard
