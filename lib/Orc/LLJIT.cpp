//===- LLJIT.cpp - An LLJIT whose code runs in an executor ----------------===//

#include "outboard/LLJIT.h"
#include "Orc/ExecutorAccess.h"
#include "Orc/Internals.h"
#include "Orc/LLVMVersion.h"
#include "Orc/LazyCalls.h"
#include "Orc/LinkingLayer.h"
#include "Protocol/Services.h"
#include "Support/Error.h"

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

namespace {
/// Hears of each object as it is added, before anything asks for it.
class ExecutorPlatform final : public Platform {
public:
  ExecutorPlatform(JITDylib &Own, std::shared_ptr<Initializers> Pending)
      : OnEnd(Own), Pending(std::move(Pending)) {}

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
  EarlyDisconnect OnEnd;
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
  if (!Builder.JTMB &&
      !ExecutorAccess::session(Remote)->launched().monitor().isLocal())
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
  Session &TheSession = *ExecutorAccess::session(*Remote);
  if (TheSession.parent())
    return makeError("a branch can't have a JIT of its own; link into the "
                     "session that was branched from");
  std::shared_ptr<RuntimeServices> Services;
  if (Error Err = RuntimeServices::create(TheSession).moveInto(Services))
    return Err;
  if (Error Err = chooseTarget(Builder, *Remote))
    return Err;

  auto Pending = std::make_shared<Initializers>(TheSession.current());
  *ExecutorAccess::initializers(*Remote) = Pending;
  Builder.ES = std::make_unique<ExecutionSession>(std::move(Remote));
  setLinkingLayer(Builder,
                  [Services, Pending](ExecutionSession &ES,
                                      jitlink::JITLinkMemoryManager &Memory) {
                    return createLinkingLayer(ES, Memory, Services, Pending);
                  });
  Builder.SetUpPlatform = [Pending](LLJIT &JIT) -> Expected<JITDylibSP> {
    ExecutionSession &ES = JIT.getExecutionSession();
    JITDylib &Dylib = ES.createBareJITDylib("<Platform>");
    ES.setPlatform(std::make_unique<ExecutorPlatform>(Dylib, Pending));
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
