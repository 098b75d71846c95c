//===- SPSCall.h - Both halves of an SPS call -------------------*- C++ -*-===//
///
/// \file
/// Not part of the public interface; templates in it need this.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_DETAIL_SPSCALL_H
#define OUTBOARD_DETAIL_SPSCALL_H

#include "outboard/detail/SPSShape.h"

#include "llvm/ExecutionEngine/Orc/Shared/WrapperFunctionUtils.h"

namespace outboard::detail {

template <typename T>
using Fallible =
    std::conditional_t<std::is_void_v<T>, llvm::Error, llvm::Expected<T>>;

template <typename Signature, typename... Ts>
sps::WrapperFunctionBuffer encodeArguments(const Ts &...Arguments) {
  using List = typename SPSSignature<Signature>::Arguments;
  auto Bytes = sps::WrapperFunctionBuffer::allocate(List::size(Arguments...));
  sps::SPSOutputBuffer Out(Bytes.data(), Bytes.size());
  List::serialize(Out, Arguments...);
  return Bytes;
}

/// How a result with a given tag is held while it is read, and what it becomes.
/// An error that the callee returned joins those of the call itself.
template <typename Tag, typename T> struct ResultForm {
  using WireTag = Tag;
  T Wire{};
  Fallible<T> take() { return std::move(Wire); }
};
template <typename Tag, typename T>
struct ResultForm<sps::SPSExpected<Tag>, T> {
  using WireTag = sps::SPSExpected<Tag>;
  sps::detail::SPSSerializableExpected<T> Wire;
  Fallible<T> take() {
    return sps::detail::fromSPSSerializable(std::move(Wire));
  }
};
template <> struct ResultForm<sps::SPSError, void> {
  using WireTag = sps::SPSError;
  sps::detail::SPSSerializableError Wire;
  llvm::Error take() {
    return sps::detail::fromSPSSerializable(std::move(Wire));
  }
};
template <> struct ResultForm<void, void> {
  using WireTag = sps::SPSEmpty;
  sps::SPSEmpty Wire;
  llvm::Error take() { return llvm::Error::success(); }
};

/// \p OnMalformed gives the Error for bytes that don't fit the signature.
template <typename Signature, typename T, typename Fn>
Fallible<T> decodeResult(llvm::Expected<sps::WrapperFunctionBuffer> Reply,
                         Fn &&OnMalformed) {
  if (!Reply)
    return Reply.takeError();
  if (const char *Message = Reply->getOutOfBandError())
    return llvm::createStringError(llvm::Twine(Message));

  using Form = ResultForm<typename SPSSignature<Signature>::Result, T>;
  Form Result;
  sps::SPSInputBuffer In(Reply->data(), Reply->size());
  if (!SPSSignature<Signature>::checkResult({Reply->data(), Reply->size()}) ||
      !sps::SPSArgList<typename Form::WireTag>::deserialize(In, Result.Wire))
    return OnMalformed();
  return Result.take();
}

} // namespace outboard::detail

#endif // OUTBOARD_DETAIL_SPSCALL_H
