//===- Clang.h - A clang::Interpreter that survives its inputs --*- C++ -*-===//
///
/// \file
/// Link Outboard::Clang, which is there if clang's headers were when Outboard
/// was built. docs/repl.md says what an input costs when it fails.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_CLANG_H
#define OUTBOARD_CLANG_H

#include "outboard/LLJIT.h"

#include "clang/Interpreter/Interpreter.h"

namespace outboard {

/// Runs its inputs in an executor. Undo() takes back their effects too, for the
/// last 20. No clang::Value is ever set; evaluate() gives the value.
///
/// For one thread at a time. To interrupt an input from another, use
/// `executorOf(jit()).handle().interrupt()`.
class ClangInterpreter final : public clang::Interpreter {
public:
  /// \p Arguments are as for clang++, such as "-std=c++20". \p Options.Timeout
  /// is for each input, and exceptions are always caught. The executor's target
  /// must have been initialised, with its assembly printer and parser.
  static llvm::Expected<std::unique_ptr<ClangInterpreter>>
  create(llvm::ArrayRef<std::string> Arguments = {},
         const LaunchOptions &Options = {});
  ~ClangInterpreter() override;

  /// Compiles and runs \p Code, and waits for its output. If it ends in an
  /// expression with no semicolon, gives that as "(int) 42", and otherwise an
  /// empty string.
  ///
  /// After Halted or LinkFailed, all is as it was before. After Threw, the
  /// effects stay. Compile errors go to the compiler's diagnostics.
  llvm::Expected<std::string> evaluate(llvm::StringRef Code);

  /// To expose functions to the inputs, or to look theirs up.
  llvm::orc::LLJIT &jit();

private:
  class Executor;
  ClangInterpreter(std::unique_ptr<clang::CompilerInstance> Compiler,
                   clang::CompilerInstance &Same,
                   std::unique_ptr<Executor> Owned, Executor &Own,
                   llvm::Error &Err);

  Executor &Own;
};

} // namespace outboard

#endif // OUTBOARD_CLANG_H
