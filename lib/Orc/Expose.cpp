//===- Expose.cpp - Functions that the executor calls here ----------------===//

#include "Orc/JITState.h"
#include "Orc/LongDoubles.h"
#include "Protocol/Services.h"
#include "Protocol/Signatures.h"
#include "outboard/Call.h"

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

/// \p Description is what that service takes after the tag.
template <typename Signature, typename T>
static Expected<ExecutorAddr> makeThunk(RemoteExecutor &Remote,
                                        StringRef Service, const T &Description,
                                        ExposedFunctions::Callee Callee) {
  Session &TheSession = *ExecutorAccess::session(Remote);
  if (TheSession.isInherited())
    return make_error<SessionEnded>(inheritedOutcome());
  // It may be what a link has just failed for.
  if (auto JIT = ExecutorAccess::jit(Remote)->lock();
      JIT && !TheSession.isOnOwnThread())
    JIT->Failures.awaitAndTakeBack();
  uint64_t Tag = TheSession.exposed().add(std::move(Callee));
  Resources &Contents = TheSession.resources();
  // Both kinds of thunk are dealt out from the same pages.
  std::unique_lock Turn = Contents.takeTurn(service::MakeThunk);
  return Contents.addOutOfTurn<Signature, ExecutorAddr>(
      {Contents.newKey(), "an exposed function"}, Service, Tag, Description);
}

Expected<ExecutorAddr>
detail::expose(RemoteExecutor &Remote, CallShape Shape, RunOn Thread,
               unique_function<WrapperBuffer(ArrayRef<char>)> Handler) {
  return makeThunk<service::MakeThunkSignature>(
      Remote, service::MakeThunk, Shape.encode(),
      {std::move(Handler), Thread == RunOn::Reader});
}

WrapperBuffer detail::mismatchedArguments() {
  return WrapperBuffer::createOutOfBandError(
      "the arguments don't fit the signature of the controller's function");
}

/// Gives each parameter's bytes, which stay in \p Payload. False unless that
/// holds just those.
static bool splitArguments(ArrayRef<CType> Parameters,
                           MutableArrayRef<char> Payload,
                           SmallVectorImpl<MutableArrayRef<char>> &Arguments) {
  size_t End = 0;
  auto Take = [&](uint64_t Size, size_t Alignment, MutableArrayRef<char> &To) {
    End = alignTo(End, Alignment);
    if (End > Payload.size() || Size > Payload.size() - End)
      return false;
    To = Payload.slice(std::exchange(End, End + Size), Size);
    return true;
  };
  for (const CType &Type : Parameters) {
    if (!Take(slotBytes(Type), sizeof(uint64_t), Arguments.emplace_back()))
      return false;
    Arguments.back() = Arguments.back().take_front(Type.size());
  }
  for (auto [Type, Bytes] : zip_equal(Parameters, Arguments)) {
    if (Type.kind() != CType::String && !isSpan(Type))
      continue;
    if (!Take(detail::fromBytes<uint64_t>(Bytes.data()), ContentsAlignment,
              Bytes))
      return false;
    if (isSpan(Type) ? Bytes.size() % Type.members().front().size()
                     : !Bytes.empty() && Bytes.back())
      return false;
    if (Type.kind() == CType::String)
      Bytes = Bytes.empty() ? MutableArrayRef<char>() : Bytes.drop_back();
  }
  return End == Payload.size();
}

static WrapperBuffer runDynamic(const CSignature &Signature,
                                LongDoubleConverter Formats,
                                DynamicCallee &Callee, ArrayRef<char> Payload) {
  // It is the frame's own, and from malloc if it holds more than a word.
  SmallVector<MutableArrayRef<char>, 8> Arguments;
  if (!splitArguments(Signature.Parameters,
                      {const_cast<char *>(Payload.data()), Payload.size()},
                      Arguments))
    return detail::mismatchedArguments();

  SmallVector<std::pair<const CType *, MutableArrayRef<char>>, 2> Changed;
  size_t ResultBytes = slotBytes(Signature.Result), Size = ResultBytes;
  for (auto [Type, Bytes] : zip_equal(Signature.Parameters, Arguments)) {
    Formats.toHost(Type, Bytes);
    if (Type.kind() == CType::MutableSpan)
      Size += Changed.emplace_back(&Type, Bytes).second.size();
  }
  WrapperBuffer Reply = WrapperBuffer::allocate(Size);
  char *Next = std::fill_n(Reply.data(), ResultBytes, 0);
  MutableArrayRef<char> Result(Reply.data(), Signature.Result.size());
  Callee(Result, Arguments);
  Formats.toExecutor(Signature.Result, Result);
  for (auto [Type, Bytes] : Changed) {
    Formats.toExecutor(*Type, Bytes);
    Next = llvm::copy(Bytes, Next);
  }
  return Reply;
}

Expected<ExecutorAddr> expose(RemoteExecutor &Remote, CSignature Signature,
                              DynamicCallee Callee, RunOn Thread) {
  Expected<std::string> Encoded = encodeSignature(Signature);
  if (!Encoded)
    return Encoded.takeError();
  if (Error Err = ExecutorAccess::session(Remote)->launched().require(
          service::MakeDynamicThunk, "exposed functions with structs, strings, "
                                     "spans or a run-time signature"))
    return Err;
  StringRef Triple = Remote.getTargetTriple().str();
  if (Error Err = LongDoubleConverter::check(Signature, Triple))
    return Err;
  LongDoubleConverter Formats(Signature, Triple);
  auto Handler = [Signature = std::move(Signature), Formats,
                  Callee = std::move(Callee)](ArrayRef<char> Payload) mutable {
    return runDynamic(Signature, Formats, Callee, Payload);
  };
  return makeThunk<service::MakeDynamicThunkSignature>(
      Remote, service::MakeDynamicThunk, *Encoded,
      {std::move(Handler), Thread == RunOn::Reader});
}

RemoteExecutor &caller() {
  const CallOrigin *Origin = ExecutorAccess::callOrigin();
  if (!Origin || !Origin->Remote)
    reportFatalUsageError("outboard::caller() was used outside an exposed "
                          "function, or after its executor was destroyed");
  return *Origin->Remote;
}

} // namespace outboard
