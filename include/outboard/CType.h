//===- CType.h - C's types, as values ---------------------------*- C++ -*-===//
///
/// \file
/// A call that has structs, or whose signature is known only at run time, sends
/// its signature along, and the executor places the arguments.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_CTYPE_H
#define OUTBOARD_CTYPE_H

#include "outboard/detail/Aggregates.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ExecutionEngine/Orc/Shared/ExecutorAddress.h"

#include <vector>

namespace outboard {

/// A type in the executor. Making one never fails: if it is ill-formed, so is
/// any call that uses it, and that says why.
class CType {
public:
  /// The numbers are on the wire.
  enum Kind : uint8_t {
    Void,
    Bool,
    Int8,
    UInt8,
    Int16,
    UInt16,
    Int32,
    UInt32,
    Int64,
    UInt64,
    Int128, ///< Signed or not.
    Float,
    Double,
    LongDouble,
    Pointer,
    /// A `const char *`. An exposed function gets the text.
    String,
    // The rest are made by the functions below.
    Struct,
    Array,
    Span,
    MutableSpan,
  };

  /// No struct's members decide how it is passed if it is larger than this.
  static constexpr size_t MaxBytesInRegisters = 64;

  CType(Kind Scalar = Void);

  /// Laid out as C does. \p Alignment, up to 16, is as for alignas, but mustn't
  /// make it larger.
  static CType structOf(std::vector<CType> Members, size_t Alignment = 1);
  /// Only as a member of a struct.
  static CType arrayOf(CType Element, size_t Count);

  /// \name For an exposed function's parameters
  /// Each stands for two in C, a pointer and a size_t count. The function gets
  /// the elements, and a mutable span's are copied back.
  /// @{
  static CType spanOf(CType Element);
  static CType mutableSpanOf(CType Element);
  /// @}

  /// Describes a scalar, or a struct that can be initialised member by member.
  /// Specialise it for a union, for bit-fields or for a class with
  /// constructors, to give a struct of the same size that is passed alike.
  template <typename T> static CType of();

  Kind kind() const { return What; }
  size_t size() const { return Size; }
  size_t alignment() const { return Alignment; }
  /// A struct's members, or the element of an array or a span.
  llvm::ArrayRef<CType> members() const { return Members; }
  size_t offsetOf(size_t Member) const { return Members[Member].Offset; }
  /// Why it is ill-formed, or null.
  const char *problem() const { return Problem; }

private:
  static CType holding(Kind What, std::vector<CType> Members);
  /// The struct of \p Members, which must come out as the compiler's did.
  static CType matching(std::vector<CType> Members,
                        llvm::ArrayRef<uint8_t> Sample, size_t Alignment);

  Kind What;
  size_t Size = 0, Alignment = 1, Offset = 0;
  std::vector<CType> Members;
  const char *Problem = nullptr;
};

/// For a variadic function, list the promoted arguments of the one call.
struct CSignature {
  CType Result;
  std::vector<CType> Parameters;
};

template <typename T> CType CType::of() {
  using Plain = std::remove_cv_t<T>;
  if constexpr (!std::is_same_v<T, Plain>) {
    return of<Plain>();
  } else if constexpr (std::is_void_v<T>) {
    return Void;
  } else if constexpr (std::is_pointer_v<T> ||
                       std::is_same_v<T, llvm::orc::ExecutorAddr>) {
    return Pointer;
  } else if constexpr (std::is_enum_v<T>) {
    return of<std::underlying_type_t<T>>();
  } else if constexpr (std::is_same_v<T, bool>) {
    return Bool;
  } else if constexpr (detail::IsInt128<T>) {
    return Int128;
  } else if constexpr (std::is_integral_v<T>) {
    return Kind(Int8 + 2 * std::countr_zero(sizeof(T)) + std::is_unsigned_v<T>);
  } else if constexpr (std::is_same_v<T, float>) {
    return Float;
  } else if constexpr (std::is_same_v<T, double>) {
    return Double;
  } else if constexpr (std::is_same_v<T, long double>) {
    return LongDouble;
  } else if constexpr (detail::IsComplexOf<T, float>) {
    return structOf({Float, Float});
  } else if constexpr (detail::IsComplexOf<T, double>) {
    return structOf({Double, Double});
  } else if constexpr (std::is_reference_v<T>) {
    static_assert(!std::is_reference_v<T>,
                  "write a reference in the signature as a pointer");
    return Void;
  } else if constexpr (!std::is_trivially_copyable_v<T>) {
    static_assert(std::is_trivially_copyable_v<T>,
                  "only a trivially copyable type can be passed by value");
    return Void;
  } else if constexpr (sizeof(T) > MaxBytesInRegisters) {
    return structOf({arrayOf(UInt8, sizeof(T))}, alignof(T));
  } else {
    static_assert(std::is_class_v<T> && std::is_aggregate_v<T>,
                  "this type's members can't be listed: specialise "
                  "outboard::CType::of() for it");
    std::vector<CType> Found;
    alignas(T) uint8_t Sample[sizeof(T)] = {};
    detail::forEachMember<T>(
        Sample, [&]<typename Member>() { Found.push_back(of<Member>()); });
    return matching(std::move(Found), Sample, alignof(T));
  }
}

} // namespace outboard

#endif // OUTBOARD_CTYPE_H
