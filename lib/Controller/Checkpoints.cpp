//===- Checkpoints.cpp - Taking checkpoints, and forking from them --------===//

#include "Controller/Checkpoints.h"
#include "Protocol/Services.h"
#include "Support/Error.h"
#include "System/Time.h"
#include "outboard/Errors.h"

#include <sched.h>

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

/// How long a process that is about to be replaced gets to flush its streams.
static constexpr Duration LastFlushTime = 1s;

class Checkpoints::Turn {
public:
  Turn(Checkpoints &Owner, Deadline Until) : Owner(Owner) {
    std::unique_lock Lock(Owner.Mutex);
    IsMine = waitUntil(Owner.TurnEnded, Lock, Until,
                       [&] { return !Owner.IsTurnTaken; });
    Owner.IsTurnTaken = true;
  }
  Turn(const Turn &) = delete;

  ~Turn() {
    std::lock_guard Lock(Owner.Mutex);
    if (IsMine)
      Owner.IsTurnTaken = false;
    Owner.TurnEnded.notify_all();
  }

  /// False if the deadline passed first.
  explicit operator bool() const { return IsMine; }

private:
  Checkpoints &Owner;
  bool IsMine;
};

//===----------------------------------------------------------------------===//
// Taking
//===----------------------------------------------------------------------===//

Error Checkpoints::checkSupport(ExecutorProcess &Process) {
  const char *Why =
      !Process.isOutboardPeer() ? "they need Outboard's own executor"
      : !Process.monitor().isLocal() && !Process.monitor().isFar()
          ? "it is on a transport of your own, which can't reach its forks"
      : !Process.offers(service::Checkpoint)
          ? "it is from an older release, or is not the executor program"
      : !Processes.canFork()
          ? "its relay speaks only version 1 of the relay protocol"
          : nullptr;
  return Why ? makeError(Twine("this executor does not support checkpoints: ") +
                         Why)
             : Error::success();
}

Error Checkpoints::openZone(ExecutorProcess &Process, Deadline Until) {
  if (Zone.isOpen())
    return Error::success();
  Expected<ExecutorAddrRange> Whole =
      Process.callUntil<service::ReserveZoneSignature, ExecutorAddrRange>(
          Until, service::ReserveZone);
  if (!Whole)
    return Whole.takeError();
  if (Whole->End < Whole->Start)
    return Process.rejectResult(service::ReserveZone);
  Zone.open(*Whole);
  return Error::success();
}

Error Checkpoints::park(ExecutorProcess &Process, uint64_t Number,
                        bool AllowThreads, Deadline Until) {
  // Any other call is a copy of memory, and soon over.
  while (!Process.isRunningUsersCall()) {
    Expected<bool> IsParked =
        Process.callUntil<service::CheckpointSignature, bool>(
            Until, service::Checkpoint, Number, AllowThreads);
    if (!IsParked)
      return handleErrors(IsParked.takeError(), [](const StringError &Why) {
        return makeError("cannot take a checkpoint: " + Why.getMessage());
      });
    if (*IsParked)
      return Error::success();
    ::sched_yield();
  }
  return make_error<Busy>();
}

Expected<std::shared_ptr<const Checkpoints::Parked>>
Checkpoints::take(bool AllowThreads, Deadline Until,
                  function_ref<Error(Parker)> Around) {
  Lineage::ProcessRef Process = Processes.current();
  if (Error Err = checkSupport(*Process))
    return Err;
  // Before the turn, whose holder may be waiting for this very call.
  if (Process->isRunningUsersCall() || Process->channel().isRunningCall())
    return make_error<Busy>();

  std::shared_ptr<Parked> New;
  auto Attempt = [&]() -> Error {
    Turn Mine(*this, Until);
    if (!Mine)
      return make_error<TimedOut>();
    Process = Processes.current();
    if (Error Err = openZone(*Process, Until))
      return Err;
    if (Error Err = Processes.hold(++LastNumber))
      return Err;
    New = std::make_shared<Parked>(Processes, LastNumber);
    auto Park = [&] {
      return Around(
          [&] { return park(*Process, New->Number, AllowThreads, Until); });
    };
    if (Error Err = Contents.save(Until, Park).moveInto(New->Contents))
      return Err;

    erase_if(Taken, [](const auto &Each) { return Each.expired(); });
    Taken.push_back(New);
    return Error::success();
  };
  Error Err = Attempt();
  if (!Err)
    return New;
  // If only this one was keeping the session, it has now ended.
  New.reset();
  if (Error Ended = Processes.checkOpen()) {
    consumeError(std::move(Err));
    return Ended;
  }
  return Err;
}

//===----------------------------------------------------------------------===//
// Forking
//===----------------------------------------------------------------------===//

Error Checkpoints::restore(
    const Parked &From, Deadline Until,
    function_ref<void(const Lineage::ProcessRef &)> Prepare) {
  Turn Mine(*this, Until);
  if (!Mine)
    return make_error<TimedOut>();
  Lineage::ProcessRef Old = Processes.current();
  // What it has printed doesn't roll back, and so mustn't be lost with it.
  auto Flush = [&] {
    if (!Old->monitor().stopSignal())
      consumeError(Old->callUntil<void()>(
          std::min<Deadline>(Until, LastFlushTime), service::FlushStreams));
  };
  std::shared_ptr<Resources::Image> Held = Contents.copy(*From.Contents);
  Expected<Lineage::ProcessRef> New = Processes.fork(From.Number, Until, Flush);
  if (!New)
    return New.takeError();
  if (Error Err = Contents.retarget(
          *New, Resources::TargetRole::Current, *Held, Until,
          [&] { return Processes.promote(*New, [&] { Prepare(*New); }); })) {
    Processes.dismiss(*New);
    return Processes.explainFailedFork(std::move(Err));
  }
  Processes.dismiss(Old);
  if (StandIn)
    Processes.dismiss(std::exchange(StandIn, nullptr));
  return Error::success();
}

Error Checkpoints::forkStandIn(const Parked &From) {
  std::shared_ptr<Resources::Image> Held = Contents.copy(*From.Contents);
  if (Error Err = Processes.fork(From.Number, Deadline::never(), [] {})
                      .moveInto(StandIn))
    return Err;
  Error Err = Contents.retarget(StandIn, Resources::TargetRole::StandIn, *Held,
                                Deadline::never(),
                                [&] { return Processes.checkAlive(StandIn); });
  if (!Err)
    return Error::success();
  Processes.dismiss(StandIn);
  return Processes.explainFailedFork(std::move(Err));
}

Error Checkpoints::findStandIn() {
  if (Error Err = Processes.checkOpen())
    return Err;
  Turn Mine(*this, Deadline::never());
  if (Contents.hasTarget())
    return Error::success();
  // The newest has the least to catch up on, but any will do.
  Error Failure =
      makeError("the session is halted, and has no checkpoint left");
  for (const std::weak_ptr<const Parked> &Each : reverse(Taken))
    if (std::shared_ptr<const Parked> From = Each.lock()) {
      consumeError(std::move(Failure));
      Failure = forkStandIn(*From);
      if (!Failure)
        break;
    }
  return Failure;
}

} // namespace outboard
