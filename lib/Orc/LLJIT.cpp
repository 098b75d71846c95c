//===- LLJIT.cpp - An LLJIT whose code runs in an executor ----------------===//

#include "outboard/LLJIT.h"
#include "Orc/ExecutorAccess.h"
#include "Orc/Internals.h"
#include "Orc/LLVMVersion.h"
#include "Orc/LazyCalls.h"
#include "Orc/LinkingLayer.h"
#include "Orc/Platform.h"
#include "Orc/Units.h"
#include "Protocol/Services.h"
#include "Support/Error.h"

#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"

#include <dlfcn.h>

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

namespace {
class InitializerSupport final : public LLJIT::PlatformSupport {
public:
  explicit InitializerSupport(std::shared_ptr<JITState> State)
      : State(std::move(State)) {}

  Error initialize(JITDylib &JD) override { return State->initialize(JD); }
  Error deinitialize(JITDylib &JD) override {
    return State->Pending->deinitialize(JD);
  }

private:
  const std::shared_ptr<JITState> State;
};

class OuterObjectLayer final : public ObjectTransformLayer {
public:
  explicit OuterObjectLayer(const ObjectTransformLayer &Replaced)
      : ObjectTransformLayer(Replaced) {}

  Error add(ResourceTrackerSP Owner, std::unique_ptr<MemoryBuffer> Object,
            MaterializationUnit::Interface Symbols) override {
    return addObject(*cantFail(JITState::of(getExecutionSession())), *this,
                     std::move(Owner), std::move(Object), std::move(Symbols));
  }
};

class OuterIRLayer final : public IRTransformLayer {
public:
  OuterIRLayer(JITState &State, IRLayer &Base, const IRLayer &Replaced)
      : IRTransformLayer(State.ES, Base), State(State) {
    setCloneToNewContextOnEmit(Replaced.getCloneToNewContextOnEmit());
  }

  Error add(ResourceTrackerSP Owner, ThreadSafeModule Code) override {
    return addModule(State, *this, std::move(Owner), std::move(Code));
  }

private:
  JITState &State;
};
} // namespace

static Expected<JITDylibSP> setUpPlatform(LLJIT &JIT,
                                          std::shared_ptr<JITState> State) {
  // The user may have set another linking layer since.
  if (State->Layer) {
    replaceObjectTransformLayer<OuterObjectLayer>(JIT);
    outerIRLayer(JIT) = std::make_unique<OuterIRLayer>(
        *State, JIT.getIRTransformLayer(), *outerIRLayer(JIT));
  }
  JIT.setPlatformSupport(std::make_unique<InitializerSupport>(State));
  Expected<JITDylib &> Own =
      installPlatform(std::move(State), JIT.getProcessSymbolsJITDylib().get(),
                      /*LinksDylibs=*/false);
  if (!Own)
    return Own.takeError();
  return &*Own;
}

/// A host that began with local executors registers only its own backend. If it
/// uses LLVM's shared library, the other is there for the asking.
static Error registerBackend(const Target &Arch) {
  static std::mutex Mutex;
  std::lock_guard Lock(Mutex);
  auto IsRegistered = [&] {
    std::string Unused;
    return TargetRegistry::lookupTarget(Triple(Arch.Triple), Unused) != nullptr;
  };
  if (&Arch == &Target::host() || IsRegistered())
    return Error::success();
  Arch.registerBackend(
      [](const char *Name) { return ::dlsym(RTLD_DEFAULT, Name); });
  if (IsRegistered())
    return Error::success();
  return makeError("the executor is " + Arch.Name +
                   ", and this program lacks LLVM's " + Arch.Backend +
                   " backend; link it, and register it before configure()");
}

/// The executor's LLVM may be newer, and this one would complain on stderr of
/// each name that it doesn't know.
static void setProcessor(JITTargetMachineBuilder &Machine,
                         const service::CPUDescription &CPU) {
  std::string Unregistered;
  const Triple &Platform = Machine.getTargetTriple();
  const llvm::Target *Backend =
      TargetRegistry::lookupTarget(Platform, Unregistered);
  std::unique_ptr<MCSubtargetInfo> Known(
      Backend ? Backend->createMCSubtargetInfo(Platform, "", "") : nullptr);
  if (!Known || Known->isCPUStringValid(CPU.first))
    Machine.setCPU(CPU.first);
  for (StringRef Feature : CPU.second)
    if (!Known || any_of(Known->getAllProcessorFeatures(), [&](auto &Each) {
          return Feature.substr(1) == nameOf(Each);
        }))
      Machine.getFeatures().AddFeature(Feature);
}

