//===- JITState.cpp - All that is known of one JIT ------------------------===//

#include "Orc/JITState.h"
#include "Support/Error.h"
#include "outboard/Errors.h"

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

JITState::JITState(ExecutionSession &ES, RemoteExecutor &Remote,
                   std::shared_ptr<RuntimeServices> Services)
    : Names(ES.getSymbolStringPool()), ES(ES), Remote(Remote),
      TheSession(*ExecutorAccess::session(Remote)),
      Services(std::move(Services)),
      Pending(std::make_shared<Initializers>(TheSession.current())) {}

Expected<std::shared_ptr<JITState>>
JITState::create(ExecutionSession &ES, RemoteExecutor &Remote,
                 std::shared_ptr<RuntimeServices> Services) {
  std::shared_ptr<JITState> New(new JITState(ES, Remote, std::move(Services)));
  if (Error Err = New->Exported.enable())
    return Err;
  *ExecutorAccess::jit(Remote) = New;
  // A RemoteFunction may outlive the JIT.
  New->TheSession.onOverdueWork([Weak = std::weak_ptr(New),
                                 Handle = Remote.handle()] {
    if (std::shared_ptr<JITState> Self = Weak.lock(); Self && !Handle.outcome())
      Self->doOverdueWork();
  });
  return New;
}

Expected<std::shared_ptr<JITState>> JITState::of(ExecutionSession &ES) {
  Expected<RemoteExecutor &> Remote =
      detail::asRemoteExecutor(ES.getExecutorProcessControl());
  if (!Remote)
    return Remote.takeError();
  if (std::shared_ptr<JITState> State = ExecutorAccess::jit(*Remote)->lock())
    return State;
  return makeError("this session hasn't been given to outboard::configure()");
}

void JITState::close() {
  Live.close();
  Exported.close();
  Layer = nullptr;
  Sentinel = nullptr;
}

Error JITState::initialize(JITDylib &Root) {
  Failures.awaitAndTakeBack();
  Error Result = Pending->initialize(Root, [&](ArrayRef<JITDylibSP> Order) {
    Error Err = Error::success();
    for (const JITDylibSP &JD : Order)
      Err = joinErrors(std::move(Err), Added->addMembers(*JD));
    return joinErrors(std::move(Err), Exported.settle(/*Insist=*/true));
  });
  // So that the caller's next lookup is a new attempt, and gets the cause.
  if (Result)
    Failures.awaitAndTakeBack();
  return Result;
}

Expected<ExecutorAddr> JITState::loadLibrary(StringRef Path) {
  Failures.awaitAndTakeBack();
  return Exported.load(Path);
}

void JITState::doOverdueWork() {
  // A continuation mustn't block, and a callback may be part of this very work.
  bool IsCallback = ExecutorAccess::callOrigin();
  if (TheSession.isOnOwnThread() && !IsCallback)
    return;
  std::unique_lock Turn(OverdueMutex, std::defer_lock);
  if (!IsCallback)
    Turn.lock();
  else if (!Turn.try_lock())
    return;
  // The call that follows will find a crash for itself.
  Errors.reportUnasked(Exported.settle(/*Insist=*/false));
  Errors.reportUnasked(Pending->initializeUnasked());
  TheSession.setHasOverdueWork(false);
  if (Exported.hasWork() || Pending->hasUnasked())
    noteOverdueWork();
}

Error JITState::prepareCaller() {
  TheSession.readyToCall();
  return ExecutorAccess::callOrigin()->TheSession.catchUp(Deadline::never());
}

Expected<Region> JITState::allocateRegion(uint64_t Size, uint64_t Alignment) {
  jitlink::LinkGraph G("shared data", Names, ES.getTargetTriple(),
                       SubtargetFeatures(), jitlink::getGenericEdgeKindName);
  jitlink::Block &Zeros = G.createZeroFillBlock(
      G.createSection(".bss", MemProt::Read | MemProt::Write), Size, {},
      Alignment, 0);
  jitlink::JITLinkMemoryManager &Manager = Remote.getMemMgr();
  auto Started = Manager.allocate(nullptr, G);
  if (!Started)
    return Started.takeError();
  auto Done = (*Started)->finalize();
  if (!Done)
    return Done.takeError();
  return Region{Zeros.getRange(),
                Resources::lease([&Manager, Done = std::move(*Done)]() mutable {
                  Manager.deallocate(std::move(Done), [](Error Err) {
                    consumeError(std::move(Err));
                  });
                })};
}

} // namespace outboard
