//===- Launch.cpp - Getting an executor -----------------------------------===//

#include "outboard/Launch.h"
#include "Launch/Routes.h"
#include "Orc/ExecutorAccess.h"
#include "Support/Error.h"

#include "llvm/Support/BuryPointer.h"

using namespace llvm;

namespace outboard {

Expected<std::unique_ptr<RemoteExecutor>> launch(const LaunchOptions &Options) {
  Expected<std::unique_ptr<Session>> New = startSession(Options, Purpose::JIT);
  if (!New)
    return New.takeError();
  if (Error Err = (*New)->handshake())
    return Err;
  return ExecutorAccess::wrap(std::move(*New), Options);
}

struct PendingExecutor::Attempt {
  ~Attempt() {
    if (TheSession && TheSession->isInherited()) {
      BuryPointer(std::move(TheSession));
      BuryPointer(std::make_unique<Thread>(std::move(Handshake)));
    }
    if (!TheSession)
      return;
    TheSession->handle().kill();
    TheSession->disown();
    if (TheSession->isOnOwnThread())
      destroyElsewhere(std::pair(std::move(TheSession), std::move(Handshake)));
    Handshake.join();
  }

  SessionOptions Options;
  std::unique_ptr<Session> TheSession;
  /// Set by the thread. Why it failed is the handle's Outcome.
  std::shared_ptr<bool> IsReady = std::make_shared<bool>();
  Thread Handshake;
};

PendingExecutor::PendingExecutor(ExecutorHandle Handle,
                                 std::unique_ptr<Attempt> Impl)
    : Handle(std::move(Handle)), Impl(std::move(Impl)) {}
PendingExecutor::PendingExecutor(PendingExecutor &&) noexcept = default;
PendingExecutor &
PendingExecutor::operator=(PendingExecutor &&) noexcept = default;
PendingExecutor::~PendingExecutor() = default;

Expected<std::unique_ptr<RemoteExecutor>> PendingExecutor::get(Deadline Until) {
  if (!Impl || !Impl->TheSession)
    return makeError("the executor has already been taken");
  if (Handle.waitFor(ExecutorState::Running, Until) < ExecutorState::Running)
    return make_error<TimedOut>();
  if (Impl->TheSession->isInherited())
    return make_error<SessionEnded>(*Handle.wait());
  Impl->Handshake.join();
  if (!*Impl->IsReady)
    return make_error<SessionEnded>(*Handle.wait());
  return ExecutorAccess::wrap(std::move(Impl->TheSession), Impl->Options);
}

Expected<PendingExecutor> start(const LaunchOptions &Options) {
  auto Impl = std::make_unique<PendingExecutor::Attempt>();
  if (Error Err =
          startSession(Options, Purpose::JIT).moveInto(Impl->TheSession))
    return Err;
  Impl->Options.MakeDispatcher = Options.MakeDispatcher;
  ExecutorHandle Handle = Impl->TheSession->handle();
  auto Shake = [&Starting = *Impl->TheSession, IsReady = Impl->IsReady] {
    *IsReady = !errorToBool(Starting.handshake());
  };
  if (Error Err =
          Thread::start("outboard-launch", Shake).moveInto(Impl->Handshake))
    return Err;
  return PendingExecutor(std::move(Handle), std::move(Impl));
}

} // namespace outboard
