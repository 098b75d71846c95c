//===- StatementScopes.h - What a function gives a statement ----*- C++ -*-===//
///
/// \file
/// Clang's mangler takes a top-level statement for something with a name. So a
/// lambda, a class or a `static` in one crashes it, or gets another's name.
/// Here each is moved into a function that exists only to lend its name. And
/// the statement's consteval calls, which wait for a function's end, are made.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_CLANG_STATEMENTSCOPES_H
#define OUTBOARD_CLANG_STATEMENTSCOPES_H

#include "clang/AST/ASTConsumer.h"

#include <memory>

namespace clang {
class CompilerInstance;
} // namespace clang

namespace outboard {

/// It must see declarations before the code generator.
std::unique_ptr<clang::ASTConsumer>
makeStatementScopes(clang::CompilerInstance &Compiler);

} // namespace outboard

#endif // OUTBOARD_CLANG_STATEMENTSCOPES_H
