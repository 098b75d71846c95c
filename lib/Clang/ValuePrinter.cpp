//===- ValuePrinter.cpp - Having an expression print its value ------------===//

#include "Clang/ValuePrinter.h"

#include "clang/Frontend/CompilerInstance.h"
#include "clang/Sema/Lookup.h"
#include "clang/Sema/Sema.h"
#include "llvm/ADT/StringExtras.h"

using namespace llvm;
using clang::Expr;
using clang::QualType;
using clang::SourceLocation;

namespace outboard {

namespace {
class ValuePrinter final : public clang::ASTConsumer {
public:
  explicit ValuePrinter(clang::CompilerInstance &Compiler)
      : Compiler(Compiler) {}

  bool HandleTopLevelDecl(clang::DeclGroupRef Group) override;

private:
  clang::Sema &sema() const { return Compiler.getSema(); }
  clang::ASTContext &context() const { return Compiler.getASTContext(); }

  clang::LookupResult lookUp(clang::DeclContext *In, StringRef Name) const;
  clang::NamespaceDecl *prelude() const;
  QualType findStream(SourceLocation Where) const;
  std::string spell(QualType Type) const;
  Expr *literal(StringRef Text, SourceLocation Where) const;
  Expr *nullPointerTo(QualType Type, SourceLocation Where) const;

  clang::ExprResult callPrint(Expr *Value);
  void listEnumerators(clang::FunctionDecl &Function) const;

  clang::CompilerInstance &Compiler;
  unsigned Generation = 1;
};
} // namespace

clang::LookupResult ValuePrinter::lookUp(clang::DeclContext *In,
                                         StringRef Name) const {
  clang::LookupResult Found(sema(), &context().Idents.get(Name),
                            SourceLocation(), clang::Sema::LookupOrdinaryName);
  if (In)
    sema().LookupQualifiedName(Found, In);
  return Found;
}

clang::NamespaceDecl *ValuePrinter::prelude() const {
  return lookUp(context().getTranslationUnitDecl(), "__outboard")
      .getAsSingle<clang::NamespaceDecl>();
}

/// std::ostream once it has been defined, and until then void.
QualType ValuePrinter::findStream(SourceLocation Where) const {
  auto *Name = lookUp(sema().getStdNamespace(), "ostream")
                   .getAsSingle<clang::TypedefNameDecl>();
  return Name && sema().isCompleteType(Where, Name->getUnderlyingType())
             ? Name->getUnderlyingType()
             : context().VoidTy;
}

/// Canonically, since `value_type` says nothing; but nobody writes
/// `basic_string<char>`.
std::string ValuePrinter::spell(QualType Type) const {
  clang::PrintingPolicy Policy = sema().getPrintingPolicy();
  Policy.AnonymousTagLocations = Policy.SplitTemplateClosers = false;
  std::string Text = Type.getCanonicalType().getAsString(Policy);
  for (StringRef Short : {"string", "string_view", "ostream"}) {
    std::string Long = ("std::basic_" + Short + "<char>").str();
    for (size_t At = 0; (At = Text.find(Long, At)) != std::string::npos;)
      Text.replace(At, Long.size(), "std::" + Short.str());
  }
  return Text;
}

Expr *ValuePrinter::literal(StringRef Text, SourceLocation Where) const {
  clang::ASTContext &Context = context();
  QualType Array =
      Context.getStringLiteralArrayType(Context.CharTy, Text.size());
  Expr *Literal = clang::StringLiteral::Create(
      Context, Text, clang::StringLiteralKind::Ordinary, false, Array, Where);
  return sema().DefaultFunctionArrayConversion(Literal).get();
}

Expr *ValuePrinter::nullPointerTo(QualType Type, SourceLocation Where) const {
  clang::ASTContext &Context = context();
  QualType Pointer = Context.getPointerType(Type);
  return new (Context) clang::CXXScalarValueInitExpr(
      Pointer, Context.getTrivialTypeSourceInfo(Pointer, Where), Where);
}

clang::ExprResult ValuePrinter::callPrint(Expr *Value) {
  clang::Sema &S = sema();
  SourceLocation Where = Value->getBeginLoc();
  QualType Type = Value->getType();
  // Its temporaries must last until they have been printed.
  if (auto *Full = dyn_cast<clang::ExprWithCleanups>(Value)) {
    S.Cleanup.setExprNeedsCleanups(Full->cleanupsHaveSideEffects());
    Value = Full->getSubExpr();
  }
  // A bit-field has no address, and a constant member may have no definition.
  if (Type->isScalarType())
    Value = S.DefaultLvalueConversion(Value).get();
  if (!Value)
    return clang::ExprError();

  bool IsBuiltin = Type->isArithmeticType() && !Type->isEnumeralType();
  QualType Tag = context().getConstantArrayType(
      context().CharTy, APInt(32, IsBuiltin ? 1 : ++Generation), nullptr,
      clang::ArraySizeModifier::Normal, 0);
  Expr *Arguments[] = {
      nullPointerTo(IsBuiltin ? context().VoidTy : findStream(Where), Where),
      nullPointerTo(Tag, Where), literal("(" + spell(Type) + ") ", Where),
      Value};
  clang::LookupResult Print = lookUp(prelude(), "print");
  Expr *Callee =
      S.BuildDeclarationNameExpr({}, Print, /*NeedsADL=*/false).get();
  clang::ExprResult Call =
      S.BuildCallExpr(nullptr, Callee, Where, Arguments, Value->getEndLoc());
  return S.ActOnFinishFullExpr(Call.get(), /*DiscardedValue=*/false);
}

/// C++ can't list them by itself. Runtime.c has the table's format.
void ValuePrinter::listEnumerators(clang::FunctionDecl &Function) const {
  QualType Enum = Function.getTemplateSpecializationArgs()->get(0).getAsType();
  std::string Table;
  if (const clang::EnumDecl *Definition =
          Enum->getAsEnumDecl()->getDefinition())
    for (const clang::EnumConstantDecl *Each : Definition->enumerators())
      Table += utohexstr(Each->getInitVal().extOrTrunc(64).getZExtValue()) +
               " " + Each->getQualifiedNameAsString() + "\n";
  cast<clang::ReturnStmt>(
      cast<clang::CompoundStmt>(Function.getBody())->body_front())
      ->setRetValue(literal(Table, Function.getLocation()));
}

bool ValuePrinter::HandleTopLevelDecl(clang::DeclGroupRef Group) {
  if (Compiler.getDiagnostics().hasErrorOccurred())
    return true;
  for (clang::Decl *Each : Group) {
    if (auto *Function = dyn_cast<clang::FunctionDecl>(Each);
        Function && Function->getTemplateSpecializationArgs() &&
        Function->getIdentifier() && Function->getName() == "enumerators" &&
        Function->getDeclContext()->Equals(prelude()))
      listEnumerators(*Function);

    auto *Statement = dyn_cast<clang::TopLevelStmtDecl>(Each);
    auto *Value = Statement && Statement->isSemiMissing()
                      ? dyn_cast<Expr>(Statement->getStmt())
                      : nullptr;
    if (Value && !Value->getType()->isVoidType())
      if (clang::ExprResult Call = callPrint(Value); Call.isUsable())
        Statement->setStmt(Call.get());
  }
  return true;
}

std::unique_ptr<clang::ASTConsumer>
makeValuePrinter(clang::CompilerInstance &Compiler) {
  return std::make_unique<ValuePrinter>(Compiler);
}

} // namespace outboard
