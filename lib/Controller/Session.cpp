//===- Session.cpp - What an embedder holds -------------------------------===//

#include "Controller/Session.h"
#include "Protocol/Services.h"
#include "Support/Error.h"
#include "System/Time.h"
#include "outboard/Errors.h"

using namespace llvm;

namespace outboard {

/// The user's callbacks hear of the last output, and of the end, before pending
/// calls fail, unless they take longer than this.
static constexpr Duration CallbackTime = 1s;

Session::Session(Connection &Route, std::shared_ptr<SessionState> NewState,
                 const SessionOptions &Options, const ProcessOptions &Limits,
                 Purpose Use, std::shared_ptr<Session> NewParent)
    : Parent(std::move(NewParent)), State(std::move(NewState)),
      HugePages(Parent ? Parent->HugePages : Limits.HugePages),
      Launched(std::make_shared<ExecutorProcess>(Route, State, Options, Limits,
                                                 Use)),
      Contents(
          Launched, *State,
          Parent ? std::function<Error()>()
                 : [this] { return Saved.findStandIn(); }),
      Objects(Contents, *Launched, handle(), Options),
      Processes(Launched, State, Contents,
                (Parent ? Parent->Objects : Objects).symbolizer(), Options,
                Limits) {}

/// Each of the session's channels gets a copy, and they must take turns.
static std::function<void(StringRef)>
shareTrace(std::function<void(StringRef)> Trace) {
  auto Shared = std::make_shared<std::pair<std::mutex, decltype(Trace)>>();
  Shared->second = std::move(Trace);
  return [Shared](StringRef Line) {
    std::lock_guard Lock(Shared->first);
    Shared->second(Line);
  };
}

Expected<std::unique_ptr<Session>>
Session::create(Connection Route, SessionOptions Options,
                const ProcessOptions &Limits, Purpose Use,
                std::shared_ptr<Session> Parent) {
  std::shared_ptr<SessionState> State;
  if (Error Err = SessionState::create().moveInto(State))
    return Err;
  if (Options.Trace)
    Options.Trace = shareTrace(std::move(Options.Trace));
  std::unique_ptr<Session> New(new Session(Route, std::move(State), Options,
                                           Limits, Use, std::move(Parent)));
  if (Error Err = New->Launched->start(
          Route, std::bind_front(&Session::end, New.get()))) {
    New->end({}, {});
    return Err;
  }
  return New;
}

template <typename T>
static void lower(std::optional<T> &Limit, std::optional<T> To) {
  if (To)
    Limit = std::min(Limit.value_or(*To), *To);
}

Expected<std::unique_ptr<Session>>
Session::branch(const std::shared_ptr<Session> &Parent,
                const Checkpoints::Parked &From, const BranchOptions &Given) {
  Lineage &Origin = Parent->Processes;
  LaunchOptions Options = Origin.memberOptions();
  // A branch may outlive what the parent's callback refers to.
  Options.Trace = nullptr;
  Options.Timeout = Given.Timeout;
  lower(Options.CPULimit, Given.CPULimit);
  lower(Options.MemoryLimit, Given.MemoryLimit);
  Options.OnStdout = Given.OnStdout;
  Options.OnStderr = Given.OnStderr;

  std::shared_ptr<Resources::Image> Held =
      Parent->Contents.copy(*From.Contents);
  MemberID Member = Origin.family().nextID();
  Expected<Connection> Route = Origin.family().fork(
      From.Number, Member, Parent->Launched->usesRing(), &Options);
  if (!Route)
    return Route.takeError();
  std::unique_ptr<Session> New;
  if (Error Err =
          create(std::move(*Route), Options, Options, Purpose::JIT, Parent)
              .moveInto(New))
    return Err;
  New->Member = Member;
  {
    std::lock_guard Lock(New->InheritedMutex);
    New->Inherited = std::move(Held);
  }
  if (Error Err = New->Launched->resume(*Parent->Launched, Given.Until)) {
    New->handle().kill();
    return Origin.explainFailedFork(std::move(Err));
  }
  New->State->setCurrent(New->Launched);
  if (Options.CPULimit)
    New->Monitor.send(
        {ProcessCommand::LimitCPU, uint64_t(Options.CPULimit->count())});
  return New;
}

Error Session::catchUp(Deadline Until) {
  std::unique_lock Lock(InheritedMutex);
  std::shared_ptr<Resources::Image> Held = Inherited;
  Lock.unlock();
  return Held ? Parent->Contents.catchUp(*Launched, *Held, Until)
              : Error::success();
}

void Session::followParent(Deadline Until) {
  // A handler may be part of the very catching up that it would wait for.
  if (isInherited() || isOnOwnThread())
    return;
  uint64_t Version = Parent->Contents.version();
  Error Err = catchUp(Until);
  if (!Err)
    CaughtUpTo = Version;
  // The call that follows reports these.
  else if (Err.isA<TimedOut>() || Monitor.isEnding())
    consumeError(std::move(Err));
  else
    Monitor.fail(OutcomeKind::LinkError, toString(std::move(Err)));
}

namespace {
/// Shared by a call and its handler, which may run before the timer is set.
/// Whichever lets go last cancels the timer.
struct Expiry {
  ~Expiry() {
    if (Timer)
      Monitor->cancelTimer(*Timer);
  }

