//===- Waiting.cpp - Definitions that use what isn't defined yet ----------===//

#include "Clang/Waiting.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/Instruction.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/IPO/FunctionImport.h"
#include "llvm/Transforms/IPO/GlobalDCE.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

using namespace llvm;

namespace outboard {

/// An alias must stay with what it stands for, so that is given in its place.
static SetVector<const GlobalObject *>
findDependents(const Module &M, ArrayRef<std::string> Missing) {
  SetVector<const Value *> Reached;
  for (const std::string &Name : Missing)
    Reached.insert(M.getNamedValue(Name));
  for (size_t Next = 0; Next != Reached.size(); ++Next)
    for (const Value *User : Reached[Next]->users()) {
      const auto *Step = dyn_cast<Instruction>(User);
      Reached.insert(Step ? Step->getFunction() : User);
    }

  SetVector<const GlobalObject *> Dependents;
  for (const Value *Each : Reached)
    if (const auto *Global = dyn_cast<GlobalValue>(Each);
        Global && !Global->isDeclarationForLinker() &&
        !Global->hasLocalLinkage() && !Global->hasAppendingLinkage())
      Dependents.insert(Global->getAliaseeObject());
  return Dependents;
}

static void dropUnused(Module &M) {
  ModuleAnalysisManager None;
  GlobalDCEPass().run(M, None);
}

std::vector<std::unique_ptr<Module>>
splitOffWaiting(Module &M, ArrayRef<std::string> Missing) {
  if (Missing.empty())
    return {};
  SetVector<const GlobalObject *> Dependents = findDependents(M, Missing);
  removeFromUsedLists(M, [](Constant *) { return true; });

  // Each part gets a copy of what is local, unless it can be written.
  for (GlobalValue &Each : M.global_values()) {
    auto *Variable = dyn_cast<GlobalVariable>(&Each);
    if (Each.hasLocalLinkage() && Variable && !Variable->isConstant()) {
      Each.setName(M.getName() + "." + Each.getName());
      Each.setLinkage(GlobalValue::ExternalLinkage);
    } else if (Each.hasLinkOnceLinkage()) {
      Each.setLinkage(GlobalValue::WeakODRLinkage);
    }
  }

  std::vector<std::unique_ptr<Module>> Parts;
  for (const GlobalObject *Root : Dependents) {
    ValueToValueMapTy Copies;
    Parts.push_back(CloneModule(M, Copies, [&](const GlobalValue *Each) {
      return Each->hasLocalLinkage() || Each->getAliaseeObject() == Root;
    }));
    Parts.back()->setModuleInlineAsm("");
    dropUnused(*Parts.back());
  }

  SmallVector<GlobalValue *> Moved;
  for (GlobalValue &Each : M.global_values())
    if (!Each.hasLocalLinkage() && Dependents.contains(Each.getAliaseeObject()))
      Moved.push_back(&Each);
  for (GlobalValue *Each : Moved)
    if (!convertToDeclaration(*Each))
      Each->eraseFromParent();
  dropUnused(M);
  return Parts;
}

} // namespace outboard
