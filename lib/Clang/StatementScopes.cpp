//===- StatementScopes.cpp - What a function gives a statement ------------===//

#include "Clang/StatementScopes.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/ASTMutationListener.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Sema/Sema.h"

using namespace llvm;

namespace outboard {

namespace {
class StatementScopes final : public clang::ASTConsumer,
                              clang::ASTMutationListener {
public:
  explicit StatementScopes(clang::CompilerInstance &Compiler)
      : Compiler(Compiler) {}

private:
  ASTMutationListener *GetASTMutationListener() override { return this; }

  /// It can't wait for the statement's end: a constexpr function that takes the
  /// type is instantiated, and named, at once.
  void CompletedTagDefinition(const clang::TagDecl *Type) override {
    adopt(const_cast<clang::TagDecl &>(*Type));
  }

  bool HandleTopLevelDecl(clang::DeclGroupRef Group) override {
    for (clang::Decl *Each : Group)
      if (auto *Statement = dyn_cast<clang::TopLevelStmtDecl>(Each))
        finish(*Statement);
    return true;
  }

  void finish(clang::TopLevelStmtDecl &Statement) {
    for (clang::Decl *Inner : Statement.decls())
      if (auto *Variable = dyn_cast<clang::VarDecl>(Inner);
          Variable && Variable->isStaticLocal())
        adopt(*Variable);

    clang::Sema &S = Compiler.getSema();
    auto Calls = std::exchange(
        S.currentEvaluationContext().ImmediateInvocationCandidates, {});
    S.PushExpressionEvaluationContext(
        clang::Sema::ExpressionEvaluationContext::PotentiallyEvaluated);
    S.currentEvaluationContext().ImmediateInvocationCandidates =
        std::move(Calls);
    S.PopExpressionEvaluationContext();
  }

  void adopt(clang::Decl &Local) {
    auto *Statement = dyn_cast<clang::TopLevelStmtDecl>(Local.getDeclContext());
    if (!Statement)
      return;
    clang::ASTContext &Context = Local.getASTContext();
    Local.setDeclContext(clang::FunctionDecl::Create(
        Context, Statement->getDeclContext(), {}, {},
        &Context.Idents.get("__statement" + std::to_string(++Count)),
        Context.getFunctionType(Context.VoidTy, {}, {}), nullptr,
        clang::SC_None));
    Local.setLexicalDeclContext(Statement);
  }

  clang::CompilerInstance &Compiler;
  unsigned Count = 0;
};
} // namespace

std::unique_ptr<clang::ASTConsumer>
makeStatementScopes(clang::CompilerInstance &Compiler) {
  return std::make_unique<StatementScopes>(Compiler);
}

} // namespace outboard
