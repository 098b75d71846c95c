//===- Completion.h - What a name may be ------------------------*- C++ -*-===//

#ifndef OUTBOARD_TOOLS_REPL_COMPLETION_H
#define OUTBOARD_TOOLS_REPL_COMPLETION_H

#include "llvm/ADT/StringRef.h"

#include <string>
#include <vector>

namespace clang {
class Interpreter;
} // namespace clang

namespace outboard {

/// The names that may follow \p Code and begin with \p Prefix, in order. The
/// interpreter is of no use afterwards.
std::vector<std::string> completeName(clang::Interpreter &Clang,
                                      llvm::StringRef Code,
                                      llvm::StringRef Prefix);

} // namespace outboard

#endif // OUTBOARD_TOOLS_REPL_COMPLETION_H
