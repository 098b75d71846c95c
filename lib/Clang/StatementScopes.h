//===- StatementScopes.h - Names for a statement's own types ----*- C++ -*-===//
///
/// \file
/// Clang's mangler takes a top-level statement for something with a name. So a
/// lambda, a class or a `static` in one crashes it, or gets the name of
/// another. Here each is moved into a function that exists only to lend its
/// name.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_CLANG_STATEMENTSCOPES_H
#define OUTBOARD_CLANG_STATEMENTSCOPES_H

#include "clang/AST/ASTConsumer.h"

#include <memory>

namespace outboard {

/// It must see declarations before the code generator.
std::unique_ptr<clang::ASTConsumer> makeStatementScopes();

} // namespace outboard

#endif // OUTBOARD_CLANG_STATEMENTSCOPES_H
