//===- ExecutorSession.cpp - The executor's end of a session --------------===//

#include "Executor/Server/ExecutorSession.h"

#include "Executor/Glibc/DefaultLibraries.h"
#include "Executor/JIT/CatchScope.h"
#include "Executor/Server/CrashCapture.h"
#include "Executor/Server/Parking.h"
#include "Protocol/Services.h"
#include "System/Signals.h"
#include "outboard/Errors.h"

#include "llvm/Config/llvm-config.h"
#include "llvm/Support/BuryPointer.h"

#include <unistd.h>

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

ExecutorSession::ExecutorSession(std::unique_ptr<Transport> Wire,
                                 const ServeOptions &Options,
                                 std::unique_ptr<Transport> NewRing)
    : OnEnd(Options.OnEnd), Limits(Options), Ring(std::move(NewRing)),
      Controller(new Channel(Role::Executor, std::move(Wire), *this, Limits)) {
  ::pthread_sigmask(SIG_BLOCK, nullptr, &InheritedMask);
  std::ignore = ::getentropy(&Token, sizeof(Token));
  Table.provide(*this);
  Table.publish<service::AcceptSignature, &ExecutorSession::accept>(
      service::Accept);
  Table.publish<void(), &ExecutorSession::catchExceptions>(
      service::CatchExceptions);
  Table.publishAddress(service::Token, &Token);
  Table.publishAddress(service::DispatchContext, this);
  Table.publishAddress(service::DispatchFunction, dispatch);
  for (const auto &[Name, Address] : Options.BootstrapSymbols)
    Table.publishAddress(Name, Address);
}

SetupInfo ExecutorSession::describe() const {
  SetupInfo Setup{
      LLVM_HOST_TRIPLE, uint64_t(::getpagesize()), {}, Table.symbols()};
  Setup.setNumber(service::VersionKey, service::Version);
  Setup.setNumber(service::PidKey, ::getpid());
  Setup.setNumber(service::TokenKey, Token);
  Setup.setNumber(service::ThreadLocalBlockKey, ownThreadLocalOffset());
  if (IsConfined)
    Setup.setNumber(service::ConfinedKey, 1);
  if (Ring)
    Setup.setNumber(service::RingKey, service::RingVersion);
  return Setup;
}

Error ExecutorSession::run() {
  Controller->sendSetup(asBytes(describe().encode()));
  while (std::optional<Frame> Call = Controller->serve())
    takeCheckpoint(*Call);
  Controller->join();
  if (Ending.Kind == OutcomeKind::Exited)
    return Error::success();
  return make_error<SessionEnded>(Ending);
}

ExecutorAddrRange ExecutorSession::accept(uint64_t Version, uint64_t Flags,
                                          uint64_t MaxFrameBytes) {
  bool WantsRing = Flags & service::UseRing;
  if (HasHadCall || (WantsRing && !Ring)) {
    Controller->reject(HasHadCall
                           ? "extensions must be accepted in the first call"
                           : "the ring was accepted but never offered");
    return {};
  }
  HasHadCall = PeerIsOutboard = true;
  UsesRing = WantsRing;
  IsOneProgram = Flags & service::OneProgram;
  if (Flags & service::BufferLines)
    ::setlinebuf(stdout);
  Controller->peerIsOutboard();
  Controller->setMaxFrameBytes(Limits.MaxFrameBytes = MaxFrameBytes);
  if (!IsOneProgram) {
    becomeJIT();
    return Offered.reserveForJIT();
  }
  Offered.program().allow();
  if (Process)
    Process->becomeProgram();
  return {};
}

void ExecutorSession::offerLibraries() {
  ProvidesDefaultLibraries = true;
  Offered.publishForLibraries();
}

void ExecutorSession::becomeJIT() const {
  if (ProvidesDefaultLibraries)
    openDefaultLibraries();
}

/// The Result of accept() must have left by the old transport.
void ExecutorSession::completeHandshake() {
  if (UsesRing)
    Controller->replaceTransport(std::move(Ring));
  Ring.reset();
  if (!IsOneProgram)
    Controller->allowThreads();
}

