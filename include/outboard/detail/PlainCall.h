//===- PlainCall.h - C arguments as machine words ---------------*- C++ -*-===//
///
/// \file
/// Not part of the public interface; templates in it need this.
///
/// On x86-64 every scalar argument is one word: the first six integers and the
/// first eight floating-point values go in registers, and the rest on the
/// stack. The signature is known here, so the words are sorted here, at compile
/// time, and all that the executor needs to know is how many there are of each.
/// AArch64 has registers for two more integers, so it is also told which of the
/// stack's words those are.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_DETAIL_PLAINCALL_H
#define OUTBOARD_DETAIL_PLAINCALL_H

#include "llvm/ExecutionEngine/Orc/Shared/ExecutorAddress.h"

#include <array>
#include <cstring>
#include <functional>

namespace outboard::detail {

/// As it is on the wire. The words follow in the order of these counts.
struct CallShape {
  static constexpr unsigned MaxIntegers = 6, MaxFloats = 8, MaxOnStack = 128;

  enum Kind : uint8_t {
    ReturnsInteger = 0,
    ReturnsFloat = 1,
    /// Takes and returns a buffer of bytes. The counts are zero.
    Wrapper = 2,
  };

  uint8_t Integers = 0, Floats = 0, OnStack = 0;
  Kind What = ReturnsInteger;
  /// How many of the stack's floating-point words precede those integers: all
  /// of them, if there is no such integer.
  uint8_t FloatsBeforeSeventh = 0, FloatsBeforeEighth = 0;

  constexpr bool isSeventhOrEighthInteger(unsigned StackWord) const {
    return Integers == MaxIntegers && (StackWord == FloatsBeforeSeventh ||
                                       StackWord == FloatsBeforeEighth + 1U);
  }
  constexpr unsigned words() const { return Integers + Floats + OnStack; }
  constexpr bool isValid() const {
    return Integers <= MaxIntegers && Floats <= MaxFloats &&
           OnStack <= MaxOnStack && What <= Wrapper;
  }
  constexpr uint64_t encode() const {
    return Integers | Floats << 8 | OnStack << 16 | uint64_t(What) << 24 |
           uint64_t(FloatsBeforeSeventh) << 32 |
           uint64_t(FloatsBeforeEighth) << 40;
  }
  static constexpr CallShape decode(uint64_t Word) {
    return {uint8_t(Word),    uint8_t(Word >> 8),  uint8_t(Word >> 16),
            Kind(Word >> 24), uint8_t(Word >> 32), uint8_t(Word >> 40)};
  }
};

/// A type of the executor's, as the controller holds it.
template <typename T>
using Local =
    std::conditional_t<std::is_pointer_v<T>, llvm::orc::ExecutorAddr, T>;

template <typename T> constexpr bool fitsInWord() {
  if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>)
    return sizeof(T) <= sizeof(uint64_t);
  return std::is_same_v<T, llvm::orc::ExecutorAddr>;
}

template <typename T> uint64_t toWord(T Value) {
  if constexpr (std::is_floating_point_v<T>) {
    uint64_t Word = 0;
    std::memcpy(&Word, &Value, sizeof(T));
    return Word;
  } else if constexpr (std::is_class_v<T>) {
    return Value.getValue();
  } else {
    return static_cast<uint64_t>(Value);
  }
}

/// The bits beyond the type's own are whatever was in the register.
template <typename T> T fromWord(uint64_t Word) {
  if constexpr (std::is_floating_point_v<T>) {
    T Value;
    std::memcpy(&Value, &Word, sizeof(T));
    return Value;
  } else if constexpr (std::is_enum_v<T>) {
    return T(fromWord<std::underlying_type_t<T>>(Word));
  } else if constexpr (std::is_same_v<T, bool>) {
    return Word & 1;
  } else {
    return T(Word);
  }
}

/// Whether a call can do without sending its signature.
template <typename Result, typename... Params>
constexpr bool IsPlain = (fitsInWord<Params>() && ...) &&
                         (std::is_void_v<Result> || fitsInWord<Result>()) &&
                         sizeof...(Params) <= CallShape::MaxOnStack;

template <typename Result, typename... Params> struct PlainSignature {
  static constexpr std::array<bool, sizeof...(Params)> IsFloating{
      std::is_floating_point_v<Params>...};

  static constexpr CallShape shape() {
    unsigned Floats = (0 + ... + unsigned(std::is_floating_point_v<Params>));
    unsigned Integers = sizeof...(Params) - Floats;
    CallShape Shape{uint8_t(std::min(Integers, CallShape::MaxIntegers)),
                    uint8_t(std::min(Floats, CallShape::MaxFloats))};
    Shape.OnStack = uint8_t(sizeof...(Params) - Shape.words());
    if (std::is_floating_point_v<Result>)
      Shape.What = CallShape::ReturnsFloat;
    Floats = Integers = 0;
    for (bool IsFloat : IsFloating) {
      if (!IsFloat) {
        ++Integers;
      } else if (++Floats > CallShape::MaxFloats) {
        Shape.FloatsBeforeSeventh += Integers < 7;
        Shape.FloatsBeforeEighth += Integers < 8;
      }
    }
    return Shape;
  }

  /// For each parameter, which word holds it.
  static constexpr std::array<unsigned, sizeof...(Params)> Places = [] {
    constexpr CallShape Shape = shape();
    std::array<unsigned, sizeof...(Params)> Found{};
    unsigned Integers = 0, Floats = 0, OnStack = 0;
    for (size_t I = 0; I != Found.size(); ++I) {
      if (!IsFloating[I] && Integers != Shape.Integers)
        Found[I] = Integers++;
      else if (IsFloating[I] && Floats != Shape.Floats)
        Found[I] = Shape.Integers + Floats++;
      else
        Found[I] = Shape.Integers + Shape.Floats + OnStack++;
    }
    return Found;
  }();

  /// The whole payload of a call to the executor.
  static std::array<uint64_t, 2 + sizeof...(Params)>
  pack(llvm::orc::ExecutorAddr Callee, Params... Arguments) {
    std::array<uint64_t, 2 + sizeof...(Params)> Words{Callee.getValue(),
                                                      shape().encode()};
    [[maybe_unused]] size_t Next = 0;
    ((Words[2 + Places[Next++]] = toWord(Arguments)), ...);
    return Words;
  }

  /// Calls \p Callee with the words that came from the executor.
  template <typename Fn, size_t... I>
  static uint64_t apply(Fn &Callee, const char *Words,
                        std::index_sequence<I...>) {
    [[maybe_unused]] auto At = [Words](unsigned Place) {
      uint64_t Word = 0;
      std::memcpy(&Word, Words + Place * sizeof(Word), sizeof(Word));
      return Word;
    };
    if constexpr (std::is_void_v<Result>) {
      Callee(fromWord<Params>(At(Places[I]))...);
      return 0;
    } else {
      return toWord<Result>(Callee(fromWord<Params>(At(Places[I]))...));
    }
  }
};

/// Takes apart the std::function that a callable would deduce.
template <typename Callable> struct PlainSignatureOf;
template <typename Result, typename... Params>
struct PlainSignatureOf<std::function<Result(Params...)>> {
  static constexpr bool Exists = IsPlain<Result, std::decay_t<Params>...>;
  using Type = PlainSignature<Result, std::decay_t<Params>...>;
};

} // namespace outboard::detail

#endif // OUTBOARD_DETAIL_PLAINCALL_H
