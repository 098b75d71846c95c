//===- Arguments.h - Data that travels with a call --------------*- C++ -*-===//
///
/// \file
/// in(), out() and inout() stand where the function takes a pointer. It gets
/// the address of a copy, which lasts until it returns, is aligned to 64 bytes
/// and is followed by a zero byte; the call fails if that is overwritten. Each
/// takes a string, any contiguous range, or one trivially copyable value.
/// Pointers inside the data aren't followed.
///
/// Data is read before the call returns, an asynchronous one too. It is written
/// only if the call succeeds, and must last until it has completed.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_ARGUMENTS_H
#define OUTBOARD_ARGUMENTS_H

#include "outboard/CType.h"

#include "llvm/ADT/Twine.h"

#include <iterator>
#include <optional>
#include <span>

namespace outboard {

namespace detail {
template <typename T>
concept Contiguous = requires(T &Range) {
  { std::data(Range) } -> std::convertible_to<const void *>;
  std::size(Range);
};

/// A pointer, an iterator or a view.
template <typename T>
concept PointsAtData = std::input_or_output_iterator<T> ||
                       std::is_pointer_v<T> || std::is_same_v<T, llvm::Twine> ||
                       (Contiguous<T> && !std::is_aggregate_v<T>);
} // namespace detail

/// One argument of a DynamicFunction. It holds a value of up to 16 bytes, and
/// only refers to any other data.
class CArgument {
public:
  /// The numbers are on the wire.
  enum Direction : uint8_t { ByValue, In, Out, InOut };

  /// A scalar or a struct, by value. A pointer is an ExecutorAddr.
  template <typename T>
    requires(!std::is_base_of_v<CArgument, T>)
  CArgument(const T &Value) : CArgument(ByValue, std::span(&Value, 1)) {
    static_assert(std::is_trivially_copyable_v<T> && !std::is_array_v<T> &&
                      !detail::PointsAtData<T>,
                  "this process's memory means nothing to the executor: pass "
                  "it with in(), out() or inout()");
    if constexpr (sizeof(T) <= sizeof(Held)) {
      std::memcpy(Held, &Value, sizeof(T));
      IsHeld = true;
    }
  }

  /// For data whose type is known only at run time.
  CArgument(Direction How, const void *Data, size_t Size)
      : How(How), Data(Data), Size(Size) {}

  Direction direction() const { return How; }
  llvm::ArrayRef<char> bytes() const {
    return {IsHeld ? Held : static_cast<const char *>(Data), Size};
  }
  /// Set if it is known to be made of numbers.
  std::optional<bool> isFloating() const { return IsFloating; }

protected:
  template <typename T>
  CArgument(Direction How, std::span<T> Values)
      : CArgument(How, Values.data(), Values.size_bytes()) {
    // Bytes may stand for anything.
    if constexpr (std::is_arithmetic_v<T> && sizeof(T) > 1)
      IsFloating = std::is_floating_point_v<T>;
  }

private:
  Direction How;
  std::optional<bool> IsFloating;
  bool IsHeld = false;
  const void *Data;
  size_t Size;
  char Held[16] = {};
};

namespace detail {

/// What in(), out() and inout() give.
template <typename Element> struct Copied : CArgument {
  static_assert(std::is_trivially_copyable_v<Element>,
                "only trivially copyable data can be copied to the executor");
  static_assert(!PointsAtData<Element>,
                "this process's pointers mean nothing to the executor: pass "
                "the value itself, or a std::span of the values");
  static_assert(alignof(Element) <= 64, "a copy is aligned to 64 bytes");

  template <typename T>
  Copied(Direction How, std::span<T> Values) : CArgument(How, Values) {}
};

template <CArgument::Direction How, typename T> auto copy(T &&Data) {
  auto Describe = []<typename Element>(Element *First, size_t Count) {
    static_assert(How == CArgument::In || !std::is_const_v<Element>,
                  "out() and inout() need data that can be written");
    return Copied<std::remove_const_t<Element>>(How, std::span(First, Count));
  };
  if constexpr (Contiguous<std::remove_reference_t<T>>)
    return Describe(std::data(Data), std::size(Data));
  else
    return Describe(std::addressof(Data), 1);
}

/// Whether a function that takes a pointer to \p Wanted may be given \p Given.
/// Only numbers that are plainly of the wrong kind are refused.
template <typename Wanted, typename Given> constexpr bool mayPointAt() {
  if constexpr (std::is_arithmetic_v<Wanted> && std::is_arithmetic_v<Given>)
    return sizeof(Wanted) == 1 || sizeof(Given) == 1 ||
           (sizeof(Wanted) == sizeof(Given) &&
            std::is_floating_point_v<Wanted> ==
                std::is_floating_point_v<Given>);
  return true;
}

/// An address in the executor, or data to copy there.
template <typename Pointee> class PointerArgument {
public:
  PointerArgument(llvm::orc::ExecutorAddr Address) : Address(Address) {}
  PointerArgument(std::nullptr_t) {}
  template <typename Element>
  PointerArgument(Copied<Element> Data) : Data(Data) {
    static_assert(mayPointAt<Pointee, Element>(),
                  "the function takes a pointer to another type of number");
  }

  CArgument get() const { return Data ? *Data : CArgument(Address); }

private:
  llvm::orc::ExecutorAddr Address;
  std::optional<CArgument> Data;
};

/// How a RemoteFunction takes a parameter of type \p T.
template <typename T> struct Passed {
  using Type = T;
  static CArgument get(const T &Value) { return Value; }
};
template <typename T> struct Passed<T *> {
  using Type = PointerArgument<T>;
  static CArgument get(const Type &Pointer) { return Pointer.get(); }
};
template <> struct Passed<llvm::orc::ExecutorAddr> : Passed<void *> {};

} // namespace detail

/// The function reads it. A `const char *` is a string, and may be null.
template <typename T> auto in(const T &Data) {
  if constexpr (std::is_same_v<T, const char *> || std::is_same_v<T, char *>) {
    static constexpr uint64_t Null = 0;
    using Text = detail::Copied<char>;
    return Data ? Text(CArgument::In, std::span(Data, std::strlen(Data)))
                : Text(CArgument::ByValue, std::span(&Null, 1));
  } else if constexpr (std::is_null_pointer_v<T>) {
    return in<const char *>(Data);
  } else {
    return detail::copy<CArgument::In>(Data);
  }
}

/// The function writes it. The copy starts as zeros.
template <typename T> auto out(T &&Data) {
  return detail::copy<CArgument::Out>(Data);
}

/// The function does both.
template <typename T> auto inout(T &&Data) {
  return detail::copy<CArgument::InOut>(Data);
}

} // namespace outboard

#endif // OUTBOARD_ARGUMENTS_H