  std::shared_ptr<ProcessMonitor> Monitor;
  std::optional<TimerQueue::ID> Timer;
};
} // namespace

void Session::callUntil(const std::shared_ptr<ExecutorProcess> &Process,
                        orc::ExecutorAddr Callee, Pieces Arguments,
                        Deadline Until, Channel::ReplyHandler Then) {
  auto Limit = std::make_shared<Expiry>();
  Limit->Monitor = Monitor.shared_from_this();
  std::optional<uint64_t> Pending = Process->channel().callAsync(
      Callee.getValue(), Arguments,
      [Limit, Then = std::move(Then)](Channel::Reply Reply) mutable {
        Then(std::move(Reply));
      });
  if (Pending)
    Limit->Timer =
        Limit->Monitor->at(Until, [Called = std::weak_ptr(Process), Pending] {
          if (std::shared_ptr<ExecutorProcess> Live = Called.lock())
            Live->channel().expire(*Pending);
        });
}

bool Session::awaitOutput(Deadline Until, ProcessMonitor::Extension Extend) {
  // A branch's output may go where its parent's does, and by the same relay.
  ProcessMonitor &Root = Parent ? Parent->Monitor : Monitor;
  return Root.awaitRelay(Member, Until, Extend) &&
         Root.awaitSinks(Until, Extend) &&
         (!Parent || Monitor.awaitSinks(Until, Extend));
}

Error Session::flushOutput(Deadline Until) {
  if (Error Err = Launched->require(service::FlushOutput, "flushOutput()"))
    return Err;
  if (!isInherited() && Monitor.isFar() && !Parent && !Monitor.canFork())
    return makeError("this executor does not support flushOutput(): its relay "
                     "speaks only version 1 of the relay protocol");
  if (OutputForwarder::isInSink())
    return makeError("an output callback can't wait for the output");
  Error Err = current()->callUntil<void()>(Until, service::FlushOutput);
  if (Err && !Err.isA<Halted>())
    return Err;

  if (!awaitOutput(Until)) {
    consumeError(std::move(Err));
    return make_error<TimedOut>();
  }
  // A relay that was lost meanwhile has taken some with it.
  return Err ? std::move(Err) : Processes.checkOpen();
}

Error Session::handshake() {
  Error Err = Launched->handshake();
  if (!Err)
    State->setCurrent(Launched);
  if (!Err || Err.isA<SessionEnded>())
    return Err;
  Monitor.fail(OutcomeKind::LaunchError, toString(std::move(Err)));
  Launched->channel().hangUp();
  return make_error<SessionEnded>(*handle().wait());
}

void Session::end(Outcome Ending, ArrayRef<RawStackFrame> Stack) {
  Ending = Processes.conclude(std::move(Ending), Stack);
  Objects.symbolizer().clear();
  if (std::lock_guard Lock(InheritedMutex); Inherited)
    Inherited.reset();
  std::shared_ptr<ExecutorProcess> Last = current();
  // A halted one has no calls left to hold back.
  if (Last->channel().isFinished())
    Last->channel().finish(Ending);
  // A callback that has blocked may be waiting for one of those calls.
  if (!Monitor.awaitOutput(CallbackTime)) {
    Last->channel().finish(Ending);
    Monitor.awaitOutput();
  }
  State->end(Ending, CallbackTime);
  Last->channel().finish(Ending);
}

bool Session::isOnOwnThread() const {
  return Thread::isOwnedBy(State.get()) || BranchCalls.isInside() ||
         Processes.isInHandler();
}

void Session::disown() {
  if (Thread::isOwnedBy(State.get()))
    OutputForwarder::muteThisThread();
}

Error Session::disconnect() {
  if (isInherited())
    return Error::success();
  bool IsFirst = !HasDisconnected.exchange(true);
  hangUp();
  // The Outcome may be waiting for this very thread.
  if (Thread::isOwnedBy(State.get()))
    return Error::success();

  // So may a handler of a call that had to fail before there was one.
  if (Processes.isInHandler() && current()->channel().isFinished() &&
      !handle().outcome())
    return Error::success();
  Outcome Ending = *handle().wait();
  if (!isOnOwnThread()) {
    std::lock_guard Lock(JoinMutex);
    Processes.join();
    BranchCalls.close();
    State->callbacks().join();
  }
  bool IsClean =
      Ending.Requested || (Ending.Kind == OutcomeKind::Exited &&
                           Ending.Orderly && !Ending.ExitCode.value_or(0));
  if (IsClean || !IsFirst)
    return Error::success();
  return make_error<SessionEnded>(std::move(Ending));
}

void Session::close() {
  consumeError(disconnect());
  Processes.release();
  Contents.close();
  Exposed.clear();
  Staging.close();
}

} // namespace outboard
