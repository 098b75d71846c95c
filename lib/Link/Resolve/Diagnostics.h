//===- Diagnostics.h - Explaining why a link failed -------------*- C++ -*-===//
///
/// \file
/// The errors that are about symbols. Each function gives one error for each
/// symbol at fault, or success.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_LINK_RESOLVE_DIAGNOSTICS_H
#define OUTBOARD_LINK_RESOLVE_DIAGNOSTICS_H

#include "Link/Resolve/Resolution.h"

namespace outboard {

/// As for GNU ld, a symbol of Missing is only an error if code or data refers
/// to it.
llvm::Error
reportUndefined(const Resolution &Link,
                const llvm::DenseSet<const GlobalSymbol *> &Missing);

/// For a symbol that the executor was asked for and didn't find.
llvm::Error reportNotInExecutor(const GlobalSymbol &Symbol);

llvm::Error reportDuplicates(const SymbolTable &Symbols);
llvm::Error reportThreadLocalMismatches(const SymbolTable &Symbols);

} // namespace outboard

#endif // OUTBOARD_LINK_RESOLVE_DIAGNOSTICS_H
