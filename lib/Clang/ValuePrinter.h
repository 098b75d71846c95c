//===- ValuePrinter.h - Having an expression print its value ----*- C++ -*-===//
///
/// \file
/// Clang's own way copies the value into a clang::Value, through pointers that
/// mean nothing in another process. Here it is formatted where it lives.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_CLANG_VALUEPRINTER_H
#define OUTBOARD_CLANG_VALUEPRINTER_H

#include "clang/AST/ASTConsumer.h"

#include <memory>

namespace clang {
class CompilerInstance;
} // namespace clang

namespace outboard {

/// Turns each top-level expression that has no semicolon into a call of
/// Prelude.h's print(). It must see declarations before the code generator.
std::unique_ptr<clang::ASTConsumer>
makeValuePrinter(clang::CompilerInstance &Compiler);

} // namespace outboard

#endif // OUTBOARD_CLANG_VALUEPRINTER_H
