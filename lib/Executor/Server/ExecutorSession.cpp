//===- ExecutorSession.cpp - The executor's end of a session --------------===//

#include "Executor/Server/ExecutorSession.h"
#include "Executor/JIT/ThreadLocals.h"
#include "Protocol/Services.h"
#include "outboard/Errors.h"

#include "llvm/Config/llvm-config.h"

#include <unistd.h>

#include "llvm/Support/SaveAndRestore.h"

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

namespace {
/// A wrapper function gets no context, so it finds its call through the thread.
struct RunningCall {
  ExecutorSession &Owner;
  unique_function<void()> AfterReply;
};
} // namespace
static thread_local RunningCall *Running = nullptr;

ExecutorSession::ExecutorSession(std::unique_ptr<Transport> Frames,
                                 const ServeOptions &Options,
                                 std::unique_ptr<Transport> NewRing)
    : OnEnd(Options.OnEnd), Ring(std::move(NewRing)),
      Controller(Role::Executor, std::move(Frames), *this, Options) {
  ::pthread_sigmask(SIG_BLOCK, nullptr, &InheritedMask);
  Setup.Triple = LLVM_HOST_TRIPLE;
  Setup.PageSize = ::getpagesize();
  Setup.setNumber(service::VersionKey, service::Version);
  Setup.setNumber(service::PidKey, ::getpid());
  std::ignore = ::getentropy(&Token, sizeof(Token));
  Setup.setNumber(service::TokenKey, Token);
  publishAddress(service::Token, &Token);
  if (Ring)
    Setup.setNumber(service::RingKey, service::RingVersion);

  publishAddress(service::DispatchContext, this);
  publishAddress(service::DispatchFunction, dispatch);
  publish<service::AcceptSignature, accept>(service::Accept);
  AcceptAddress = Setup.Symbols[service::Accept].getValue();
  publishStockServices(*this);
  publishMemoryAccess(*this);
  publishArena(*this);
  publishPlainCalls(*this);
  publishProgramLoader(*this);
  publishThunks(*this);

  publishSharedBuffers(*this);
  publishUnwindTable(*this);
  publishThreadLocals(*this);
  publishInitializers(*this);
  publishDebugging(*this);
  for (const auto &[Name, Address] : Options.BootstrapSymbols)
    publishAddress(Name, Address);
}

ExecutorSession::~ExecutorSession() {
  // Freeing memory runs its actions, which are services like any other.
  RunningCall Shutdown{*this};
  SaveAndRestore AsCall(Running, &Shutdown);
  for (auto &Service : reverse(Adopted))
    consumeError(Service->shutdown());
}

ExecutorSession &ExecutorSession::current() {
  assert(Running && "not inside a call");
  return Running->Owner;
}

void ExecutorSession::adopt(std::unique_ptr<ExecutorBootstrapService> Service) {
  Service->addBootstrapSymbols(Setup.Symbols);
  Adopted.push_back(std::move(Service));
}

void ExecutorSession::addCheck(StringRef Name, ArgumentCheck Passes) {
  auto &Symbol = *Setup.Symbols.find(Name);
  Checks.push_back({Symbol.second.getValue(), Passes, Symbol.first()});
}

Error ExecutorSession::run() {
  sort(Checks,
       [](const Check &L, const Check &R) { return L.Address < R.Address; });
  Controller.sendSetup(asBytes(Setup.encode()));
  Controller.serve();
  Controller.join();
  if (Ending.Kind == OutcomeKind::Exited)
    return Error::success();
  return make_error<SessionEnded>(Ending);
}

ExecutorAddrRange ExecutorSession::accept(uint64_t Version, uint64_t Flags,
                                          uint64_t MaxFrameBytes) {
  ExecutorSession &Self = current();
  bool WantsRing = Flags & service::UseRing;
  if (Self.HasHadCall || (WantsRing && !Self.Ring)) {
    Self.Controller.reject(Self.HasHadCall
                               ? "extensions must be accepted in the first call"
                               : "the ring was accepted but never offered");
    return {};
  }
  Self.HasHadCall = Self.PeerIsOutboard = true;
  Self.UsesRing = WantsRing;
  Self.IsOneProgram = Flags & service::OneProgram;
  if (Flags & service::BufferLines)
    ::setlinebuf(stdout);
  Self.Controller.peerIsOutboard();
  Self.Controller.setMaxFrameBytes(MaxFrameBytes);
  Self.runAfterReply([&Self] {
    if (Self.UsesRing)
      Self.Controller.replaceTransport(std::move(Self.Ring));
    Self.Ring.reset();
    if (!Self.IsOneProgram)
      Self.Controller.allowThreads(Self.InheritedMask);
  });
  if (Self.IsOneProgram)
    return {};
  // First, or the arena would take the place just below the thread pointer.
  Self.state<ThreadLocals>().reserve();
  return Self.Memory.reserve();
}

void ExecutorSession::runAfterReply(unique_function<void()> Next) {
  Running->AfterReply = std::move(Next);
}

void ExecutorSession::handleCall(Frame Call) {
  if (!HasHadCall && Call.Tag != AcceptAddress) {
    HasHadCall = true;
    Controller.allowThreads(InheritedMask);
  }
  if (Call.Tag == 0)
    return Controller.reject("got a call to address zero");
  if (Call.Tag >= Checks.front().Address && Call.Tag <= Checks.back().Address) {
    auto Guard = partition_point(
        Checks, [&](const Check &C) { return C.Address < Call.Tag; });
    if (Guard->Address == Call.Tag && !Guard->Passes(bytesOf(Call.Payload)))
      return Controller.reject("the arguments to " + Guard->Name.str() +
                               " are malformed: they are cut short, or have a "
                               "count larger than the payload");
  }

  RunningCall This{*this, nullptr};
  RunningCall *Outer = std::exchange(Running, &This);
  WrapperBuffer Result(ExecutorAddr(Call.Tag).toPtr<Wrapper>()(
      Call.Payload.data(), Call.Payload.size()));
  // Only the parent answers. The child has nothing to return to.
  if (IsForkedChild)
    ::_exit(0);
  Controller.sendResult(Call.Sequence, Result);
  if (This.AfterReply)
    This.AfterReply();
  Running = Outer;
}

WrapperBuffer ExecutorSession::callController(uint64_t Tag,
                                              ArrayRef<char> Arguments) {
  if (IsForkedChild)
    return WrapperBuffer::createOutOfBandError(
        "a forked child can't call the controller");
  Channel::Reply Reply = Controller.call(Tag, Arguments);
  if (!Reply)
    return WrapperBuffer::createOutOfBandError(toString(Reply.takeError()));
  return std::move(*Reply);
}

ExecutorSession::RawResult ExecutorSession::dispatch(void *Context,
                                                     const void *Tag,
                                                     const char *Arguments,
                                                     size_t Size) {
  return static_cast<ExecutorSession *>(Context)
      ->callController(ExecutorAddr::fromPtr(Tag).getValue(), {Arguments, Size})
      .release();
}

void ExecutorSession::hangUpForExit() {
  IsExiting = true;
  Controller.hangUp();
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
  Controller.finish(Ending);
}

Error serve(std::unique_ptr<Transport> ToController,
            const ServeOptions &Options) {
  return ExecutorSession(std::move(ToController), Options).run();
}

} // namespace outboard
