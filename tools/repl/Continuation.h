//===- Continuation.h - Whether an input goes on ----------------*- C++ -*-===//

#ifndef OUTBOARD_TOOLS_REPL_CONTINUATION_H
#define OUTBOARD_TOOLS_REPL_CONTINUATION_H

#include "llvm/ADT/StringRef.h"

namespace outboard {

enum class Continuation {
  None,
  /// It looks like the head of a function or a class, whose body may follow.
  IfBrace,
  /// A bracket, a comment or an #if is open, or a statement has no body yet.
  Needed,
};

/// Goes by the tokens alone. Whatever is wrong in another way is for clang to
/// report, so that a mistake doesn't swallow the lines after it.
Continuation continuationOf(llvm::StringRef Code);

/// Whether it has only space and whole comments, and so is no input to undo.
bool isBlank(llvm::StringRef Code);

} // namespace outboard

#endif // OUTBOARD_TOOLS_REPL_CONTINUATION_H
