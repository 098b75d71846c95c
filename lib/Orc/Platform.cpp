//===- Platform.cpp - ORC's platform, for an executor ---------------------===//

#include "outboard/Platform.h"
#include "Orc/CompilerRuntime.h"
#include "Orc/LLVMVersion.h"
#include "Orc/LinkingLayer.h"
#include "Orc/Platform.h"
#include "Orc/Reoptimize.h"
#include "Protocol/Services.h"
#include "Support/Error.h"

#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

namespace {
/// Hears of each unit as it is added, before anything asks for it.
class ExecutorPlatform final : public Platform {
public:
  ExecutorPlatform(JITDylib &Own, std::shared_ptr<JITState> State,
                   JITDylibSearchOrder DefaultLinks)
      : OnEnd(Own), State(std::move(State)),
        DefaultLinks(std::move(DefaultLinks)) {}

  Error setupJITDylib(JITDylib &JD) override {
    JD.addToLinkOrder(DefaultLinks);
    State->Exported.searchIn(JD);
    return Error::success();
  }
  Error teardownJITDylib(JITDylib &JD) override {
    State->Pending->forget(JD);
    State->Exported.forget(JD);
    return Error::success();
  }
  Error notifyAdding(ResourceTracker &Tracker,
                     const MaterializationUnit &Unit) override;
  Error notifyRemoving(ResourceTracker &) override { return Error::success(); }

private:
  EarlyDisconnect OnEnd;
  const std::shared_ptr<JITState> State;
  const JITDylibSearchOrder DefaultLinks;
};
} // namespace

Error ExecutorPlatform::notifyAdding(ResourceTracker &Tracker,
                                     const MaterializationUnit &Unit) {
  JITDylib &JD = Tracker.getJITDylib();
  if (State->Failures.isTakingBack() || State->Live.findByBodies(JD))
    return Error::success();
  State->Failures.takeBack();
  State->Exported.noteAdding(JD, Unit.getSymbols());
  if (const SymbolStringPtr &Name = Unit.getInitializerSymbol()) {
    bool IsUnasked = (*Name).starts_with(MemberInitializerPrefix);
    State->Pending->await(JD, Tracker.getKeyUnsafe(), Name, IsUnasked);
    if (IsUnasked)
      State->noteOverdueWork();
  }
  return Error::success();
}

Expected<std::shared_ptr<RuntimeServices>>
findRuntimeServices(RemoteExecutor &Remote) {
  Session &TheSession = *ExecutorAccess::session(Remote);
  if (TheSession.parent())
    return makeError("a branch can't have a JIT of its own; link into the "
                     "session that was branched from");
  return RuntimeServices::create(TheSession);
}

Expected<JITDylib &> installPlatform(std::shared_ptr<JITState> State,
                                     JITDylib *Process, bool LinksDylibs) {
  ExecutionSession &ES = State->ES;
  JITDylib &Own = ES.createBareJITDylib("<Platform>");
  if (State->Layer)
    State->Sentinel = &Own;
  SymbolMap Features;
  for (const char *Name : service::CPUFeatureSymbols)
    if (ExecutorAddr Address = ES.getBootstrapSymbolsMap().lookup(Name))
      Features[ES.intern(Name)] = {Address, JITSymbolFlags::Exported};
  if (Error Err = Own.define(absoluteSymbols(std::move(Features))))
    return Err;
  cantFail(Own.define(makeReoptimizeUnit(*State)));
  if (Process && State->Layer) {
    Process->addToLinkOrder(Own);
    Process->addGenerator(
        makeCompilerRuntime(*State->Layer, *State->Services->Arch));
    State->Exported.exclude(*Process);
  }
  ES.setPlatform(std::make_unique<ExecutorPlatform>(
      Own, std::move(State),
      LinksDylibs ? makeJITDylibSearchOrder({&Own, Process})
                  : JITDylibSearchOrder()));
  return Own;
}

Expected<std::unique_ptr<ObjectLinkingLayer>> configure(ExecutionSession &ES) {
  Expected<RemoteExecutor &> Remote =
      detail::asRemoteExecutor(ES.getExecutorProcessControl());
  if (errorToBool(Remote.takeError()))
    return makeError(
        "configure() needs a session that was made from a RemoteExecutor");
  if (ES.getPlatform() || !ExecutorAccess::jit(*Remote)->expired())
    return makeError("the session already has a platform");
  std::shared_ptr<RuntimeServices> Services;
  if (Error Err = findRuntimeServices(*Remote).moveInto(Services))
    return Err;
  auto Libraries = searchProcess(ES, *Remote);
  if (!Libraries)
    return Libraries.takeError();
  std::shared_ptr<JITState> State;
  if (Error Err = JITState::create(ES, *Remote, Services).moveInto(State))
    return Err;

  auto Layer = LinkingLayer::create(State, Remote->getMemMgr());
  JITDylib &Process = ES.createBareJITDylib("<Process Symbols>");
  Process.addGenerator(std::move(*Libraries));
  if (Error Err =
          installPlatform(State, &Process, /*LinksDylibs=*/true).takeError())
    return Err;
  return Layer;
}

Error initialize(JITDylib &JD) {
  auto State = JITState::of(JD.getExecutionSession());
  return State ? (*State)->initialize(JD) : State.takeError();
}

Error deinitialize(JITDylib &JD) {
  auto State = JITState::of(JD.getExecutionSession());
  return State ? (*State)->Pending->deinitialize(JD) : State.takeError();
}

} // namespace outboard
