//===- Checkpoint.cpp - A checkpoint of an executor and its JIT -----------===//

#include "outboard/Checkpoint.h"
#include "Orc/ExecutorAccess.h"
#include "Orc/JITState.h"
#include "Protocol/Services.h"
#include "Support/Error.h"

#include "llvm/Support/BuryPointer.h"

using namespace llvm;

namespace outboard {

struct Checkpoint::Saved {
  ~Saved() {
    // A forked child shares the socket to the parent's keeper.
    if (TheSession->isInherited())
      BuryPointer(
          new auto(std::pair(std::move(TheSession), std::move(Parked))));
  }

  /// The JIT's, if there is one by now.
  std::shared_ptr<Initializers> initializers() const {
    std::shared_ptr<JITState> State = JIT->lock();
    return State ? State->Pending : nullptr;
  }

  std::shared_ptr<Session> TheSession;
  std::shared_ptr<const Checkpoints::Parked> Parked;
  JITSlot JIT;
  Initializers::Snapshot Constructed;
};

static Error checkRunning(Session &TheSession) {
  if (std::optional<Outcome> Ending = TheSession.handle().outcome())
    return make_error<SessionEnded>(std::move(*Ending));
  return Error::success();
}

Expected<Checkpoint> checkpoint(RemoteExecutor &Remote,
                                const CheckpointOptions &Options) {
  auto New = std::make_shared<Checkpoint::Saved>();
  New->TheSession = ExecutorAccess::session(Remote);
  New->JIT = ExecutorAccess::jit(Remote);
  if (Error Err = checkRunning(*New->TheSession))
    return Err;
  if (New->TheSession->parent())
    return makeError("cannot take a checkpoint of a branch");

  New->TheSession->readyToCall(Options.Until);
  auto SaveWithJIT = [&](function_ref<Error()> Park) -> Error {
    std::shared_ptr<Initializers> Pending = New->initializers();
    if (!Pending)
      return Park();
    std::optional<Initializers::Snapshot> Constructed = Pending->save();
    if (!Constructed)
      return make_error<Busy>();
    New->Constructed = std::move(*Constructed);
    if (Error Err = Park())
      return Err;
    return Pending->hasRunSince(New->Constructed) ? make_error<Busy>()
                                                  : Error::success();
  };
  if (Error Err = New->TheSession->checkpoints()
                      .take(Options.AllowThreads, Options.Until, SaveWithJIT)
                      .moveInto(New->Parked))
    return Err;
  return Checkpoint(std::move(New));
}

Error Checkpoint::restore(const RestoreOptions &Options) const {
  if (Error Err = checkRunning(*Impl->TheSession))
    return Err;
  std::shared_ptr<Initializers> Pending = Impl->initializers();
  return Impl->TheSession->checkpoints().restore(
      *Impl->Parked, Options.Until, [&](const Lineage::ProcessRef &New) {
        if (Pending)
          Pending->rewind(Impl->Constructed, New);
      });
}

Expected<std::unique_ptr<RemoteExecutor>>
Checkpoint::branch(const BranchOptions &Options) const {
  if (Error Err = checkRunning(*Impl->TheSession))
    return Err;
  Impl->TheSession->readyToCall(Options.Until);
  Expected<std::unique_ptr<Session>> Forked =
      Session::branch(Impl->TheSession, *Impl->Parked, Options);
  if (!Forked)
    return Forked.takeError();
  // First, since a constructor may call an exposed function.
  Session &New = **Forked;
  std::unique_ptr<RemoteExecutor> Copy =
      ExecutorAccess::wrap(std::move(*Forked), {});

  // Listed before the catching up, which then brings all their code.
  std::vector<orc::ExecutorAddr> Constructors;
  if (std::shared_ptr<Initializers> Pending = Impl->initializers())
    Constructors = Pending->constructorsRunSince(Impl->Constructed);
  Error Err = New.catchUp(Options.Until);
  if (!Err && !Constructors.empty())
    Err = handleErrors(
        New.launched().callUntil<service::AddressListSignature>(
            Options.Until, service::RunInitializers, Constructors),
        // It did so in the session too, whose initialize() reported it.
        [](const Threw &) {});
  if (!Err)
    return Copy;
  Copy->handle().kill();
  return New.parent()->lineage().explainFailedFork(std::move(Err));
}

} // namespace outboard
