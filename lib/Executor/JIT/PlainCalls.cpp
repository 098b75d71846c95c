//===- PlainCalls.cpp - Calling a C function of any signature -------------===//
///
/// \file
/// A C function ignores the registers and the stack that it has no parameters
/// for. So one type of pointer can call them all: it fills every argument
/// register, passes the stack's words as one structure, and returns both result
/// registers. It is variadic so that printf() and its like work too.
///
//===----------------------------------------------------------------------===//

#include "Executor/Server/ExecutorSession.h"
#include "Protocol/Services.h"
#include "outboard/detail/PlainCall.h"

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

using detail::CallShape;

namespace {
struct Request {
  uint64_t Callee, Shape;
};
/// In rax and xmm0.
struct ResultRegisters {
  uint64_t Integer;
  double Float;
};
using AnyFunction = ResultRegisters(...);
} // namespace

static bool isPlainCall(ArrayRef<char> Bytes) {
  Request Head;
  if (Bytes.size() < sizeof(Head))
    return false;
  std::memcpy(&Head, Bytes.data(), sizeof(Head));
  CallShape Shape = CallShape::decode(Head.Shape);
  return Shape.isValid() && Shape.What != CallShape::Wrapper &&
         Bytes.size() == sizeof(Head) + Shape.words() * sizeof(uint64_t);
}

template <typename T, size_t Size>
static std::array<T, Size> takeWords(const char *&Next, unsigned Count) {
  std::array<T, Size> Words{};
  for (unsigned I = 0; I != Count; ++I, Next += sizeof(T))
    std::memcpy(&Words[I], Next, sizeof(T));
  return Words;
}

static ExecutorSession::RawResult callFunction(const char *Next, size_t) {
  Request Head;
  std::memcpy(&Head, Next, sizeof(Head));
  Next += sizeof(Head);
  CallShape Shape = CallShape::decode(Head.Shape);
  auto I = takeWords<uint64_t, CallShape::MaxIntegers>(Next, Shape.Integers);
  auto F = takeWords<double, CallShape::MaxFloats>(Next, Shape.Floats);
  auto Call = [&](const auto &...Stack) {
    return ExecutorAddr(Head.Callee)
        .toPtr<AnyFunction *>()(I[0], I[1], I[2], I[3], I[4], I[5], F[0], F[1],
                                F[2], F[3], F[4], F[5], F[6], F[7], Stack...);
  };
  ResultRegisters Result =
      Shape.OnStack ? Call(takeWords<uint64_t, CallShape::MaxOnStack>(
                          Next, Shape.OnStack))
                    : Call();
  uint64_t Word = Shape.What == CallShape::ReturnsFloat
                      ? detail::toWord(Result.Float)
                      : Result.Integer;
  return WrapperBuffer::copyFrom(reinterpret_cast<const char *>(&Word),
                                 sizeof(Word))
      .release();
}

void publishPlainCalls(ExecutorSession &S) {
  S.publishAddress(service::CallFunction, callFunction);
  S.addCheck(service::CallFunction, isPlainCall);
}

} // namespace outboard
