//===- Units.cpp - Adding an object or a module ---------------------------===//

#include "Orc/Units.h"
#include "Link/Input/ObjectFile.h"
#include "Link/Passes/Passes.h"
#include "Orc/Internals.h"
#include "Orc/JITState.h"
#include "Orc/LLVMVersion.h"

#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Object/ModuleSymbolTable.h"

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

/// Gives the unit the symbols that stand for it as a whole. ORC names an
/// initializer symbol after the file, so two of one name would clash.
static void addOwnSymbols(JITState &State, const Input &Own, bool WantsAnchor,
                          SymbolFlagsMap &Symbols,
                          SymbolStringPtr &Initializer) {
  if (Initializer)
    Symbols.erase(Initializer);
  if (Initializer || Own.HasTables) {
    Initializer = State.Added->uniqueName(
        State.ES,
        isArchiveMember(Own.Name) ? MemberInitializerPrefix : "$.initializers");
    Symbols[Initializer] = JITSymbolFlags::MaterializationSideEffectsOnly;
  }
  if (Own.Anchor && WantsAnchor)
    Symbols[Own.Anchor] = JITSymbolFlags::None;
}

//===----------------------------------------------------------------------===//
// Objects
//===----------------------------------------------------------------------===//

namespace {
class ObjectUnit final : public MaterializationUnit {
public:
  ObjectUnit(ObjectLayer &Layer, std::unique_ptr<MemoryBuffer> Object,
             Interface Symbols, std::shared_ptr<Input> Summary)
      : MaterializationUnit(std::move(Symbols)), Layer(Layer),
        Name(Object->getBufferIdentifier()), Object(std::move(Object)),
        Summary(std::move(Summary)) {}

  StringRef getName() const override { return Name; }
  void materialize(std::unique_ptr<MaterializationResponsibility> MR) override {
    Layer.emit(std::move(MR), std::move(Object));
  }

private:
  void discard(const JITDylib &, const SymbolStringPtr &Lost) override {
    if (Summary)
      Summary->Registry->noteLost(*Summary, Lost);
  }

  ObjectLayer &Layer;
  const std::string Name;
  std::unique_ptr<MemoryBuffer> Object;
  const std::shared_ptr<Input> Summary;
};
} // namespace

std::unique_ptr<MaterializationUnit>
makeObjectUnit(ObjectLayer &Layer, std::unique_ptr<MemoryBuffer> Object,
               MaterializationUnit::Interface Symbols,
               std::shared_ptr<Input> Summary) {
  return std::make_unique<ObjectUnit>(Layer, std::move(Object),
                                      std::move(Symbols), std::move(Summary));
}

static void summarize(ExecutionSession &ES, const ObjectFile &File,
                      InputSummary &Summary, SymbolFlagsMap &Symbols) {
  for (auto [Index, Header] : enumerate(File.sections()))
    if ((Header.sh_flags & ELF::SHF_ALLOC) && !(Header.sh_flags & ELF::SHF_TLS))
      Summary.noteSection(ES, File.sectionName(Index), Header.sh_size,
                          Header.sh_addralign,
                          Header.sh_flags & ELF::SHF_EXECINSTR);
  for (uint32_t I = File.firstGlobal(); I < File.symbols().size(); ++I) {
    const ELFSymbol &Raw = File.symbols()[I];
    StringRef Name = File.symbolName(I), Plain = withoutDefaultVersion(Name);
    if (Raw.isUndefined())
      Summary.noteUndefined(ES, Plain, Raw.getBinding() == ELF::STB_WEAK);
    else if (File.isCommon(I))
      Summary.Commons.push_back({ES.intern(Plain), Raw.st_size, Raw.st_value});
    if (Plain.size() == Name.size())
      continue;
    if (auto Versioned = Symbols.find(ES.intern(Name));
        Versioned != Symbols.end()) {
      JITSymbolFlags Flags = Versioned->second;
      Symbols.erase(Versioned);
      Symbols[ES.intern(Plain)] = Flags;
    }
  }
}

