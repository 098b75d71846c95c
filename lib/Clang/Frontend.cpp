//===- Frontend.cpp - Setting clang up for an executor --------------------===//

#include "Clang/Frontend.h"
#include "Support/Error.h"
#include "Clang/StatementScopes.h"
#include "Clang/ValuePrinter.h"

#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/MultiplexConsumer.h"
#include "clang/Interpreter/Interpreter.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"

namespace outboard {

llvm::Expected<std::unique_ptr<clang::CompilerInstance>>
makeCompiler(llvm::ArrayRef<std::string> Arguments,
             const llvm::Triple &Target) {
  // An expression's value is printed, and so isn't unused; and assert() may
  // be outside any function.
  std::vector<const char *> Words = {
      "-resource-dir", OUTBOARD_CLANG_RESOURCE_DIR, "-gline-tables-only",
      "-Wno-unused-value", "-Wno-predefined-identifier-outside-function"};
  for (const std::string &Each : Arguments)
    Words.push_back(Each.c_str());
  Words.push_back("-fPIC");

  clang::IncrementalCompilerBuilder Builder;
  Builder.SetCompilerArgs(Words);
  Builder.SetTargetTriple(Target.str());
  auto Compiler = Builder.CreateCpp();
  if (!Compiler)
    return makeError("clang refuses the options '" +
                     llvm::join(Arguments, " ") +
                     "': " + toString(Compiler.takeError()));
  if (!(*Compiler)->getLangOpts().CPlusPlus11)
    return makeError("the interpreter needs C++11 or later");
  clang::CodeGenOptions &Options = (*Compiler)->getCodeGenOpts();
  Options.DisableLLVMPasses = true;
  // An alias can't refer to another input's definition.
  Options.CXXCtorDtorAliases = false;
  return Compiler;
}

std::unique_ptr<clang::ASTConsumer>
makeConsumer(clang::CompilerInstance &Compiler) {
  std::vector<std::unique_ptr<clang::ASTConsumer>> Parts;
  Parts.push_back(makeStatementScopes(Compiler));
  Parts.push_back(makeValuePrinter(Compiler));
  return std::make_unique<clang::MultiplexConsumer>(std::move(Parts));
}

std::unique_ptr<clang::IncrementalExecutorBuilder>
builderFor(std::unique_ptr<clang::IncrementalExecutor> Executor) {
  auto Builder = std::make_unique<clang::IncrementalExecutorBuilder>();
  Builder->IE = std::move(Executor);
  return Builder;
}

llvm::StringRef preludeText() {
  static constexpr char Text[] = {
#include "Prelude.inc"
  };
  return {Text, sizeof(Text)};
}

} // namespace outboard
