//===- EntryPoint.cpp - One function that runs an input -------------------===//

#include "Clang/EntryPoint.h"

#include "llvm/ExecutionEngine/Orc/ExecutionUtils.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

#include <map>

using namespace llvm;

namespace outboard {

/// In the order that they run. Clang gathers most in a function of its own,
/// which only calls each in turn.
static std::vector<Function *> takeInitializers(Module &M) {
  std::multimap<unsigned, Function *> Listed;
  for (const auto &Each : orc::getConstructors(M))
    Listed.emplace(Each.Priority, Each.Func);
  if (GlobalVariable *List = M.getNamedGlobal("llvm.global_ctors"))
    List->eraseFromParent();

  std::vector<Function *> Initializers;
  for (Function *Each : make_second_range(Listed))
    if (!Each->getName().starts_with("_GLOBAL__sub_I_"))
      Initializers.push_back(Each);
    else
      for (Instruction &Step : instructions(*Each))
        if (auto *Call = dyn_cast<CallInst>(&Step))
          Initializers.push_back(Call->getCalledFunction());
  return Initializers;
}

static bool initializesVariable(const Function *Initializer) {
  return Initializer->getName().starts_with("__cxx_global_var_init");
}

/// Tells Runtime.c of the std::ostream in each variable that is a file stream.
static void addFileStreams(Module &M, IRBuilder<> &Builder) {
  for (GlobalVariable &Each : M.globals()) {
    auto *Class = dyn_cast<StructType>(Each.getValueType());
    if (!Class || !Class->hasName() || !Each.isStrongDefinitionForLinker() ||
        Each.isThreadLocal() || Each.getName().starts_with("_ZZ"))
      continue;
    // In an fstream it follows the istream's two words.
    bool Reads = Class->getName().starts_with("class.std::basic_fstream");
    if (Reads || Class->getName().starts_with("class.std::basic_ofstream"))
      Builder.CreateCall(
          M.getOrInsertFunction("__outboard_add_file_stream",
                                Builder.getVoidTy(), Builder.getPtrTy()),
          Builder.CreateConstGEP1_32(Builder.getPtrTy(), &Each, Reads ? 2 : 0));
  }
}

bool makeEntryPoint(Module &M, const CompiledInput &Input) {
  std::vector<Function *> Initializers = takeInitializers(M);
  size_t Variables = count_if(Initializers, initializesVariable);
  bool HasVariables = Variables;
  IRBuilder<> Builder(M.getContext());
  auto *Progress =
      new GlobalVariable(M, Builder.getInt8Ty(), /*isConstant=*/false,
                         GlobalValue::ExternalLinkage,
                         Builder.getInt8(!Variables), Input.progress());
  if (Initializers.empty())
    return false;

  Function *Entry = Function::createWithDefaultAttr(
      FunctionType::get(Builder.getVoidTy(), /*isVarArg=*/false),
      GlobalValue::ExternalLinkage, 0, Input.entry(), &M);
  Builder.SetInsertPoint(BasicBlock::Create(M.getContext(), "", Entry));
  for (Function *Each : Initializers) {
    // Inlined, it would lose its line numbers.
    Builder.CreateCall(Each)->setIsNoInline();
    bool IsVariable = initializesVariable(Each);
    if (IsVariable && --Variables == 0)
      Builder.CreateStore(Builder.getInt8(true), Progress);
    if (IsVariable || Each->getName().starts_with("__stmts__"))
      Each->setName(TopLevelName);
  }
  if (HasVariables)
    addFileStreams(M, Builder);
  Builder.CreateRetVoid();
  return true;
}

} // namespace outboard
