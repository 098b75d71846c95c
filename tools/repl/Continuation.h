//===- Continuation.h - Whether an input goes on ----------------*- C++ -*-===//

#ifndef OUTBOARD_TOOLS_REPL_CONTINUATION_H
#define OUTBOARD_TOOLS_REPL_CONTINUATION_H

#include <string>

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
Continuation continuationOf(std::string Code);

/// Whether it has only space and whole comments, and so is no input to undo.
bool isBlank(std::string Code);

} // namespace outboard

#endif // OUTBOARD_TOOLS_REPL_CONTINUATION_H
