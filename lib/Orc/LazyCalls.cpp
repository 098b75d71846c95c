//===- LazyCalls.cpp - Compiling a function when it is first called -------===//
///
/// \file
/// LLVM can write the stubs, the trampolines and the resolver into any
/// executor. What it lacks is a way back: the resolver calls a C function to
/// ask where a trampoline leads. Here that is an exposed function.
///
//===----------------------------------------------------------------------===//

#include "Orc/LazyCalls.h"
#include "Controller/Session.h"
#include "Orc/ExecutorAccess.h"
#include "Orc/Internals.h"
#include "Orc/LLVMVersion.h"
#include "Orc/LazyLayer.h"
#include "Support/Demangle.h"
#include "outboard/LLJIT.h"

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

namespace {
/// The stubs and the trampolines. A builder whose create() has failed keeps
/// them for longer than the executor.
class LazyStubs {
public:
  LazyStubs(RemoteExecutor &Remote, std::unique_ptr<EPCIndirectionUtils> Utils)
      : Remote(&Remote), Utils(std::move(Utils)) {}

  EPCIndirectionUtils &utils() { return *Utils; }

  /// ORC asks for one just after it makes each JITDylib for lazy code.
  std::unique_ptr<IndirectStubsManager> makeManager(ExecutionSession &ES) {
    shieldLazyDylib(ES, ManagerCount++);
    return Utils->createIndirectStubsManager();
  }

  /// The JIT is going. Waits for the functions that are being compiled.
  void stop() {
    if (!Remote)
      return;
    ExecutorAccess::stopJIT(*std::exchange(Remote, nullptr));
    consumeError(Utils->cleanup());
  }

private:
  RemoteExecutor *Remote;
  uint64_t ManagerCount = 0;
  const std::unique_ptr<EPCIndirectionUtils> Utils;
};

class RemoteCallThroughManager final : public LazyCallThroughManager,
                                       public Trampolines {
public:
  RemoteCallThroughManager(JITState &State, ExecutorAddr OnFailure,
                           std::shared_ptr<LazyStubs> NewStubs)
      : LazyCallThroughManager(State.ES, OnFailure,
                               &NewStubs->utils().getTrampolinePool()),
        State(State), OnFailure(OnFailure), Stubs(std::move(NewStubs)) {}
  ~RemoteCallThroughManager() override { Stubs->stop(); }

  Error writeResolver() {
    Expected<ExecutorAddr> Reentry =
        expose(Remote, [this, &Work = ExecutorAccess::background(Remote)](
                           ExecutorAddr, ExecutorAddr Trampoline) {
          // Once the work has been stopped, this manager may be gone.
          BackgroundWork::Scope Compiling(Work, /*IsNew=*/true);
          return Compiling ? land(Trampoline) : ExecutorAddr();
        });
    if (!Reentry)
      return Reentry.takeError();
    // LLVM's resolver keeps only the low half of a 256-bit argument.
    ExecutorAddr Keeper = State.Services->Reenter;
    return Stubs->utils()
        .writeResolverBlock(Keeper ? Keeper : *Reentry, *Reentry)
        .takeError();
  }

  Expected<ExecutorAddr> make(const LinkedObjects::Ref &Module,
                              SymbolStringPtr Name,
                              NotifyResolvedFunction OnCompiled) override {
    Expected<ExecutorAddr> New = getCallThroughTrampoline(
        *Module->Bodies, std::move(Name), std::move(OnCompiled));
    if (std::lock_guard Lock(Mutex); New)
      Modules[*New] = Module;
    return New;
  }

  std::shared_ptr<void> lease(std::vector<ExecutorAddr> Taken) override {
    auto GiveBack = [Stubs = Stubs, Taken = std::move(Taken)] {
      for (ExecutorAddr Each : Taken)
        Stubs->utils().getTrampolinePool().releaseTrampoline(Each);
    };
    Resources &Contents = State.Services->Contents;
    return Resources::lease([&Contents, Key = Contents.note(), GiveBack] {
      Contents.forget({Key, Resources::lease(GiveBack)});
    });
  }

  ExecutorAddr follow(ExecutorAddr Trampoline) override {
    std::optional<Expected<ExecutorAddr>> Body = awaitBody(Trampoline);
    if (!Body)
      return {};
    return *Body ? **Body : reportCallThroughError(Body->takeError());
  }

private:
  /// Gives nothing if the JIT is being destroyed. ORC's own way would give the
  /// error to the reporter, and not to the caller.
  std::optional<Expected<ExecutorAddr>> awaitBody(ExecutorAddr Trampoline) {
    Expected<ReexportsEntry> Wanted = findReexport(Trampoline);
    if (!Wanted)
      return Wanted.takeError();
    struct Landing {
      ~Landing() {
        if (Body)
          consumeError(Body->takeError());
      }
      std::optional<Expected<ExecutorAddr>> Body;
    };
    auto Shared = std::make_shared<Landing>();
    State.ES.lookup(
        LookupKind::Static,
        {{&*Wanted->SourceJD, JITDylibLookupFlags::MatchAllSymbols}},
        SymbolLookupSet(Wanted->SymbolName), SymbolState::Ready,
        [this, Trampoline, Shared](Expected<SymbolMap> Found) {
          ExecutorAddr Body =
              Found ? Found->begin()->second.getAddress() : ExecutorAddr();
          Error Err =
              Found ? notifyResolved(Trampoline, Body) : Found.takeError();
          BackgroundWork::update([&] {
            Err ? Shared->Body.emplace(std::move(Err))
                : Shared->Body.emplace(Body);
          });
        },
        NoDependenciesToRegister);
    std::optional<Expected<ExecutorAddr>> Body;
    ExecutorAccess::background(Remote).await([&] {
      if (Shared->Body)
        Body.swap(Shared->Body);
      return Body.has_value();
    });
    return Body;
  }

  ExecutorAddr land(ExecutorAddr Trampoline) {
    const CallOrigin &From = *ExecutorAccess::callOrigin();
    std::unique_lock Lock(Mutex);
    bool IsListed = Modules.contains(Trampoline);
    LinkedObjects::Ref Module = Modules.lookup(Trampoline).lock();
    Lock.unlock();
    std::shared_ptr<void> Meanwhile = Module ? State.Live.pin(Module) : nullptr;
    if (IsListed && (!Module || State.Live.isFreed(*Module))) {
      From.Process.monitor().fail(
          OutcomeKind::LinkError,
          "a lazy function was first called after it had been removed");
      return {};
    }

    std::optional<Expected<ExecutorAddr>> Body = awaitBody(Trampoline);
    if (!Body)
      return {};
    if (!*Body && OnFailure)
      *Body = reportCallThroughError(Body->takeError());
    if (*Body && Module && Module->IsCompiledAtOnce)
      Module->CompileAll();
    Error Err = *Body ? State.prepareCaller() : Body->takeError();
    if (!Err)
      return **Body;
    std::string Why = ": " + toString(std::move(Err));
    if (State.isEnding())
      return State.TheSession.hangUp(), ExecutorAddr();
    // The caller is in the middle of JIT'd code, and has nowhere to go.
    Expected<ReexportsEntry> Wanted = findReexport(Trampoline);
    std::string Name = Wanted ? "'" + displayName(*Wanted->SymbolName) + "'"
                              : std::string("a function");
    consumeError(Wanted.takeError());
    From.Process.monitor().fail(
        OutcomeKind::LinkError,
        Name + " was called, and could not be compiled and linked" + Why);
    return {};
  }

  JITState &State;
  RemoteExecutor &Remote = State.Remote;
  const ExecutorAddr OnFailure;
  const std::shared_ptr<LazyStubs> Stubs;
  std::mutex Mutex;
  /// By trampoline. Those of ORC's own layer aren't listed.
  DenseMap<ExecutorAddr, std::weak_ptr<LinkedObject>> Modules;
};
} // namespace

