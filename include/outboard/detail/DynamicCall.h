//===- DynamicCall.h - Calls that send their signature ----------*- C++ -*-===//
///
/// \file
/// Not part of the public interface; templates in it need this.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_DETAIL_DYNAMICCALL_H
#define OUTBOARD_DETAIL_DYNAMICCALL_H

#include "outboard/Arguments.h"
#include "outboard/Deadline.h"

#include "llvm/ADT/FunctionExtras.h"
#include "llvm/Support/Error.h"

#include <functional>
#include <span>

namespace outboard::detail {

class Session;

template <typename T> inline constexpr size_t SizeOf = sizeof(T);
template <> inline constexpr size_t SizeOf<void> = 0;

/// A signature that has been checked and encoded, once for all its calls.
struct Prototype {
  explicit Prototype(CSignature Signature);

  /// Never destroyed, since a call may be made during exit().
  template <typename Result, typename... Params> static const Prototype &of() {
    static const auto *const Only =
        new Prototype({CType::of<Result>(), {CType::of<Params>()...}});
    return *Only;
  }

  CSignature Signature;
  /// One of these is empty.
  std::string Encoded, Problem;
};

struct DynamicCall {
  const Prototype &Type;
  llvm::orc::ExecutorAddr Callee;
  llvm::ArrayRef<CArgument> Arguments;
  std::optional<CArgument> Result;
  Deadline Until;
  Duration *Elapsed;
};

llvm::Error callDynamic(Session &TheSession, const DynamicCall &Call);
void callDynamic(Session &TheSession, const DynamicCall &Call,
                 llvm::unique_function<void(llvm::Error)> Then);

/// How an exposed function gets a parameter of type \p T.
template <typename T> struct Received {
  static_assert(!std::is_pointer_v<T>,
                "an exposed function takes a pointer as an ExecutorAddr, or "
                "what it points to as a StringRef or an ArrayRef");
  static CType type() { return CType::of<T>(); }
  static T from(llvm::ArrayRef<char> Bytes) {
    return fromBytes<T>(Bytes.data());
  }
};

template <typename Text> struct ReceivedString {
  static CType type() { return CType::String; }
  static Text from(llvm::ArrayRef<char> Bytes) {
    if constexpr (std::is_pointer_v<Text>)
      return Bytes.data();
    else
      return Text(std::string_view(Bytes.data(), Bytes.size()));
  }
};
template <> struct Received<const char *> : ReceivedString<const char *> {};
template <>
struct Received<llvm::StringRef> : ReceivedString<llvm::StringRef> {};
template <>
struct Received<std::string_view> : ReceivedString<std::string_view> {};
template <> struct Received<std::string> : ReceivedString<std::string> {};

template <typename View, typename Element> struct ReceivedSpan {
  static_assert(std::is_trivially_copyable_v<Element>);
  static CType type() {
    // Only its size and alignment matter, so any struct will do.
    CType Bytes = CType::structOf(
        {CType::arrayOf(CType::UInt8, sizeof(Element))}, alignof(Element));
    return std::is_const_v<Element> ? CType::spanOf(Bytes)
                                    : CType::mutableSpanOf(Bytes);
  }
  static View from(llvm::MutableArrayRef<char> Bytes) {
    return View(reinterpret_cast<Element *>(Bytes.data()),
                Bytes.size() / sizeof(Element));
  }
};
template <typename T>
struct Received<llvm::ArrayRef<T>> : ReceivedSpan<llvm::ArrayRef<T>, const T> {
};
template <typename T>
struct Received<llvm::MutableArrayRef<T>>
    : ReceivedSpan<llvm::MutableArrayRef<T>, T> {};
template <typename T>
struct Received<std::span<T>> : ReceivedSpan<std::span<T>, T> {};

/// Takes apart the std::function that a callable would deduce.
template <typename Callable> struct ExposedSignature;
template <typename Result, typename... Params>
struct ExposedSignature<std::function<Result(Params...)>> {
  static_assert(!std::is_pointer_v<Result>,
                "an exposed function returns a pointer as an ExecutorAddr");

  static CSignature get() {
    return {CType::of<Result>(), {Received<std::decay_t<Params>>::type()...}};
  }

  template <typename Fn>
  static void apply(Fn &Callee, llvm::MutableArrayRef<char> ResultBytes,
                    llvm::ArrayRef<llvm::MutableArrayRef<char>> Arguments) {
    auto Call = [&]<size_t... I>(std::index_sequence<I...>) {
      return Callee(Received<std::decay_t<Params>>::from(Arguments[I])...);
    };
    if constexpr (std::is_void_v<Result>) {
      Call(std::index_sequence_for<Params...>());
    } else {
      Result Value = Call(std::index_sequence_for<Params...>());
      std::memcpy(ResultBytes.data(), &Value, sizeof(Value));
    }
  }
};

} // namespace outboard::detail

#endif // OUTBOARD_DETAIL_DYNAMICCALL_H
