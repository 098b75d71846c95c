//===- LLJIT.cpp - An LLJIT whose code runs in an executor ----------------===//

#include "outboard/LLJIT.h"
#include "Orc/LazyCalls.h"
#include "Orc/LinkingLayer.h"
#include "Protocol/Services.h"
#include "Support/Error.h"

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

static constexpr StringRef PlatformDylibName = "<Platform>";

namespace {
/// Hears of each object as it is added, before anything asks for it.
class ExecutorPlatform final : public Platform, ResourceManager {
public:
  ExecutorPlatform(ExecutionSession &ES, std::shared_ptr<Initializers> Pending)
      : ES(ES), Pending(std::move(Pending)) {
    // The last to register is the first to hear of a removal.
    ES.registerResourceManager(*this);
  }

  Error setupJITDylib(JITDylib &) override { return Error::success(); }
  Error teardownJITDylib(JITDylib &JD) override {
    Pending->forget(JD);
    return Error::success();
  }
  Error notifyAdding(ResourceTracker &Tracker,
                     const MaterializationUnit &Unit) override {
    if (const SymbolStringPtr &Name = Unit.getInitializerSymbol())
      Pending->await(Tracker.getJITDylib(), Tracker.getKeyUnsafe(), Name);
    return Error::success();
  }
  Error notifyRemoving(ResourceTracker &) override { return Error::success(); }

private:
  /// ORC ends a session by freeing all the code and only then disconnecting,
  /// which would crash any thread that is still in it. So hang up first. The
  /// sign is that the JITDylibs have already been struck off.
  Error handleRemoveResources(JITDylib &, ResourceKey) override {
    if (!ES.getJITDylibByName(PlatformDylibName))
      consumeError(ES.getExecutorProcessControl().disconnect());
    return Error::success();
  }
  void handleTransferResources(JITDylib &, ResourceKey, ResourceKey) override {}

  ExecutionSession &ES;
  const std::shared_ptr<Initializers> Pending;
};

class InitializerSupport final : public LLJIT::PlatformSupport {
public:
  explicit InitializerSupport(std::shared_ptr<Initializers> Pending)
      : Pending(std::move(Pending)) {}

  Error initialize(JITDylib &JD) override { return Pending->initialize(JD); }
  Error deinitialize(JITDylib &JD) override {
    return Pending->deinitialize(JD);
  }

private:
  const std::shared_ptr<Initializers> Pending;
};
} // namespace

static Error defineCPUFeatureSymbols(JITDylib &Dylib, RemoteExecutor &Remote) {
  SymbolMap Found;
  for (const char *Name : service::CPUFeatureSymbols)
    if (ExecutorAddr Address = Remote.getBootstrapSymbolsMap().lookup(Name))
      Found[Remote.intern(Name)] = {Address, JITSymbolFlags::Exported};
  return Dylib.define(absoluteSymbols(std::move(Found)));
}

static Error chooseTarget(LLJITBuilderState &Builder, RemoteExecutor &Remote) {
  // Another machine's processor may lack this one's features.
  if (!Builder.JTMB && !Session::of(Remote).lifecycle().isLocal())
    Builder.JTMB.emplace(Remote.getTargetTriple());
  if (!Builder.JTMB)
    if (Error Err =
            JITTargetMachineBuilder::detectHost().moveInto(Builder.JTMB))
      return Err;
  Builder.JTMB->setRelocationModel(Reloc::PIC_);
  if (!Builder.JTMB->getCodeModel())
    Builder.JTMB->setCodeModel(CodeModel::Small);
  // A compiler's objects and the executor's libraries use the native kind.
  Builder.JTMB->getOptions().EmulatedTLS = false;
  return Error::success();
}

static Error configureState(LLJITBuilderState &Builder,
                            std::unique_ptr<RemoteExecutor> Remote) {
  if (!Remote)
    return makeError("configure() was given no executor");
  if (Builder.ES || Builder.EPC)
    return makeError("the builder already has an ExecutionSession or an "
                     "ExecutorProcessControl");
  if (Builder.NumCompileThreads)
    return makeError(
        "the builder's NumCompileThreads doesn't apply to a remote "
        "executor; set SessionOptions::MakeDispatcher instead");
  Session &TheSession = Session::of(*Remote);
  std::shared_ptr<RuntimeServices> Services;
  if (Error Err = RuntimeServices::create(TheSession).moveInto(Services))
    return Err;
  if (Error Err = chooseTarget(Builder, *Remote))
    return Err;

  auto Pending = std::make_shared<Initializers>(TheSession);
  Builder.ES = std::make_unique<ExecutionSession>(std::move(Remote));
  Builder.CreateObjectLinkingLayer = [Services, Pending](ExecutionSession &ES) {
    return createLinkingLayer(ES, Services, Pending);
  };
  Builder.SetUpPlatform = [Pending](LLJIT &JIT) -> Expected<JITDylibSP> {
    ExecutionSession &ES = JIT.getExecutionSession();
    JITDylib &Dylib = ES.createBareJITDylib(PlatformDylibName.str());
    ES.setPlatform(std::make_unique<ExecutorPlatform>(ES, Pending));
    JIT.setPlatformSupport(std::make_unique<InitializerSupport>(Pending));
    if (Error Err = defineCPUFeatureSymbols(Dylib, executorOf(JIT)))
      return Err;
    return &Dylib;
  };
  return Error::success();
}

Error configure(LLJITBuilder &Builder, std::unique_ptr<RemoteExecutor> Remote) {
  return configureState(Builder, std::move(Remote));
}

Error configure(LLLazyJITBuilder &Builder,
                std::unique_ptr<RemoteExecutor> Remote) {
  RemoteExecutor *Executor = Remote.get();
  if (Error Err = configureState(Builder, std::move(Remote)))
    return Err;
  return setUpLazyCalls(Builder, *Executor);
}

} // namespace outboard
