//===- Backend.cpp - From an input's module to objects --------------------===//

#include "Clang/Backend.h"
#include "Support/Error.h"
#include "Clang/EntryPoint.h"
#include "Clang/Waiting.h"

#include "clang/Frontend/CompilerInstance.h"
#include "llvm/ExecutionEngine/Orc/CompileUtils.h"
#include "llvm/ExecutionEngine/Orc/JITTargetMachineBuilder.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Transforms/IPO/FunctionImport.h"
#include "llvm/Transforms/IPO/GlobalDCE.h"

using namespace llvm;

namespace outboard {

Expected<Backend> Backend::create(const clang::CompilerInstance &Compiler) {
  Backend New;
  New.SpeedLevel = Compiler.getCodeGenOpts().OptimizationLevel;
  New.SizeLevel = Compiler.getCodeGenOpts().OptimizeSize;
  orc::JITTargetMachineBuilder Builder{Triple(Compiler.getTargetOpts().Triple)};
  // For the top level, to which clang gives no processor of its own.
  Builder.setCPU(Compiler.getTargetOpts().CPU)
      .addFeatures(Compiler.getTargetOpts().Features);
  Builder.setRelocationModel(Reloc::PIC_)
      .setCodeModel(CodeModel::Small)
      .setCodeGenOptLevel(*CodeGenOpt::getLevel(New.SpeedLevel));
  Builder.getOptions().EmulatedTLS = false;
  if (Error Err = Builder.createTargetMachine().moveInto(New.Machine))
    return Err;
  return New;
}

/// All inputs are one translation unit, so what is `static` or in an unnamed
/// namespace is shared among them. The rest of what is local, such as a
/// literal, has a name that clang uses again.
static bool isSharedAmongInputs(const GlobalValue &Value) {
  return Value.hasInternalLinkage() && Value.getName().starts_with("_Z");
}

void Backend::dropCopies(Module &M) const {
  for (GlobalValue &Each : make_early_inc_range(M.global_values())) {
    if (isSharedAmongInputs(Each))
      Each.setLinkage(isa<Function>(Each) ? GlobalValue::LinkOnceODRLinkage
                                          : GlobalValue::WeakODRLinkage);
    if (auto *Object = dyn_cast<GlobalObject>(&Each))
      Object->setComdat(nullptr);
    if (Each.isDeclaration() || !Each.isWeakForLinker() ||
        !Defined.contains(Each.getName()))
      continue;
    auto *Code = dyn_cast<Function>(&Each);
    if (Code && (SpeedLevel || Code->hasFnAttribute(Attribute::AlwaysInline)))
      Code->setLinkage(GlobalValue::AvailableExternallyLinkage);
    else if (!convertToDeclaration(Each))
      Each.eraseFromParent();
  }
  M.getComdatSymbolTable().clear();
}

void Backend::optimize(Module &M) const {
  LoopAnalysisManager Loops;
  FunctionAnalysisManager Functions;
  CGSCCAnalysisManager Components;
  ModuleAnalysisManager Modules;
  PipelineTuningOptions Tuning;
  Tuning.SLPVectorization = SpeedLevel > 1;
  PassBuilder Builder(Machine.get(), Tuning);
  Builder.registerModuleAnalyses(Modules);
  Builder.registerCGSCCAnalyses(Components);
  Builder.registerFunctionAnalyses(Functions);
  Builder.registerLoopAnalyses(Loops);
  Builder.crossRegisterProxies(Loops, Functions, Components, Modules);

  using Level = OptimizationLevel;
  const Level BySpeed[] = {Level::O0, Level::O1, Level::O2, Level::O3};
  ModulePassManager Passes = Builder.buildPerModuleDefaultPipeline(
      SizeLevel ? Level::Os : BySpeed[SpeedLevel]);
  Passes.addPass(GlobalDCEPass());
  Passes.run(M, Modules);
}

Expected<std::string> Backend::emit(Module &M) const {
  // By default an error, as in inline assembly, would end the process.
  struct Collector final : DiagnosticHandler {
    bool handleDiagnostics(const DiagnosticInfo &Info) override {
      raw_string_ostream OS(Text);
      DiagnosticPrinterRawOStream Printer(OS);
      if (Info.getSeverity() == DS_Error)
        Info.print(Printer);
      return true;
    }
    std::string Text;
  };
  LLVMContext &Context = M.getContext();
  std::unique_ptr<DiagnosticHandler> Previous = Context.getDiagnosticHandler();
  Context.setDiagnosticHandler(std::make_unique<Collector>());
  auto Object = orc::SimpleCompiler(*Machine)(M);
  std::string Errors =
      static_cast<const Collector *>(Context.getDiagHandlerPtr())->Text;
  Context.setDiagnosticHandler(std::move(Previous));
  if (!Errors.empty()) {
    consumeError(Object.takeError());
    return makeError(StringRef(Errors).rtrim());
  }
  if (!Object)
    return Object.takeError();
  return (*Object)->getBuffer().str();
}

/// The linker supplies hidden names, and looking a library's thread-local
/// variable up would keep it out of static TLS.
static bool mayBeImported(const GlobalValue &Value) {
  return Value.hasDefaultVisibility() && !Value.isThreadLocal() &&
         !Value.hasExternalWeakLinkage() &&
         !Value.getName().starts_with("llvm.");
}

Expected<CompiledInput> Backend::compile(Module &M, StringRef Name,
                                         MissingFinder FindMissing) {
  CompiledInput Input{Name.str()};
  if (M.global_values().empty() && M.getModuleInlineAsm().empty()) {
    skip();
    return Input;
  }
  Input.HasEntry = makeEntryPoint(M, Input);
  // Clang gives the top level none, and a backtrace has to pass through it.
  for (Function &Each : M)
    if (!Each.isDeclaration())
      Each.setUWTableKind(UWTableKind::Async);
  dropCopies(M);
  optimize(M);

  std::vector<std::string> Doubtful;
  for (const GlobalValue &Each : M.global_values()) {
    if (!Each.isDeclarationForLinker() || Each.use_empty())
      continue;
    auto Earlier = Defined.find(Each.getName());
    if (Earlier == Defined.end()
            ? mayBeImported(Each) && !Imported.contains(Each.getName())
            : Earlier->second == Status::Waiting)
      Doubtful.push_back(Each.getName().str());
  }
  std::vector<std::string> Missing =
      Doubtful.empty() ? Doubtful : FindMissing(Doubtful);
  for (const std::string &Each : Doubtful)
    if (!is_contained(Missing, Each))
      Imported.insert(Each);

  std::vector<std::unique_ptr<Module>> Waiting = splitOffWaiting(M, Missing);
  std::vector<std::pair<std::string, Status>> Definitions;
  auto Add = [&](Module &Part, Status State) {
    for (GlobalValue &Each : Part.global_values())
      if (!Each.isDeclarationForLinker() && !Each.hasLocalLinkage() &&
          !Each.hasAppendingLinkage())
        Definitions.emplace_back(Each.getName(), State);
    return emit(Part).moveInto(Input.Objects.emplace_back());
  };
  if (Error Err = Add(M, Status::Linkable))
    return Err;
  for (const std::unique_ptr<Module> &Part : Waiting)
    if (Error Err = Add(*Part, Status::Waiting))
      return Err;

  Added.emplace_back();
  for (const auto &[Symbol, State] : Definitions)
    if (auto [Entry, IsNew] = Defined.try_emplace(Symbol, State); IsNew)
      Added.back().push_back(Entry->getKey());
  return Input;
}

void Backend::undo() {
  for (StringRef Symbol : Added.back()) {
    Imported.erase(Symbol);
    Defined.erase(Symbol);
  }
  Added.pop_back();
}

} // namespace outboard
