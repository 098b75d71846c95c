//===- Session.cpp - What an embedder holds -------------------------------===//

#include "Controller/Session.h"
#include "System/Time.h"
#include "outboard/Errors.h"

using namespace llvm;

namespace outboard {

/// The user's callbacks hear of the last output, and of the end, before pending
/// calls fail, unless they take longer than this.
static constexpr Duration CallbackTime = 1s;

Session::Session(Connection &Route, std::shared_ptr<SessionState> NewState,
                 const SessionOptions &Options, const ProcessOptions &Limits,
                 Purpose Use)
    : State(std::move(NewState)), Process(Route, State, Options, Limits, Use),
      Objects(Process, handle(), Options) {}

Expected<std::unique_ptr<Session>>
Session::create(Connection Route, const SessionOptions &Options,
                const ProcessOptions &Limits, Purpose Use) {
  std::shared_ptr<SessionState> State;
  if (Error Err = SessionState::create().moveInto(State))
    return Err;
  std::unique_ptr<Session> New(
      new Session(Route, std::move(State), Options, Limits, Use));
  if (Error Err = New->Process.start(
          Route, std::bind_front(&Session::end, New.get()))) {
    New->end({}, {});
    return Err;
  }
  return New;
}

Error Session::handshake() {
  Error Err = Process.handshake();
  if (!Err || Err.isA<SessionEnded>())
    return Err;
  Process.monitor().fail(OutcomeKind::LaunchError, toString(std::move(Err)));
  Process.channel().hangUp();
  return make_error<SessionEnded>(*handle().wait());
}

void Session::end(Outcome Ending, ArrayRef<RawStackFrame> Stack) {
  if (Ending.Kind == OutcomeKind::TimedOut ||
      (Ending.Kind == OutcomeKind::Signaled && !Ending.Requested))
    Ending.Backtrace = Objects.symbolizer().symbolize(Stack);
  Objects.symbolizer().clear();
  // A callback that has blocked may be waiting for one of those calls.
  if (!Process.monitor().awaitOutput(CallbackTime)) {
    Process.channel().finish(Ending);
    Process.monitor().awaitOutput();
  }
  State->end(Ending, CallbackTime);
  Process.channel().finish(Ending);
}

bool Session::isOnOwnThread() const {
  return Thread::isOwnedBy(State.get()) || Process.isInHandler();
}

void Session::disown() {
  if (Thread::isOwnedBy(State.get()))
    OutputForwarder::muteThisThread();
}

Error Session::disconnect() {
  if (isInherited())
    return Error::success();
  bool IsFirst = !HasDisconnected.exchange(true);
  Process.hangUp();
  // The Outcome may be waiting for this very thread.
  if (Thread::isOwnedBy(State.get()))
    return Error::success();

  // So may a handler of a call that had to fail before there was one.
  if (Process.isInHandler() && Process.channel().isFinished() &&
      !handle().outcome())
    return Error::success();
  Outcome Ending = *handle().wait();
  if (!isOnOwnThread()) {
    std::lock_guard Lock(JoinMutex);
    Process.join();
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
  Process.channel().release();
  Process.setCallHandler(nullptr);
  Exposed.clear();
}

} // namespace outboard
