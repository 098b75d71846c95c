//===- Call.cpp - Plain and wrapper calls to the executor -----------------===//

#include "outboard/Call.h"
#include "Controller/Session.h"
#include "Orc/ExecutorAccess.h"
#include "Protocol/Services.h"
#include "Support/Error.h"

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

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
  TheSession.callAsync(
      *Service, bytesOf(Words), Until,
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
  TheSession.callAsync(Callee, bytesOf(Arguments), Until, std::move(Then));
}

Error detail::mismatchedResult() {
  return makeError(
      "the wrapper function's result doesn't fit the signature of the call");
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
  return argumentError("cannot read from a null address");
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
