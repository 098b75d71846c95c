//===- Frontend.h - Setting clang up for an executor ------------*- C++ -*-===//

#ifndef OUTBOARD_CLANG_FRONTEND_H
#define OUTBOARD_CLANG_FRONTEND_H

#include "clang/Basic/LLVM.h"
#include "clang/Interpreter/IncrementalExecutor.h"
#include "llvm/TargetParser/Triple.h"

#include <memory>

namespace clang {
class ASTConsumer;
class CompilerInstance;
} // namespace clang

namespace outboard {

/// \p Arguments are for clang's driver. The compiler leaves optimising to a
/// Backend.
llvm::Expected<std::unique_ptr<clang::CompilerInstance>>
makeCompiler(llvm::ArrayRef<std::string> Arguments, const llvm::Triple &Target);

/// What must see each declaration before the code generator does.
std::unique_ptr<clang::ASTConsumer>
makeConsumer(clang::CompilerInstance &Compiler);

/// Has a clang::Interpreter use \p Executor, and make no JIT of its own.
std::unique_ptr<clang::IncrementalExecutorBuilder>
builderFor(std::unique_ptr<clang::IncrementalExecutor> Executor);

/// What an interpreter must parse first: Prelude.h.
llvm::StringRef preludeText();

} // namespace outboard

#endif // OUTBOARD_CLANG_FRONTEND_H
