//===- Lineage.cpp - The session's current process, and its halts ---------===//

#include "Controller/Lineage.h"
#include "Support/Error.h"
#include "System/Time.h"
#include "outboard/Errors.h"

using namespace llvm;

namespace outboard {

Lineage::Lineage(ProcessRef NewFirst, std::shared_ptr<SessionState> State,
                 Resources &Contents, const Symbolizer &Symbols,
                 const SessionOptions &Given, const ProcessOptions &Limits)
    : First(std::move(NewFirst)), State(std::move(State)),
      Root(First->monitor()), Contents(Contents), Symbols(Symbols),
      Current(First) {
  static_cast<ChannelOptions &>(Options) = Given;
  Options.ConnectTimeout = Given.ConnectTimeout;
  Options.KillAfter = Given.KillAfter;
  Options.HeartbeatTimeout = Given.HeartbeatTimeout;
  Options.CPULimit = Limits.CPULimit;
  Options.MemoryLimit = Limits.MemoryLimit;
}

LaunchOptions Lineage::memberOptions() {
  Guard Lock(Mutex);
  return Options;
}

std::map<MemberID, Lineage::Member>::iterator
Lineage::find(const ProcessRef &Process) {
  return find_if(Members, [&](const auto &Entry) {
    return Entry.second.Process == Process;
  });
}

std::vector<Lineage::ProcessRef> Lineage::all() const {
  std::vector<ProcessRef> Processes = {First};
  Guard Lock(Mutex);
  for (const auto &[ID, Each] : Members)
    if (ID != FirstMember)
      Processes.push_back(Each.Process);
  return Processes;
}

Error Lineage::checkOpen() {
  if (!Root.isEnding())
    return Error::success();
  // The Outcome may be waiting for this very thread.
  Deadline Until = Thread::isOwnedBy(State.get()) ? Deadline::immediate()
                                                  : Deadline::never();
  return make_error<SessionEnded>(
      State->waitFor(ExecutorState::Completed, Until)
          .Ending.value_or(Outcome{.Message = "the session is being ended"}));
}

//===----------------------------------------------------------------------===//
// Checkpoints
//===----------------------------------------------------------------------===//

/// Needs the lock, which keeps the session from ending half way.
Error Lineage::found() {
  auto Own = std::make_shared<ProcessMonitor>(Family.watch(FirstMember), State,
                                              Options, Options);
  Own->setMember(/*IsCurrent=*/true);

  if (!First->handOver(Own, std::bind_front(&ProcessFamily::deliver, &Family)))
    return makeError("the executor is ending");
  Members[FirstMember].Process = First;
  IsFounded = true;
  if (Error Err =
          Own->start(&First->channel(), std::bind_front(&Lineage::memberEnded,
                                                        this, FirstMember))) {
    CurrentEnding =
        Members[FirstMember].Ending = {.Message = toString(std::move(Err))};
    Root.kill();
    return makeError(CurrentEnding->Message);
  }
  Own->gotSetup();
  Own->running(First->pid());
  return Error::success();
}

Error Lineage::hold(uint64_t Checkpoint) {
  Guard Lock(Mutex);
  if (IsHalted)
    return make_error<Halted>(*CurrentEnding);
  if (!IsFounded)
    if (Error Err = found())
      return Err;
  ++Held;
  Root.send({ProcessCommand::Hold, Checkpoint});
  if (Options.CPULimit)
    Root.send({ProcessCommand::LimitCPU, uint64_t(Options.CPULimit->count())});
  return Error::success();
}

void Lineage::drop(uint64_t Checkpoint) {
  Guard Lock(Mutex);
  Root.send({ProcessCommand::Drop, Checkpoint});
  bool EndsSession = --Held == 0 && IsHalted;
  Lock.unlock();
  if (EndsSession && !Thread::isOwnedBy(State.get()))
    State->waitFor(ExecutorState::Completed, Escalation::ConfirmTime);
}

/// A thread can't join itself, so each fork clears up after the earlier ones.
void Lineage::forgetTheDone() {
  Guard Lock(Mutex);
  // After that they are join()'s.
  if (Root.isEnding())
    return;
  std::erase_if(Members, [&](const auto &Entry) {
    const auto &[ID, Each] = Entry;
    bool IsForgotten = Each.IsDone && Each.Process != Current;
    if (IsForgotten)
      Each.Process->monitor().join();
    return IsForgotten;
  });
}

Error Lineage::explainFailedFork(Error Cause) {
  if (Error Ended = checkOpen()) {
    consumeError(std::move(Cause));
    return Ended;
  }
  auto Explain = [](const Outcome &Ending) {
    if (Ending.ExecError == std::errc::no_such_process)
      return make_error<CheckpointLost>(Ending.Message);
    return createStringError(
        Ending.ExecError ? Ending.ExecError : inconvertibleErrorCode(),
        "cannot start a process from the checkpoint: " + Ending.Message);
  };
  return handleErrors(
      std::move(Cause), [&](const Halted &E) { return Explain(E.outcome()); },
      [&](const SessionEnded &E) { return Explain(E.outcome()); });
}

Expected<Lineage::ProcessRef> Lineage::fork(uint64_t Checkpoint, Deadline Until,
                                            function_ref<void()> Meanwhile) {
  LaunchOptions Own = memberOptions();
  MemberID ID = Family.nextID();
  Expected<Connection> Route = Family.fork(Checkpoint, ID, First->usesRing());
  if (!Route)
    return Route.takeError();
  auto New =
      std::make_shared<ExecutorProcess>(*Route, State, Own, Own, Purpose::JIT);
  New->monitor().setMember(/*IsCurrent=*/false);
  New->setCallHandler(First->callHandler());

  Guard Lock(Mutex);
  // One that began after the end would be missed by join().
  Error Err = Root.isEnding()
                  ? makeError("the session is being ended")
                  : New->start(*Route, std::bind_front(&Lineage::memberEnded,
                                                       this, ID));
  if (Err) {
    Lock.unlock();
    New->channel().finish({});
    return explainFailedFork(std::move(Err));
  }
  Members[ID].Process = New;
  Lock.unlock();

  forgetTheDone();
  Meanwhile();
  if (Error Err = New->resume(*First, Until)) {
    dismiss(New);
    return explainFailedFork(std::move(Err));
  }
  return New;
}

Error Lineage::checkAlive(const ProcessRef &Process) {
  Guard Lock(Mutex);
  const std::optional<Outcome> &Ending = find(Process)->second.Ending;
  return Ending ? make_error<Halted>(*Ending) : Error::success();
}

Error Lineage::promote(const ProcessRef &Process,
                       function_ref<void()> Prepare) {
  Guard Lock(Mutex);
  auto &[ID, New] = *find(Process);
  if (New.Ending)
    return make_error<Halted>(*New.Ending);
  if (Root.isEnding())
    return makeError("the session is being ended");
  Prepare();
  Current->monitor().setMember(/*IsCurrent=*/false);
  Process->monitor().setMember(/*IsCurrent=*/true);
  {
    std::lock_guard Swap(CurrentMutex);
    Current = Process;
  }
  CurrentEnding.reset();
  IsHalted = false;
  Family.follow(ID);
  State->setCurrent(Process);
  // The old one may have been stopped.
  State->apply({ProcessEvent::Continued});
  State->ready(Process->pid());
  return Error::success();
}

void Lineage::dismiss(const ProcessRef &Process) {
  bool MayBeRunning = Process->isRunningUsersCall();
  Process->monitor().dismiss("the session was restored to a checkpoint");
  if (!MayBeRunning)
    return;
  Guard Lock(Mutex);
  Changed.wait(Lock, [&] {
    auto Found = find(Process);
    return Found == Members.end() || Found->second.Ending;
  });
}

//===----------------------------------------------------------------------===//
// Endings
//===----------------------------------------------------------------------===//

void Lineage::addBacktrace(Outcome &Ending,
                           ArrayRef<RawStackFrame> Stack) const {
  if (Ending.Kind == OutcomeKind::TimedOut ||
      Ending.Kind == OutcomeKind::Interrupted ||
      Ending.Kind == OutcomeKind::Violation ||
      (Ending.Kind == OutcomeKind::Signaled && !Ending.Requested))
    Ending.Backtrace = Symbols.symbolize(Stack);
}

/// On that member's monitor's thread.
void Lineage::memberEnded(MemberID ID, Outcome Ending,
                          ArrayRef<RawStackFrame> Stack) {
  addBacktrace(Ending, Stack);
  Guard Lock(Mutex);
  Member &Self = Members.at(ID);
  ExecutorProcess &Process = *Self.Process;
  Self.Ending = Ending;
  Changed.notify_all();
  bool IsEnding = Root.isEnding();
  if (Self.Process == Current) {
    CurrentEnding = Ending;
    IsHalted = Held && !IsEnding;
    // The session's last event is on its way, unless the supervisor has fallen
    // silent. Calls fail only then, so that they can name the cause.
    if (!IsHalted)
      return Ending.Kind == OutcomeKind::Disconnected ? Root.kill() : void();
    State->halt(Ending);
    IsEnding = false;
  }
  Lock.unlock();

  Contents.lose(Process);
  IsEnding ? Process.channel().finish(Ending) : Process.channel().halt(Ending);
  Process.channel().join();
  Process.channel().release();
  Lock.lock();
  Self.IsDone = true;
}

void Lineage::hangUp() {
  Guard Lock(Mutex);
  // From here on, no other can be promoted.
  Root.hangingUp();
  if (IsHalted)
    Root.kill();
  Lock.unlock();
  current()->hangUp();
}

Outcome Lineage::conclude(Outcome OfFamily, ArrayRef<RawStackFrame> Stack) {
  Guard Lock(Mutex);
  if (!IsFounded) {
    Lock.unlock();
    addBacktrace(OfFamily, Stack);
    return OfFamily;
  }
  Changed.wait(Lock, [&] { return CurrentEnding.has_value(); });
  Outcome Final = *CurrentEnding;
  // Only the process's own monitor knows of its channel, and only the family's
  // of the time limit and of what was asked for.
  if (OfFamily.Kind != OutcomeKind::Exited &&
      OfFamily.Kind != OutcomeKind::Signaled &&
      OfFamily.Kind != OutcomeKind::Violation &&
      (IsHalted || OfFamily.Kind == OutcomeKind::TimedOut)) {
    if (!IsHalted)
      OfFamily.Backtrace = std::move(Final.Backtrace);
    return OfFamily;
  }
  Final.WallTime = OfFamily.WallTime;
  Final.Requested |= IsHalted ? Root.wasEndRequested() : OfFamily.Requested;
  if (Final.Requested && !IsHalted)
    Final.Backtrace.clear();
  return Final;
}

bool Lineage::isInHandler() const {
  return any_of(all(),
                [](const ProcessRef &Each) { return Each->isInHandler(); });
}

void Lineage::join() {
  Root.join();
  for (const ProcessRef &Each : all())
    Each->join();
}

void Lineage::release() {
  for (const ProcessRef &Each : all()) {
    Each->channel().release();
    Each->setCallHandler(nullptr);
  }
  std::function<void(StringRef)> Trace;
  Guard Lock(Mutex);
  Trace.swap(Options.Trace);
}

} // namespace outboard
