//===- LongDoubles.h - The one scalar that differs by target ----*- C++ -*-===//
///
/// \file
/// A `long double` takes sixteen bytes everywhere, but x86-64 puts 80 bits in
/// them and AArch64 128. On the wire it is in the executor's format.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_ORC_LONGDOUBLES_H
#define OUTBOARD_ORC_LONGDOUBLES_H

#include "Link/Target/Target.h"
#include "outboard/CType.h"

#include "llvm/Support/Error.h"

namespace outboard {

/// Rewrites values in place. Each takes the bytes of a value of \p Type, or for
/// a span its elements, and rounds to the nearest.
class LongDoubleConverter {
public:
  /// It does nothing unless \p Signature has one, and the formats differ.
  LongDoubleConverter(const CSignature &Signature,
                      llvm::StringRef ExecutorTriple);

  /// Fails if one may be hidden in a struct that is known only by its size.
  static llvm::Error check(const CSignature &Signature,
                           llvm::StringRef ExecutorTriple);

  explicit operator bool() const { return Far; }

  void toExecutor(const CType &Type, llvm::MutableArrayRef<char> Bytes) const {
    if (Far)
      convert(Type, Bytes, Target::host(), *Far);
  }
  void toHost(const CType &Type, llvm::MutableArrayRef<char> Bytes) const {
    if (Far)
      convert(Type, Bytes, *Far, Target::host());
  }

private:
  static void convert(const CType &Type, llvm::MutableArrayRef<char> Bytes,
                      const Target &From, const Target &To);

  const Target *Far = nullptr;
};

} // namespace outboard

#endif // OUTBOARD_ORC_LONGDOUBLES_H