static Expected<JITTargetMachineBuilder> detectTarget(RemoteExecutor &Remote) {
  Session &TheSession = *ExecutorAccess::session(Remote);
  JITTargetMachineBuilder Machine(Remote.getTargetTriple());
  // An older executor doesn't say, and another machine's processor may lack
  // this one's features.
  if (!TheSession.launched().offers(service::DescribeCPU))
    return TheSession.monitor().isLocal()
               ? JITTargetMachineBuilder::detectHost()
               : Machine;
  auto CPU = TheSession.resources()
                 .add<service::DescribeCPUSignature, service::CPUDescription>(
                     {}, service::DescribeCPU);
  if (!CPU)
    return CPU.takeError();
  setProcessor(Machine, *CPU);
  return Machine;
}

static Error chooseTarget(LLJITBuilderState &Builder, RemoteExecutor &Remote) {
  if (!Builder.JTMB)
    if (Error Err = detectTarget(Remote).moveInto(Builder.JTMB))
      return Err;
  if (const Triple &Set = Builder.JTMB->getTargetTriple();
      Set.getArch() != Remote.getTargetTriple().getArch())
    return makeError("the builder compiles for " + Set.str() +
                     ", but the executor is " + Remote.getTargetTriple().str());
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
  std::shared_ptr<RuntimeServices> Services;
  if (Error Err = findRuntimeServices(*Remote).moveInto(Services))
    return Err;
  if (Error Err = registerBackend(*Services->Arch))
    return Err;
  if (Error Err = chooseTarget(Builder, *Remote))
    return Err;

  RemoteExecutor &Executor = *Remote;
  auto ES = std::make_unique<ExecutionSession>(std::move(Remote));
  std::shared_ptr<JITState> State;
  if (Error Err = JITState::create(*ES, Executor, Services).moveInto(State))
    return joinErrors(std::move(Err), ES->endSession());
  State->Errors.adoptDefaultReporter();
  Builder.ES = std::move(ES);
  setLinkingLayer(Builder, [State](ExecutionSession &,
                                   jitlink::JITLinkMemoryManager &Memory) {
    return LinkingLayer::create(State, Memory);
  });
  Builder.SetUpPlatform = [State](LLJIT &JIT) {
    return setUpPlatform(JIT, State);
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
  if (Error Err = setUpLazyCalls(Builder, *Executor)) {
    // A builder never ends its session, and nobody else now will.
    std::unique_ptr<ExecutionSession> ES = std::move(Builder.ES);
    consumeError(ES->endSession());
    Builder.CreateObjectLinkingLayer = nullptr;
    Builder.SetUpPlatform = nullptr;
    return Err;
  }
  return Error::success();
}

Expected<ExecutorAddr> detail::lookup(LLJIT &JIT, StringRef Name) {
  auto State = JITState::of(JIT.getExecutionSession());
  if (State)
    return (*State)->Failures.lookUpWithCause([&] { return JIT.lookup(Name); });
  // A JIT may have an executor, and a platform of its own.
  consumeError(State.takeError());
  if (Error Err = detail::executorOf(JIT).takeError())
    return Err;
  return JIT.lookup(Name);
}

Expected<DynamicFunction> lookup(LLJIT &JIT, StringRef Name,
                                 CSignature Signature) {
  Expected<ExecutorAddr> Address = detail::lookup(JIT, Name);
  if (!Address)
    return Address.takeError();
  return DynamicFunction(executorOf(JIT), *Address, std::move(Signature));
}

Error detail::define(LLJIT &JIT, StringRef Name,
                     Expected<ExecutorAddr> Function) {
  if (!Function)
    return Function.takeError();
  JITSymbolFlags Flags = JITSymbolFlags::Exported | JITSymbolFlags::Callable;
  return JIT.getMainJITDylib().define(
      absoluteSymbols({{JIT.mangleAndIntern(Name), {*Function, Flags}}}));
}

Error expose(LLJIT &JIT, StringRef Name, CSignature Signature,
             DynamicCallee Callee, RunOn Thread) {
  Expected<RemoteExecutor &> Remote = detail::executorOf(JIT);
  if (!Remote)
    return Remote.takeError();
  return detail::define(
      JIT, Name,
      expose(*Remote, std::move(Signature), std::move(Callee), Thread));
}

} // namespace outboard
