//===- Signature.h - A function's type, from C's syntax ---------*- C++ -*-===//

#ifndef OUTBOARD_C_SIGNATURE_H
#define OUTBOARD_C_SIGNATURE_H

#include "outboard-c/Outboard.h"
#include "outboard/CType.h"

#include "llvm/Support/Error.h"

namespace outboard::capi {

/// Reads a declaration such as "int f(const char *text, struct { int x; })".
/// In the result a `const char *` parameter is a CType::String. \p Pointees
/// gets what each parameter points to, or void.
llvm::Expected<CSignature>
parseSignature(llvm::StringRef Text, std::vector<CType> *Pointees = nullptr);

} // namespace outboard::capi

#endif // OUTBOARD_C_SIGNATURE_H