Error addObject(JITState &State, ObjectLayer &Layer, ResourceTrackerSP Owner,
                std::unique_ptr<MemoryBuffer> Object,
                MaterializationUnit::Interface Symbols) {
  JITDylib &JD = Owner->getJITDylib();
  InputSummary Summary{Object->getBufferIdentifier().str()};
  if (!isArchiveMember(Summary.Name))
    State.Failures.awaitAndTakeBack();
  // A transform may yet make something of it; if not, the link says why.
  if (auto File = expectedToOptional(ObjectFile::parse(*Object)))
    summarize(State.ES, **File, Summary, Symbols.SymbolFlags);
  std::shared_ptr<Input> Own = State.Added->add(JD, std::move(Summary));
  addOwnSymbols(State, *Own, /*WantsAnchor=*/true, Symbols.SymbolFlags,
                Symbols.InitSymbol);
  State.Exported.searchIn(JD);
  // The unit must outlive the session's lock, should it be refused.
  std::unique_ptr<MaterializationUnit> Unit = makeObjectUnit(
      Layer, std::move(Object), std::move(Symbols), std::move(Own));
  return JD.define(Unit, std::move(Owner));
}

//===----------------------------------------------------------------------===//
// Modules
//===----------------------------------------------------------------------===//

namespace {
class ModuleUnit final : public IRMaterializationUnit {
public:
  ModuleUnit(JITState &State, JITDylib &JD, IRLayer &Layer,
             ThreadSafeModule Code, LazyEmitter Lazily);

  void materialize(std::unique_ptr<MaterializationResponsibility> MR) override;

private:
  /// ORC would drop the body now, though the winner may be removed first.
  void discard(const JITDylib &, const SymbolStringPtr &Name) override {
    Lost.push_back(Name);
    Own->Registry->noteLost(*Own, Name);
  }
  /// True if the assembly defines anything.
  bool readAssembly(ExecutionSession &ES, const Module &M,
                    InputSummary &Summary);
  void dropLostBodies(JITDylib &JD);

  IRLayer &Layer;
  LazyEmitter Lazily;
  std::shared_ptr<Input> Own;
  SymbolNameVector Lost;
};
} // namespace

/// Changes what would compile to something that can't be linked here.
static void normalize(Module &M) {
  for (GlobalValue &Each : M.global_values())
    if (!Each.hasName() && !Each.isDeclaration() && !Each.hasLocalLinkage())
      Each.setLinkage(GlobalValue::InternalLinkage);
  // The JIT's code model goes for every module.
  constexpr uint64_t LargeBytes = 256 << 20;
  for (GlobalVariable &Each : M.globals())
    if (!Each.isDeclaration() && !Each.isThreadLocal() &&
        !Each.getCodeModel() &&
        M.getDataLayout().getTypeAllocSize(Each.getValueType()) >= LargeBytes)
      Each.setCodeModel(CodeModel::Large);
}

static void summarize(ExecutionSession &ES, const Module &M,
                      InputSummary &Summary) {
  const DataLayout &Layout = M.getDataLayout();
  for (const GlobalObject &Each : M.global_objects()) {
    StringRef Name = GlobalValue::dropLLVMManglingEscape(Each.getName());
    if (Each.isDeclarationForLinker()) {
      if (!Each.use_empty() && !Name.starts_with("llvm."))
        Summary.noteUndefined(ES, Name, Each.hasExternalWeakLinkage());
      continue;
    }
    if (!Each.hasSection() && !Each.hasCommonLinkage())
      continue;
    const auto *Variable = dyn_cast<GlobalVariable>(&Each);
    Piece Room;
    if (Variable) {
      Room.Size = Layout.getTypeAllocSize(Variable->getValueType());
      Room.Alignment = Layout.getPreferredAlign(Variable).value();
    }
    if (Each.hasCommonLinkage())
      Summary.Commons.push_back({ES.intern(Name), Room.Size, Room.Alignment});
    else if (!Each.isThreadLocal())
      Summary.noteSection(ES, Each.getSection(), Room.Size, Room.Alignment,
                          /*IsCode=*/!Variable);
  }
}

