//===- Resources.cpp - What the controller has put into the executor ------===//

#include "Controller/Resources.h"
#include "Support/Error.h"
#include "System/Time.h"
#include "outboard/Errors.h"

using namespace llvm;

namespace outboard {

/// A call whose process keeps dying may be the cause, as a library is whose
/// constructor crashes. Or it may only be unlucky, beside a thread that crashes
/// and restores in a loop.
static constexpr unsigned MaxCrashesPerCall = 16;

class Resources::Image {
public:
  Image(Resources &Owner, Number Upto, std::vector<Lease> Removed)
      : Owner(Owner), Upto(Upto), Removed(std::move(Removed)) {}

  ~Image() {
    Guard Lock(Owner.Mutex);
    Owner.Images.erase(this);
    Owner.prune();
  }

  Resources &Owner;
  /// These two are under the owner's lock.
  Number Upto;
  std::vector<Lease> Removed;
  std::mutex CatchingUp;
};

//===----------------------------------------------------------------------===//
// Bookkeeping
//===----------------------------------------------------------------------===//

std::shared_ptr<Resources::Image> Resources::track(Number Upto,
                                                   std::vector<Lease> Removed) {
  auto New = std::make_shared<Image>(*this, Upto, std::move(Removed));
  Images.insert(New.get());
  return New;
}

void Resources::keep(std::shared_ptr<Request> Call) {
  Numbers[Call->Adds.Which] = Next;
  Kept.emplace_hint(Kept.end(), Next++, std::move(Call));
}

void Resources::strike(const Removal &Old) {
  if (!Old.Which || IsClosed)
    return;
  auto Listed = Numbers.extract(Old.Which);
  if (Listed)
    Kept.erase(Listed.mapped());
  if (Old.Addresses.use_count())
    for (Image *Each : Images)
      if (!Listed || Listed.mapped() < Each->Upto)
        Each->Removed.push_back(Old.Addresses);
}

void Resources::prune() {
  Number Lowest = Next;
  for (const Image *Each : Images)
    Lowest = std::min(Lowest, Each->Upto);
  while (!Kept.empty() && Kept.begin()->first < Lowest)
    Numbers.erase(Kept.extract(Kept.begin()).mapped()->Adds.Which);
}

Resources::Key Resources::note() {
  Key New = newKey();
  if (State.isInherited())
    return New;
  if (Guard Lock(Mutex); !Images.empty())
    keep(std::make_shared<Request>(Request{{New}}));
  return New;
}

void Resources::forget(Removal Old) {
  if (State.isInherited())
    return;
  Guard Lock(Mutex);
  strike(Old);
}

void Resources::close() {
  std::vector<std::vector<Lease>> Ended;
  Guard Lock(Mutex);
  IsClosed = true;
  Ended.push_back(std::move(RemovedInTarget));
  for (Image *Each : Images)
    Ended.push_back(std::move(Each->Removed));
  Kept.clear();
  Numbers.clear();
}

//===----------------------------------------------------------------------===//
// Calls
//===----------------------------------------------------------------------===//

Resources::Guard Resources::takeTurn(StringRef Service) {
  if (State.isInherited())
    return {};
  Guard Lock(Mutex);
  std::mutex &Turn = Turns[Service];
  Lock.unlock();
  return Guard(Turn);
}

void Resources::submit(std::shared_ptr<Request> Call, ReplyHandler Then) {
  Expected<orc::ExecutorAddr> Service = First->bootstrapSymbol(Call->Name);
  if (!Service)
    return Then(*First, Service.takeError());
  if (State.isInherited())
    return Then(*First, make_error<SessionEnded>(inheritedOutcome()));
  if (Call->Adds.Which && !FindStandIn)
    return Then(*First, makeError("cannot put " + Call->Adds.What +
                                  " into a branch; add it to the session that "
                                  "was branched from"));
  Guard Lock(Mutex);
  for (;;) {
    Changed.wait(Lock, [&] { return !IsSaving; });
    if (Target)
      break;
    Lock.unlock();
    if (Error Err = FindStandIn())
      return Then(*First, std::move(Err));
    Lock.lock();
  }
  ProcessRef To = Target;
  bool IsStandIn = Role == TargetRole::StandIn;
  ++InFlight;
  Lock.unlock();

  To->channel().callAsync(
      Service->getValue(), bytesOf(Call->Arguments),
      [this, To, IsStandIn, Call,
       Then = std::move(Then)](Channel::Reply Reply) mutable {
        if (conclude(To, IsStandIn, Call, Reply))
          return Then(*To, std::move(Reply));
        consumeError(Reply.takeError());
        submit(std::move(Call), std::move(Then));
      },
      ExecutorProcess::ServiceInlineWait);
}

/// False if the call must be made again.
bool Resources::conclude(const ProcessRef &To, bool WentToStandIn,
                         const std::shared_ptr<Request> &Call,
                         Channel::Reply &Reply) {
  Guard Lock(Mutex);
  if (--InFlight == 0)
    Changed.notify_all();
  if (Reply.errorIsA<Halted>()) {
    Outcome Ending;
    handleAllErrors(Reply.takeError(),
                    [&](const Halted &Halt) { Ending = Halt.outcome(); });
    bool MayBeTheCause = Ending.Kind != OutcomeKind::Interrupted;
    Reply = make_error<Halted>(std::move(Ending));
    // A stand-in runs nothing but these.
    return MayBeTheCause &&
           (WentToStandIn || ++Call->Crashes == MaxCrashesPerCall);
  }
  if (!Reply)
    return true;
  if (To != Target)
    return false;
  if (!Call->Adds.Which || Images.empty() || IsClosed ||
      Reply->getOutOfBandError())
    return true;
  Call->Result.assign(Reply->data(), Reply->size());
  keep(Call);
  // Checking may end the session, and so can't be done under the lock.
  Lock.unlock();
  if (errorToBool(
          Call->Check(*To, Call->Name,
                      WrapperBuffer::copyFrom(Reply->data(), Reply->size()))))
    forget({Call->Adds.Which});
  return true;
}

void Resources::remove(std::vector<Removal> Old, std::shared_ptr<Request> Call,
                       unique_function<void(Error)> Then) {
  Expected<orc::ExecutorAddr> Service = First->bootstrapSymbol(Call->Name);
  if (!Service || State.isInherited())
    return Then(Service.takeError());
  Guard Lock(Mutex);
  Changed.wait(Lock, [&] { return !IsSaving; });
  for (const Removal &Each : Old)
    strike(Each);
  // A later target has them only if its checkpoint did, and then they stay.
  ProcessRef From = Target;
  InFlight += bool(From);
  Lock.unlock();
  if (!From) {
    Old.clear();
    return Then(Error::success());
  }

  From->channel().callAsync(
      Service->getValue(), bytesOf(Call->Arguments),
      [this, From, Call, Old = std::move(Old),
       Then = std::move(Then)](Channel::Reply Reply) mutable {
        if (Guard Lock(Mutex); --InFlight == 0)
          Changed.notify_all();
        // Only now are the addresses fit to be used again.
        Old.clear();
        Then(handleErrors(
            Call->Check(*From, Call->Name, std::move(Reply)),
            [](const SessionEnded &) {}, [](const Halted &) {}));
      },
      ExecutorProcess::ServiceInlineWait);
}

//===----------------------------------------------------------------------===//
// Images
//===----------------------------------------------------------------------===//

Expected<std::shared_ptr<Resources::Image>>
Resources::save(Deadline Until, function_ref<Error()> Park) {
  // New calls are let in meanwhile, since one under way may be waiting for
  // them.
  Guard Lock(Mutex);
  if (!waitUntil(Changed, Lock, Until, [&] { return InFlight == 0; }))
    return make_error<TimedOut>();
  IsSaving = true;
  std::shared_ptr<Image> Saved = track(Next, RemovedInTarget);
  Lock.unlock();

  Error Err = Park();
  Lock.lock();
  IsSaving = false;
  Changed.notify_all();
  Lock.unlock();
  if (Err)
    return Err;
  return Saved;
}

std::shared_ptr<Resources::Image> Resources::copy(const Image &Original) {
  Guard Lock(Mutex);
  return track(Original.Upto, Original.Removed);
}

Error Resources::replay(ExecutorProcess &Process, const Request &Call,
                        Deadline Until) {
  if (Call.Name.empty())
    return Error::success();
  Channel::Reply Reply = Process.channel().call(
      cantFail(Process.bootstrapSymbol(Call.Name)).getValue(),
      bytesOf(Call.Arguments), Until);
  if (Reply.errorIsA<TimedOut>())
    return Reply.takeError();
  if (Reply && !Reply->getOutOfBandError() &&
      bytesOf(*Reply) == asBytes(Call.Result))
    return Error::success();
  std::string Why = "it has changed, or did not land at the same address";
  handleAllErrors(
      Call.Check(Process, Call.Name, std::move(Reply)),
      [&](const Halted &Halt) { Why = Halt.outcome().Message; },
      [&](const ErrorInfoBase &Info) { Why = Info.message(); });
  return makeError("cannot put " + Call.Adds.What +
                   " into a fork of the checkpoint: " + Why);
}

Error Resources::catchUp(ExecutorProcess &Process, Image &Held,
                         Deadline Until) {
  std::lock_guard OneAtATime(Held.CatchingUp);
  Guard Lock(Mutex);
  for (;;) {
    auto Missing = Kept.lower_bound(Held.Upto);
    if (Missing == Kept.end())
      break;
    // First, so that it gets the lease should this be removed meanwhile.
    Held.Upto = Missing->first + 1;
    std::shared_ptr<const Request> Call = Missing->second;
    Lock.unlock();
    if (Error Err = replay(Process, *Call, Until))
      return Err;
    Lock.lock();
  }
  prune();
  return Error::success();
}

Error Resources::retarget(const ProcessRef &Process, TargetRole As, Image &Held,
                          Deadline Until, function_ref<Error()> Commit) {
  for (;;) {
    if (Error Err = catchUp(*Process, Held, Until))
      return Err;
    Guard Lock(Mutex);
    if (Kept.lower_bound(Held.Upto) != Kept.end())
      continue;
    if (Error Err = Commit())
      return Err;
    Target = Process;
    Role = As;
    // The old target's leases end with the image.
    std::swap(RemovedInTarget, Held.Removed);
    return Error::success();
  }
}

void Resources::lose(const ExecutorProcess &Process) {
  std::vector<Lease> Ended;
  Guard Lock(Mutex);
  if (Target.get() != &Process)
    return;
  Target = nullptr;
  Ended.swap(RemovedInTarget);
}

bool Resources::hasTarget() {
  Guard Lock(Mutex);
  return Target != nullptr;
}

} // namespace outboard
