//===- StatementScopes.cpp - Names for a statement's own types ------------===//

#include "Clang/StatementScopes.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/ASTMutationListener.h"
#include "clang/AST/DeclGroup.h"

using namespace llvm;

namespace outboard {

namespace {
class StatementScopes final : public clang::ASTConsumer,
                              clang::ASTMutationListener {
  ASTMutationListener *GetASTMutationListener() override { return this; }

  /// It can't wait for the statement's end: a constexpr function that takes the
  /// type is instantiated, and named, at once.
  void CompletedTagDefinition(const clang::TagDecl *Type) override {
    adopt(const_cast<clang::TagDecl &>(*Type));
  }

  bool HandleTopLevelDecl(clang::DeclGroupRef Group) override {
    for (clang::Decl *Each : Group)
      if (auto *Statement = dyn_cast<clang::TopLevelStmtDecl>(Each))
        for (clang::Decl *Inner : Statement->decls())
          if (auto *Variable = dyn_cast<clang::VarDecl>(Inner);
              Variable && Variable->isStaticLocal())
            adopt(*Variable);
    return true;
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

  unsigned Count = 0;
};
} // namespace

std::unique_ptr<clang::ASTConsumer> makeStatementScopes() {
  return std::make_unique<StatementScopes>();
}

} // namespace outboard
