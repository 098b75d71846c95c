//===- InputText.h - An input, before clang parses it -----------*- C++ -*-===//

#ifndef OUTBOARD_CLANG_INPUTTEXT_H
#define OUTBOARD_CLANG_INPUTTEXT_H

#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/Error.h"

namespace outboard {

struct InputTokens {
  explicit InputTokens(llvm::StringRef Code);

  /// They point into the code, and leave its directives out.
  llvm::SmallVector<llvm::StringRef> Tokens;
  /// Whether it ends in a comment, a raw string, an #if or a backslash.
  bool IsOpen = false;
  bool HasConditionals = false;
  /// Whether a line ends inside quotes.
  bool HasStrayQuote = false;
};

/// Gives what to parse in place of \p Code. Clang would take a statement that
/// starts with + or - for Objective-C, and would wait for ever for a missing }.
llvm::Expected<std::string> prepareInput(llvm::StringRef Code);

} // namespace outboard

#endif // OUTBOARD_CLANG_INPUTTEXT_H
