//===- REPL.h - Reading, evaluating and printing ----------------*- C++ -*-===//

#ifndef OUTBOARD_TOOLS_REPL_REPL_H
#define OUTBOARD_TOOLS_REPL_REPL_H

#include "outboard/Options.h"

#include "llvm/Support/Error.h"

namespace outboard {

/// Runs until the input ends. Fails only if it can't start, or if the executor
/// is lost for good. Call it once, before any thread has been started.
llvm::Error runREPL(std::vector<std::string> ClangArguments,
                    LaunchOptions Launch);

} // namespace outboard

#endif // OUTBOARD_TOOLS_REPL_REPL_H