bool ModuleUnit::readAssembly(ExecutionSession &ES, const Module &M,
                              InputSummary &Summary) {
  std::string Text = assemblyOf(M);
  std::string Unused;
  const llvm::Target *Backend =
      Text.empty() ? nullptr
                   : TargetRegistry::lookupTarget(M.getTargetTriple(), Unused);
  if (!Backend || !Backend->hasMCAsmParser())
    return false;
  for (StringRef Rest = Text; !(Rest = Rest.split("section").second).empty();)
    Summary.HasTables |= holdsInitializers(Rest.ltrim(" \t\"").take_until(
        [](char C) { return StringRef(", \t\n\";").contains(C); }));

  using Kind = object::BasicSymbolRef;
  bool DefinesAny = false;
  ModuleSymbolTable::CollectAsmSymbols(M, [&](StringRef Name, Kind::Flags Is) {
    if (Is & Kind::SF_Undefined)
      return;
    DefinesAny = true;
    JITSymbolFlags Flags = JITSymbolFlags::Exported;
    if (Is & Kind::SF_Weak)
      Flags |= JITSymbolFlags::Weak;
    if (Is & (Kind::SF_Global | Kind::SF_Weak))
      SymbolFlags.try_emplace(ES.intern(withoutDefaultVersion(Name)), Flags);
  });
  return DefinesAny;
}

/// Whether a function refers to something that can't be left in another object.
static bool mustStayWhole(const Module &M) {
  return !M.ifunc_empty() || any_of(M.aliases(), [](const GlobalAlias &Each) {
    return Each.isThreadLocal();
  }) || any_of(M, [](const Function &Each) {
    return any_of(
        Each, [](const BasicBlock &Block) { return Block.hasAddressTaken(); });
  });
}

ModuleUnit::ModuleUnit(JITState &State, JITDylib &JD, IRLayer &Layer,
                       ThreadSafeModule Code, LazyEmitter Emit)
    : IRMaterializationUnit(State.ES, *Layer.getManglingOptions(),
                            std::move(Code)),
      Layer(Layer) {
  InputSummary Summary;
  TSM.withModuleDo([&](Module &M) {
    Summary.Name = M.getModuleIdentifier();
    if (M.getTargetTriple().empty() && !M.getModuleInlineAsm().empty())
      M.setTargetTriple(State.ES.getTargetTriple());
    normalize(M);
    summarize(State.ES, M, Summary);
    if (!readAssembly(State.ES, M, Summary) && Emit && !Summary.HasTables &&
        !Summary.sharesSections() && !mustStayWhole(M))
      Lazily = std::move(Emit);
  });
  Own = State.Added->add(JD, std::move(Summary));
  addOwnSymbols(State, *Own, /*WantsAnchor=*/!Lazily, SymbolFlags, InitSymbol);
}

/// Only to save compiling them.
void ModuleUnit::dropLostBodies(JITDylib &JD) {
  erase_if(Lost, [&](const auto &Name) { return !peek(JD, Name); });
  TSM.withModuleDo([&](Module &M) {
    SmallPtrSet<const GlobalObject *, 8> Aliased;
    for (const GlobalAlias &Each : M.aliases())
      Aliased.insert(Each.getAliaseeObject());
    for (const SymbolStringPtr &Name : Lost)
      if (auto *Body = dyn_cast_or_null<Function>(SymbolToDefinition[Name]);
          Body && Body->hasLinkOnceODRLinkage() && !Aliased.contains(Body)) {
        Body->setLinkage(GlobalValue::AvailableExternallyLinkage);
        Body->setComdat(nullptr);
      }
  });
}

void ModuleUnit::materialize(
    std::unique_ptr<MaterializationResponsibility> MR) {
  if (!Lazily && !Lost.empty())
    dropLostBodies(MR->getTargetJITDylib());
  SymbolToDefinition.clear();
  if (Layer.getCloneToNewContextOnEmit())
    TSM = cloneToNewContext(TSM);
  if (Lazily)
    return Lazily(std::move(MR), std::move(TSM), Own);
  Layer.emit(std::move(MR), std::move(TSM));
}

Error addModule(JITState &State, IRLayer &Layer, ResourceTrackerSP Owner,
                ThreadSafeModule Code, LazyEmitter Lazily) {
  JITDylib &JD = Owner->getJITDylib();
  State.Failures.awaitAndTakeBack();
  State.Exported.searchIn(JD);
  auto Unit = std::make_unique<ModuleUnit>(State, JD, Layer, std::move(Code),
                                           std::move(Lazily));
  return JD.define(Unit, std::move(Owner));
}

} // namespace outboard
