//===- ClangInterpreter.cpp - Clang's interpreter, with an executor -------===//

#include "Support/Error.h"
#include "outboard/Clang.h"
#include "Clang/Backend.h"
#include "Clang/Evaluator.h"
#include "Clang/Frontend.h"
#include "Clang/InputText.h"

#include "clang/Frontend/CompilerInstance.h"
#include "llvm/IR/Module.h"

using namespace llvm;
using clang::PartialTranslationUnit;

namespace outboard {

class ClangInterpreter::Executor final : public clang::IncrementalExecutor {
public:
  Executor(Backend Objects, std::unique_ptr<Evaluator> Runner)
      : Objects(std::move(Objects)), Runner(std::move(Runner)) {}

  Error addModule(PartialTranslationUnit &Unit) override;
  /// addModule() has run the input, since this can't change anything.
  Error runCtors() const override { return Error::success(); }
  Error removeModule(PartialTranslationUnit &Unit) override;
  Error cleanUp() override {
    // The interpreter's destructor would abort on an error.
    consumeError(Runner->finish());
    return Error::success();
  }
  Expected<orc::ExecutorAddr> getSymbolAddress(StringRef Name,
                                               SymbolNameKind) const override {
    return Runner->jit().lookup(Name);
  }
  Error LoadDynamicLibrary(const char *Path) override {
    return Runner->loadLibrary(Path);
  }

  Backend Objects;
  const std::unique_ptr<Evaluator> Runner;
  const PartialTranslationUnit *Prelude = nullptr;
  /// One for each input that the Evaluator has kept.
  std::vector<const PartialTranslationUnit *> Units;

  /// Of the last input.
  Evaluator::Result::Remains Kept = Evaluator::Result::Nothing;
  std::string Value;

private:
  unsigned Count = 0;
};

Error ClangInterpreter::Executor::addModule(PartialTranslationUnit &Unit) {
  Kept = Evaluator::Result::Nothing;
  if (Error Err = Runner->recover())
    return Err;
  std::unique_ptr<Module> IR = std::move(Unit.TheModule);
  if (!IR)
    return makeError("the input has no code; it may have had errors");
  Expected<CompiledInput> Input =
      Objects.compile(*IR, "input_" + std::to_string(++Count),
                      std::bind_front(&Evaluator::findMissing, Runner.get()));
  if (!Input)
    return Input.takeError();

  Evaluator::Result Done = Runner->run(*Input);
  Kept = Done.Kept;
  Value = Done.Value.value_or("");
  if (Kept != Evaluator::Result::Everything)
    Objects.undo();
  if (Kept == Evaluator::Result::OnlyEffects)
    Objects.skip();
  if (Kept != Evaluator::Result::Nothing)
    Units.push_back(&Unit);
  return std::move(Done.Failure);
}

Error ClangInterpreter::Executor::removeModule(PartialTranslationUnit &Unit) {
  bool IsKept = !Units.empty() && Units.back() == &Unit;
  if (&Unit == Prelude || (IsKept && !Runner->depth()))
    return Runner->undo();
  if (!IsKept)
    return Error::success();
  Units.pop_back();
  Objects.undo();
  return Runner->undo();
}

ClangInterpreter::ClangInterpreter(
    std::unique_ptr<clang::CompilerInstance> Compiler,
    clang::CompilerInstance &Same, std::unique_ptr<Executor> Owned,
    Executor &Own, Error &Err)
    : Interpreter(std::move(Compiler), Err, builderFor(std::move(Owned)),
                  makeConsumer(Same)),
      Own(Own) {}

ClangInterpreter::~ClangInterpreter() = default;

Expected<std::unique_ptr<ClangInterpreter>>
ClangInterpreter::create(ArrayRef<std::string> Arguments,
                         const LaunchOptions &Options) {
  Expected<std::unique_ptr<Evaluator>> Runner =
      Evaluator::create(Options, Arguments);
  if (!Runner)
    return Runner.takeError();
  auto Compiler = makeCompiler(Arguments, (*Runner)->jit().getTargetTriple());
  if (!Compiler)
    return Compiler.takeError();
  clang::CompilerInstance &Same = **Compiler;
  Expected<Backend> Objects = Backend::create(Same);
  if (!Objects)
    return Objects.takeError();

  auto Owned =
      std::make_unique<Executor>(std::move(*Objects), std::move(*Runner));
  Executor &Own = *Owned;
  Error Err = Error::success();
  std::unique_ptr<ClangInterpreter> New(new ClangInterpreter(
      std::move(*Compiler), Same, std::move(Owned), Own, Err));
  if (Err)
    return Err;
  Expected<PartialTranslationUnit &> Prelude = New->Parse(preludeText());
  if (!Prelude)
    return Prelude.takeError();
  Own.Prelude = &*Prelude;
  return New;
}

Expected<std::string> ClangInterpreter::evaluate(StringRef Code) {
  Expected<std::string> Text = prepareInput(Code);
  if (!Text)
    return Text.takeError();
  Expected<PartialTranslationUnit &> Unit = Parse(*Text);
  if (!Unit)
    return Unit.takeError();
  Error Failure = Own.addModule(*Unit);
  if (!Failure)
    return std::move(Own.Value);
  if (Own.Kept == Evaluator::Result::Nothing)
    return joinErrors(std::move(Failure), Undo());
  if (Own.Kept == Evaluator::Result::OnlyEffects) {
    // Its declarations go, and an empty input stands for its effects.
    Own.Units.back() = nullptr;
    Failure = joinErrors(std::move(Failure), Undo());
    Own.Units.back() = &cantFail(Parse(""));
  }
  return Failure;
}

orc::LLJIT &ClangInterpreter::jit() { return Own.Runner->jit(); }

} // namespace outboard