Error setUpLazyCalls(LLLazyJITBuilderState &Builder, RemoteExecutor &Remote) {
  Expected<std::unique_ptr<EPCIndirectionUtils>> Utils =
      makeIndirectionUtils(Remote);
  if (!Utils)
    return Utils.takeError();
  auto Stubs = std::make_shared<LazyStubs>(Remote, std::move(*Utils));
  std::shared_ptr<JITState> State = ExecutorAccess::jit(Remote)->lock();
  auto Manager = std::make_unique<RemoteCallThroughManager>(
      *State, Builder.LazyCompileFailureAddr, Stubs);
  if (Error Err = Manager->writeResolver())
    return Err;

  auto Stop = [Stubs] { Stubs->stop(); };
  ExecutorAccess::beforeDestruction(Remote, Stop);
  Builder.ISMBuilder = withDestructionHook(
      [Stubs, &ES = *Builder.ES] { return Stubs->makeManager(ES); }, Stop);
  // If the user sets another callback later, ORC's own layer stays.
  Builder.NotifyCreated = [State, &Calls = *Manager,
                           Next =
                               std::move(Builder.NotifyCreated)](LLJIT &JIT) {
    if (State->Layer)
      installLazyLayer(static_cast<LLLazyJIT &>(JIT), *State, Calls, Calls);
    return Next ? Next(JIT) : Error::success();
  };
  Builder.LCTMgr = std::move(Manager);
  return Error::success();
}

} // namespace outboard
