//===- Aggregates.h - Listing a struct's members ----------------*- C++ -*-===//
///
/// \file
/// Not part of the public interface; templates in it need this.
///
/// C++20 has no reflection, but an aggregate takes one initialiser for each
/// member, in order. An initialiser that converts to anything thus learns each
/// member's type. None converts to an array, so those are listed element by
/// element.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_DETAIL_AGGREGATES_H
#define OUTBOARD_DETAIL_AGGREGATES_H

#include <array>
#include <bit>
#include <concepts>
#include <cstring>
#include <new>
#include <utility>

namespace outboard::detail {

template <typename T>
concept IsInt128 = std::same_as<T, __int128_t> || std::same_as<T, __uint128_t>;

template <typename T, typename Part>
concept IsComplexOf = sizeof(T) == 2 * sizeof(Part) && requires(const T Value) {
  { Value.imag() } -> std::same_as<Part>;
};

/// \p Bytes needn't be aligned, nor a bool's byte be valid.
template <typename T> T fromBytes(const char *Bytes) {
  if constexpr (std::is_same_v<T, bool>) {
    return *Bytes & 1;
  } else {
    std::array<char, sizeof(T)> Copy;
    std::memcpy(Copy.data(), Bytes, Copy.size());
    return std::bit_cast<T>(Copy);
  }
}

template <typename Visitor> struct AnyMember {
  template <typename T> operator T() const {
    Visit.template operator()<T>();
    if constexpr (std::is_integral_v<T>)
      return static_cast<T>(-1);
    else
      return std::bit_cast<T>(std::array<char, sizeof(T)>{});
  }

  const Visitor &Visit;
};

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-braces"
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

/// Calls `Visit<Member>()` for each member of \p T. Leaves a T in \p Sample,
/// whose integers have all their bits set.
template <typename T, typename Visitor, typename... Taken>
void forEachMember(void *Sample, const Visitor &Visit, Taken... Initializers) {
  if constexpr (AnyMember<Visitor> Next{Visit};
                requires { T{Initializers..., Next}; })
    forEachMember<T>(Sample, Visit, Initializers..., Next);
  else
    ::new (Sample) T{Initializers...};
}

#pragma GCC diagnostic pop

} // namespace outboard::detail

#endif // OUTBOARD_DETAIL_AGGREGATES_H
