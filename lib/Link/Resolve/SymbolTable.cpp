//===- SymbolTable.cpp - Which definition wins ----------------------------===//

#include "Link/Resolve/SymbolTable.h"

using namespace llvm;
using namespace llvm::ELF;

namespace outboard {

const ELFSymbol &GlobalSymbol::definition() const {
  return State == Shared ? *Import.Symbol : Object->File->symbols()[Index];
}

bool GlobalSymbol::isThreadLocal() const {
  return State == Shared ? Import.Symbol->getType() == STT_TLS
                         : Object->File->isThreadLocal(Index);
}

GlobalSymbol *SymbolTable::find(StringRef Name) const {
  return ByName.lookup(hashed(Name));
}

GlobalSymbol &SymbolTable::intern(StringRef Name) {
  CachedHashStringRef Key = hashed(Name);
  GlobalSymbol *&Symbol = ByName[Key];
  if (!Symbol)
    Symbol = &Symbols.emplace_back(GlobalSymbol{
        Name, uint32_t(Symbols.size()), Key.hash(), Name.contains('@')});
  return *Symbol;
}

/// Library's definition, if that would settle Symbol.
static std::optional<SharedLibrary::Definition>
findImport(const GlobalSymbol &Symbol, const SharedLibrary &Library) {
  // A reference that is hidden or protected is a promise of a definition in
  // the program itself.
  bool IsCommon = Symbol.State == GlobalSymbol::Common;
  if ((Symbol.State != GlobalSymbol::Undefined && !IsCommon) ||
      Symbol.Visibility != STV_DEFAULT)
    return std::nullopt;
  std::optional<SharedLibrary::Definition> Found = Library.find(Symbol.Name);
  // A tentative definition, such as `int optind;`, yields to a real variable.
  if (Found && IsCommon &&
      (Found->Symbol->getType() != STT_OBJECT ||
       Found->Symbol->getBinding() == STB_WEAK ||
       Found->Symbol->st_size < Symbol.definition().st_size))
    return std::nullopt;
  return Found;
}

static void tryImport(GlobalSymbol &Symbol, const SharedLibrary &Library) {
  if (std::optional<SharedLibrary::Definition> Found =
          findImport(Symbol, Library)) {
    Symbol.State = GlobalSymbol::Shared;
    Symbol.Library = &Library;
    Symbol.Import = *Found;
  }
}

void SymbolTable::importFromAnyLibrary(GlobalSymbol &Symbol) {
  for (const SharedLibrary *Library : Libraries)
    tryImport(Symbol, *Library);
}

void SymbolTable::want(GlobalSymbol &Symbol) {
  importFromAnyLibrary(Symbol);
  if ((Symbol.State == GlobalSymbol::Undefined ||
       Symbol.State == GlobalSymbol::Common) &&
      !std::exchange(Symbol.IsWanted, true))
    Wanted.push_back(&Symbol);
}

void SymbolTable::pruneWanted() {
  erase_if(Wanted, [](GlobalSymbol *Symbol) {
    Symbol->IsWanted = Symbol->State != GlobalSymbol::Weak &&
                       Symbol->State != GlobalSymbol::Strong;
    return !Symbol->IsWanted;
  });
}

static void restrictVisibility(GlobalSymbol &Symbol, uint8_t Visibility) {
  if (Visibility == STV_DEFAULT)
    return;
  // Among the other three, the lower number is the stricter.
  if (Symbol.Visibility == STV_DEFAULT || Visibility < Symbol.Visibility)
    Symbol.Visibility = Visibility;
  if (Symbol.State == GlobalSymbol::Shared)
    Symbol.State = GlobalSymbol::Undefined;
}

static bool areSameAbsolute(const ELFSymbol &A, const ELFSymbol &B) {
  return A.isAbsolute() && B.isAbsolute() && A.st_value == B.st_value;
}

void SymbolTable::define(GlobalSymbol &Symbol, const InputObject &Object,
                         uint32_t Index) {
  const ELFSymbol &New = Object.File->symbols()[Index];
  GlobalSymbol::StateKind State = GlobalSymbol::Strong;
  if (Object.File->isCommon(Index))
    State = GlobalSymbol::Common;
  else if (New.getBinding() == STB_WEAK)
    State = GlobalSymbol::Weak;

  bool Wins = State > Symbol.State;
  if (State == GlobalSymbol::Common) {
    Symbol.CommonAlignment =
        std::max<uint64_t>(Symbol.CommonAlignment, New.st_value);
    Wins |= Symbol.State == State && New.st_size > Symbol.definition().st_size;
  }
  if (Wins) {
    Symbol.State = State;
    Symbol.Object = &Object;
    Symbol.Index = Index;
  } else if (State == GlobalSymbol::Strong &&
             !areSameAbsolute(New, Symbol.definition()) &&
             // `.symver f, f@@V` leaves two names for one definition.
             !(Symbol.Object == &Object &&
               New.st_shndx == Symbol.definition().st_shndx &&
               New.st_value == Symbol.definition().st_value)) {
    Duplicates.push_back({&Symbol, &Object, Index});
  }
  // An archive may hold the initialised definition of a tentative one.
  if (Symbol.State == GlobalSymbol::Common)
    want(Symbol);
}

void SymbolTable::wrap(StringRef Name) {
  Redirections[Name] = "__wrap_" + Name.str();
  Redirections["__real_" + Name.str()] = Name;
}

void SymbolTable::addObject(std::unique_ptr<ObjectFile> Owned,
                            StringRef Entry) {
  InputObject &Object = Objects.emplace_back(
      InputObject{std::move(Owned), static_cast<uint32_t>(Objects.size())});
  const ObjectFile &File = *Object.File;

  Object.Discarded.resize(File.sections().size());
  for (const ObjectFile::Comdat &Group : Object.File->takeComdats())
    if (!Comdats.insert(hashed(Group.Signature)).second)
      for (uint32_t Section : Group.Sections)
        Object.Discarded.set(Section);
  if (OnObject)
    OnObject(Object);

  size_t GlobalCount = File.symbols().size() - File.firstGlobal();
  Object.Globals.reserve(GlobalCount);
  ByName.reserve(ByName.size() + GlobalCount);
  for (uint32_t I = File.firstGlobal(); I < File.symbols().size(); ++I) {
    const ELFSymbol &Raw = File.symbols()[I];
    StringRef Name = withoutDefaultVersion(File.symbolName(I));
    if (!Entry.empty() && Name == "main")
      Name = Entry;
    if (!Redirections.empty() && Raw.isUndefined())
      if (auto Found = Redirections.find(Name); Found != Redirections.end())
        Name = Found->second;
    GlobalSymbol &Symbol = intern(Name);
    Object.Globals.push_back(&Symbol);
    restrictVisibility(Symbol, Raw.getVisibility());

    if (Raw.isDefined() && !Object.Discarded[File.sectionOf(I)]) {
      define(Symbol, Object, I);
    } else if (Raw.getBinding() != STB_WEAK || Raw.isDefined()) {
      Symbol.IsRequired = true;
      want(Symbol);
    }
  }
}

bool SymbolTable::isUseful(const SharedLibrary &Library) const {
  return any_of(Wanted, [&](const GlobalSymbol *Symbol) {
    return findImport(*Symbol, Library).has_value();
  });
}

void SymbolTable::addLibrary(const SharedLibrary &Library) {
  Libraries.push_back(&Library);
  for (GlobalSymbol *Symbol : Wanted)
    tryImport(*Symbol, Library);
  Library.forEachOpenReference([&](StringRef Name, const ELFSymbol &Raw) {
    if (Raw.getBinding() == STB_WEAK)
      return;
    GlobalSymbol &Symbol = intern(Name);
    if (!Symbol.RequiredBy)
      Symbol.RequiredBy = &Library;
    want(Symbol);
  });
}

void SymbolTable::finish() {
  for (GlobalSymbol &Symbol : Symbols) {
    // A weak reference makes no library needed, but binds to one that is.
    importFromAnyLibrary(Symbol);

    // "name@version" is also satisfied by the program's "name@@version".
    if (Symbol.isDefinedByProgram() || !Symbol.HasVersion)
      continue;
    auto [Name, Version] = Symbol.Name.split('@');
    if (Version.empty())
      continue;
    const GlobalSymbol *Default = find(Name);
    if (Default && Default->isDefinedByProgram() &&
        Default->Object->File->symbolName(Default->Index).split("@@").second ==
            Version) {
      Symbol.State = Default->State;
      Symbol.Object = Default->Object;
      Symbol.Index = Default->Index;
    }
  }
}

} // namespace outboard