/// This runs only if the call couldn't run alone.
static Expected<bool> refuseCheckpoint(uint64_t, bool) { return false; }

void ExecutorSession::offerCheckpoints(Host &NewProcess) {
  Process = &NewProcess;
  Offered.publishForCheckpoints();
  Table.publish<service::CheckpointSignature, refuseCheckpoint>(
      service::Checkpoint);
  CheckpointTag = Table.symbols().at(service::Checkpoint).getValue();
}

void ExecutorSession::takeCheckpoint(const Frame &Call) {
  uint64_t Number = 0;
  bool AllowThreads = false;
  if (!PeerIsOutboard || IsOneProgram ||
      !decodeSPS<uint64_t, bool>(bytesOf(Call.Payload), Number, AllowThreads))
    return Controller->reject("a checkpoint was asked for out of turn, or with "
                              "malformed arguments");
  Expected<bool> IsRevived = Process->park(Number, AllowThreads);
  if (IsRevived && *IsRevived)
    return;
  if (IsRevived)
    *IsRevived = true;
  std::string Result = encodeSPS<sps::SPSExpected<bool>>(
      sps::detail::toSPSSerializable(std::move(IsRevived)));
  Controller->sendResult(Call,
                         WrapperBuffer::copyFrom(Result.data(), Result.size()));
}

void ExecutorSession::dropChannel(bool HadOtherThreads) {
  if (HadOtherThreads)
    return BuryPointer(std::move(Controller));
  Controller->disown();
  Controller.reset();
}

void ExecutorSession::reconnect(std::unique_ptr<Transport> Wire, bool IsRing) {
  IsForkedChild = false;
  UsesRing = IsRing;
  Offered.revived();
  // Or the controller could take another fork for this one.
  std::ignore = ::getentropy(&Token, sizeof(Token));
  Controller.reset(new Channel(Role::Executor, std::move(Wire), *this, Limits));
  Controller->peerIsOutboard();
  Controller->allowThreads();

  // The rest is as in the first process's.
  SetupInfo Setup{LLVM_HOST_TRIPLE, uint64_t(::getpagesize())};
  Setup.setNumber(service::PidKey, ::getpid());
  Setup.setNumber(service::TokenKey, Token);
  Controller->sendSetup(asBytes(Setup.encode()));
}

/// Gives a key whose value, if its thread ends, is a session to end with it.
static pthread_key_t makeCallKey(void (*OnThreadEnd)(void *)) {
  pthread_key_t Key = 0;
  ::pthread_key_create(&Key, OnThreadEnd);
  return Key;
}

WrapperBuffer ExecutorSession::runWrapper(const Frame &Call) {
  static const pthread_key_t InCall = makeCallKey([](void *Session) {
    if (auto &Self = *static_cast<ExecutorSession *>(Session);
        !Self.IsForkedChild)
      Self.Controller->hangUp("a called function ended its thread, as with "
                              "pthread_exit(), and so can never return");
  });
  // A worker is one of the code's threads only while it runs the code.
  std::optional<BlockedSignals> AsWorker;
  if (::pthread_self() != ServingThread && Offered.runsUsersCode(Call.Tag)) {
    AsWorker.emplace(InheritedMask);
    ::pthread_sigmask(SIG_SETMASK, &InheritedMask, nullptr);
  }

  SampledCall Running;
  ::pthread_setspecific(InCall, this);
  WrapperBuffer Result;
  auto Run = [&] {
    Result =
        WrapperBuffer(ExecutorAddr(Call.Tag).toPtr<ServiceTable::Wrapper *>()(
            Call.Payload.data(), Call.Payload.size()));
  };
  // A service knows where its own frames end.
  if (CatchesExceptions && !Table.findName(Call.Tag))
    CatchScope::run(Run);
  else
    Run();
  ::pthread_setspecific(InCall, nullptr);
  if (IsForkedChild) {
    errs() << "executor: error: a forked child returned from the function that "
              "the controller called; it must end with exit() or _exit()\n";
    ::_exit(1);
  }
  return Result;
}

