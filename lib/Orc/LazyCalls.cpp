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
#include "outboard/LLJIT.h"

#include "llvm/ExecutionEngine/Orc/EPCIndirectionUtils.h"

#include <future>

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

namespace {
class RemoteCallThroughManager final : public LazyCallThroughManager {
public:
  RemoteCallThroughManager(ExecutionSession &ES, ExecutorAddr OnFailure,
                           RemoteExecutor &Remote,
                           std::unique_ptr<EPCIndirectionUtils> NewStubs)
      : LazyCallThroughManager(ES, OnFailure, &NewStubs->getTrampolinePool()),
        Remote(Remote), Stubs(std::move(NewStubs)) {}

  /// The JIT is going. Once the session has ended, no call can come here.
  ~RemoteCallThroughManager() override {
    consumeError(Remote.disconnect());
    consumeError(Stubs->cleanup());
  }

  Error writeResolver() {
    Expected<ExecutorAddr> Reentry =
        expose(Remote, [this](ExecutorAddr, ExecutorAddr Trampoline) {
          return land(Trampoline);
        });
    if (!Reentry)
      return Reentry.takeError();
    return Stubs->writeResolverBlock(*Reentry, {}).takeError();
  }

  EPCIndirectionUtils &stubs() { return *Stubs; }

private:
  ExecutorAddr land(ExecutorAddr Trampoline) {
    std::promise<ExecutorAddr> Landing;
    resolveTrampolineLandingAddress(
        Trampoline, [&](ExecutorAddr Body) { Landing.set_value(Body); });
    ExecutorAddr Body = Landing.get_future().get();
    if (Body)
      return Body;
    // The caller is in the middle of JIT'd code, and has nowhere to go.
    Expected<ReexportsEntry> Wanted = findReexport(Trampoline);
    std::string Name = Wanted ? "'" + (*Wanted->SymbolName).str() + "'"
                              : std::string("a function");
    consumeError(Wanted.takeError());
    Session::of(Remote).lifecycle().fail(
        OutcomeKind::LinkError,
        Name + " was called, and could not be compiled and linked");
    return {};
  }

  RemoteExecutor &Remote;
  std::unique_ptr<EPCIndirectionUtils> Stubs;
};
} // namespace

Error setUpLazyCalls(LLLazyJITBuilderState &Builder, RemoteExecutor &Remote) {
  Expected<std::unique_ptr<EPCIndirectionUtils>> Stubs =
      EPCIndirectionUtils::Create(Remote);
  if (!Stubs)
    return Stubs.takeError();
  auto Manager = std::make_unique<RemoteCallThroughManager>(
      *Builder.ES, Builder.LazyCompileFailureAddr, Remote, std::move(*Stubs));
  if (Error Err = Manager->writeResolver())
    return Err;
  Builder.ISMBuilder = [&Stubs = Manager->stubs()] {
    return Stubs.createIndirectStubsManager();
  };
  Builder.LCTMgr = std::move(Manager);
  return Error::success();
}

} // namespace outboard
