//===- Call.cpp - Typed calls, in both directions -------------------------===//

#include "outboard/Call.h"
#include "Controller/Session.h"
#include "Orc/JITState.h"
#include "Protocol/Services.h"
#include "Support/Error.h"

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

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

template <typename Handler>
static void callAsync(Session &TheSession, ExecutorAddr Callee,
                      ArrayRef<char> Arguments, Deadline Until, Handler Then) {
  std::shared_ptr<ExecutorProcess> Process = TheSession.readyToCall(Until);
  Channel &Calls = Process->channel();
  if (Until.isNever()) {
    Calls.callAsync(Callee.getValue(), Arguments, std::move(Then));
    return;
  }
  auto Limit = std::make_shared<Expiry>();
  Limit->Monitor = TheSession.monitor().shared_from_this();
  std::optional<uint64_t> Pending = Calls.callAsync(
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

static ArrayRef<char> bytesOf(ArrayRef<uint64_t> Words) {
  return {reinterpret_cast<const char *>(Words.data()),
          Words.size() * sizeof(uint64_t)};
}

static Expected<uint64_t> wordIn(Session &TheSession, Channel::Reply Reply) {
  if (!Reply || Reply->size() != sizeof(uint64_t))
    return TheSession.current()->decode<uint64_t(), uint64_t>(
        service::CallFunction, std::move(Reply));
  uint64_t Word = 0;
  std::memcpy(&Word, Reply->data(), sizeof(Word));
  return Word;
}

/// The executor takes a call to address zero for a protocol error, but here it
/// is only a caller's slip.
static Error nullCallee() { return makeError("cannot call a null address"); }

static Expected<ExecutorAddr> serviceFor(Session &TheSession,
                                         ArrayRef<uint64_t> Words) {
  if (Words.front() == 0)
    return nullCallee();
  if (ExecutorAddr Service = TheSession.launched().callFunctionService())
    return Service;
  return TheSession.launched().bootstrapSymbol(service::CallFunction);
}

std::shared_ptr<Session> detail::sessionOf(RemoteExecutor &Remote) {
  return ExecutorAccess::session(Remote);
}

Expected<uint64_t> detail::callPlain(Session &TheSession,
                                     ArrayRef<uint64_t> Words, Deadline Until) {
  Expected<ExecutorAddr> Service = serviceFor(TheSession, Words);
  if (!Service)
    return Service.takeError();
  return wordIn(TheSession, TheSession.readyToCall(Until)->channel().call(
                                Service->getValue(), bytesOf(Words), Until));
}

void detail::callPlain(Session &TheSession, ArrayRef<uint64_t> Words,
                       Deadline Until, Continuation<uint64_t> Then) {
  Expected<ExecutorAddr> Service = serviceFor(TheSession, Words);
  if (!Service)
    return Then(Service.takeError());
  callAsync(
      TheSession, *Service, bytesOf(Words), Until,
      [&TheSession, Then = std::move(Then)](Channel::Reply Reply) mutable {
        Then(wordIn(TheSession, std::move(Reply)));
      });
}

Expected<WrapperBuffer> detail::callWrapper(Session &TheSession,
                                            ExecutorAddr Callee,
                                            const WrapperBuffer &Arguments,
                                            Deadline Until) {
  if (!Callee)
    return nullCallee();
  return TheSession.readyToCall(Until)->channel().call(
      Callee.getValue(), bytesOf(Arguments), Until);
}

void detail::callWrapper(Session &TheSession, ExecutorAddr Callee,
                         const WrapperBuffer &Arguments, Deadline Until,
                         Continuation<WrapperBuffer> Then) {
  if (!Callee)
    return Then(nullCallee());
  callAsync(TheSession, Callee, bytesOf(Arguments), Until, std::move(Then));
}

Error detail::mismatchedResult() {
  return makeError(
      "the wrapper function's result doesn't fit the signature of the call");
}

WrapperBuffer detail::mismatchedArguments() {
  return WrapperBuffer::createOutOfBandError(
      "the arguments don't fit the signature of the controller's function");
}

Expected<ExecutorAddr>
detail::expose(RemoteExecutor &Remote, CallShape Shape, RunOn Thread,
               unique_function<WrapperBuffer(ArrayRef<char>)> Handler) {
  Session &TheSession = *ExecutorAccess::session(Remote);
  if (TheSession.isInherited())
    return make_error<SessionEnded>(inheritedOutcome());
  // It may be what a link has just failed for.
  if (auto JIT = ExecutorAccess::jit(Remote)->lock();
      JIT && !TheSession.isOnOwnThread())
    JIT->Failures.awaitAndTakeBack();
  uint64_t Tag =
      TheSession.exposed().add({std::move(Handler), Thread == RunOn::Reader});
  Resources &Contents = TheSession.resources();
  return Contents.add<service::MakeThunkSignature, ExecutorAddr>(
      {Contents.newKey(), "an exposed function"}, service::MakeThunk, Tag,
      Shape.encode());
}

RemoteExecutor &caller() {
  const CallOrigin *Origin = ExecutorAccess::callOrigin();
  if (!Origin || !Origin->Remote)
    reportFatalUsageError("outboard::caller() was used outside an exposed "
                          "function, or after its executor was destroyed");
  return *Origin->Remote;
}

/// Asks one of the services that read a list of places for just one.
template <typename Signature, typename Place>
static Expected<std::string> readOne(Session &TheSession, StringRef Service,
                                     const Place &From) {
  Expected<std::vector<std::string>> Read =
      TheSession.ready()->call<Signature, std::vector<std::string>>(
          Service, ArrayRef(From));
  if (!Read)
    return Read.takeError();
  if (Read->size() != 1)
    return TheSession.current()->rejectResult(Service);
  return std::move(Read->front());
}

static Error nullSource() {
  return makeError("cannot read from a null address");
}

Error detail::read(RemoteExecutor &Remote, ExecutorAddr From, void *To,
                   size_t Size) {
  if (!From)
    return nullSource();
  Session &TheSession = *ExecutorAccess::session(Remote);
  Expected<std::string> Read = readOne<service::ReadBuffersSignature>(
      TheSession, service::Buffers.Read, ExecutorAddrRange(From, Size));
  if (!Read)
    return Read.takeError();
  if (Read->size() != Size)
    return TheSession.current()->rejectResult(service::Buffers.Read);
  std::memcpy(To, Read->data(), Size);
  return Error::success();
}

Expected<std::string> readString(RemoteExecutor &Remote, ExecutorAddr From) {
  if (!From)
    return nullSource();
  return readOne<service::ReadSignature<sps::SPSString>>(
      *ExecutorAccess::session(Remote), service::ReadStrings, From);
}

} // namespace outboard