void ExecutorSession::runAndAnswer(const Frame &Call) {
  if (!CatchesExceptions)
    return Controller->sendResult(Call, runWrapper(Call));
  CatchScope Scope;
  WrapperBuffer Result = runWrapper(Call);
  if (Scope.caught().empty())
    Controller->sendResult(Call, Result);
  else
    Controller->sendThrown(Call, Scope.caught());
}

[[gnu::flatten]] void ExecutorSession::handleCall(Frame Call) {
  bool IsHandshake =
      !HasHadCall && Call.Tag == Table.symbols().at(service::Accept).getValue();
  if (!HasHadCall && !IsHandshake) {
    HasHadCall = true;
    becomeJIT();
    Controller->allowThreads();
  }
  if (Call.Tag == 0)
    return Controller->reject("got a call to address zero");
  ServiceTable::CallScope Scope(Table);
  if (std::optional<StringRef> Name =
          Table.findMismatch(Call.Tag, bytesOf(Call.Payload)))
    return Controller->reject("the arguments to " + Name->str() +
                              " are malformed: they are cut short, or have a "
                              "count larger than the payload");

  runAndAnswer(Call);
  if (IsHandshake)
    completeHandshake();
  // Such a session has no other reader, so the channel is quiet from here on.
  else if (IsOneProgram && Offered.program().isPrepared())
    Offered.program().run();
}

WrapperBuffer ExecutorSession::call(uint64_t Tag, ArrayRef<char> Arguments) {
  if (IsForkedChild)
    return WrapperBuffer::createOutOfBandError(
        "a forked child can't call the controller");
  // The controller is holding back every link, so a lazy call would never land.
  if (Parking::isBusy())
    return WrapperBuffer::createOutOfBandError(
        "a fork handler can't call the controller during a checkpoint");
  Channel::Reply Reply = Controller->call(Tag, Arguments);
  if (!Reply)
    return WrapperBuffer::createOutOfBandError(toString(Reply.takeError()));
  return std::move(*Reply);
}

ServiceTable::RawResult ExecutorSession::dispatch(void *Context,
                                                  const void *Tag,
                                                  const char *Arguments,
                                                  size_t Size) {
  return static_cast<ExecutorSession *>(Context)
      ->call(ExecutorAddr::fromPtr(Tag).getValue(), {Arguments, Size})
      .release();
}

void ExecutorSession::hangUpForExit() {
  IsExiting = true;
  Controller->hangUp();
}

Outcome ExecutorSession::outcomeOf(const CloseReason &Why) const {
  Outcome Result{.Kind = OutcomeKind::Exited, .Orderly = Why.isOrderly()};
  switch (Why.What) {
  case CloseReason::HungUp:
  case CloseReason::PeerHungUp:
    Result.Message = "the session was hung up";
    break;
  case CloseReason::PeerError:
    Result.Kind = OutcomeKind::PeerError;
    Result.Message = "the controller hung up with an error: " + Why.Message;
    break;
  case CloseReason::ProtocolError:
    Result.Kind = OutcomeKind::ProtocolError;
    Result.Message = "protocol error: " + Why.Message;
    break;
  case CloseReason::Lost:
    // A stock controller never sends Hangup.
    if (PeerIsOutboard || Why.CallsWerePending || !Why.Message.empty())
      Result.Kind = OutcomeKind::Disconnected;
    Result.Message = "the controller disconnected without a Hangup" +
                     (Why.Message.empty() ? "" : ": " + Why.Message);
    break;
  }
  return Result;
}

void ExecutorSession::handleClose(const CloseReason &Why) {
  // The main thread must stay parked while another is in exit(): if it left
  // run(), it would end the process with a status of its own.
  if (IsExiting)
    return;
  Ending = outcomeOf(Why);
  if (OnEnd)
    OnEnd(Ending);
  Controller->finish(Ending);
}

Error serve(std::unique_ptr<Transport> ToController,
            const ServeOptions &Options) {
  return ExecutorSession(std::move(ToController), Options).run();
}

} // namespace outboard
