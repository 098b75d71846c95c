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

class RemoteCallThroughManager final : public LazyCallThroughManager {
public:
  RemoteCallThroughManager(ExecutionSession &ES, ExecutorAddr OnFailure,
                           RemoteExecutor &Remote,
                           std::shared_ptr<LazyStubs> NewStubs)
      : LazyCallThroughManager(ES, OnFailure,
                               &NewStubs->utils().getTrampolinePool()),
        Remote(Remote), Stubs(std::move(NewStubs)) {}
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
    return Stubs->utils().writeResolverBlock(*Reentry, {}).takeError();
  }

private:
  ExecutorAddr land(ExecutorAddr Trampoline) {
    auto Landing = std::make_shared<std::optional<ExecutorAddr>>();
    resolveTrampolineLandingAddress(Trampoline, [Landing](ExecutorAddr Body) {
      BackgroundWork::update([&] { *Landing = Body; });
    });
    std::optional<ExecutorAddr> Body;
    ExecutorAccess::background(Remote).await(
        [&] { return (Body = *Landing).has_value(); });
    // With no answer, the JIT is being destroyed.
    if (!Body)
      return {};
    // In a branch, the code has yet to be.
    const CallOrigin &From = *ExecutorAccess::callOrigin();
    Error Err =
        *Body ? From.TheSession.catchUp(Deadline::never()) : Error::success();
    std::string Why = Err ? ": " + toString(std::move(Err)) : "";
    if (*Body && Why.empty())
      return *Body;
    // The caller is in the middle of JIT'd code, and has nowhere to go.
    Expected<ReexportsEntry> Wanted = findReexport(Trampoline);
    std::string Name = Wanted ? "'" + abbreviate(*Wanted->SymbolName) + "'"
                              : std::string("a function");
    consumeError(Wanted.takeError());
    From.Process.monitor().fail(
        OutcomeKind::LinkError,
        Name + " was called, and could not be compiled and linked" + Why);
    return {};
  }

  RemoteExecutor &Remote;
  const std::shared_ptr<LazyStubs> Stubs;
};
} // namespace

Error setUpLazyCalls(LLLazyJITBuilderState &Builder, RemoteExecutor &Remote) {
  Expected<std::unique_ptr<EPCIndirectionUtils>> Utils =
      makeIndirectionUtils(Remote);
  if (!Utils)
    return Utils.takeError();
  auto Stubs = std::make_shared<LazyStubs>(Remote, std::move(*Utils));
  auto Manager = std::make_unique<RemoteCallThroughManager>(
      *Builder.ES, Builder.LazyCompileFailureAddr, Remote, Stubs);
  if (Error Err = Manager->writeResolver())
    return Err;

  auto Stop = [Stubs] { Stubs->stop(); };
  ExecutorAccess::beforeDestruction(Remote, Stop);
  Builder.ISMBuilder = withDestructionHook(
      [Stubs, &ES = *Builder.ES] { return Stubs->makeManager(ES); }, Stop);
  Builder.LCTMgr = std::move(Manager);
  return Error::success();
}

} // namespace outboard
