//===- Names.h - Demangling beyond C++ --------------------------*- C++ -*-===//

#ifndef OUTBOARD_SYMBOLIZE_NAMES_H
#define OUTBOARD_SYMBOLIZE_NAMES_H

#include "llvm/ADT/ArrayRef.h"

#include <string>

namespace outboard {

/// Demangles those of \p Names that are Rust's or D's, within a second. Their
/// demanglers can't be put on a budget as C++'s can, so they run isolated.
void demangleRustAndD(llvm::ArrayRef<std::string *> Names);

} // namespace outboard

#endif // OUTBOARD_SYMBOLIZE_NAMES_H
