//===- Diagnostics.cpp - Explaining why a link failed ---------------------===//

#include "Link/Resolve/Diagnostics.h"

#include "Link/Input/Undefined.h"
#include "Support/Demangle.h"
#include "Support/Error.h"

#include "llvm/ADT/MapVector.h"

using namespace llvm;

namespace outboard {

using ReferenceMap = MapVector<const GlobalSymbol *, std::vector<Reference>>;

static ReferenceMap
findReferences(const SymbolTable &Symbols,
               const DenseSet<const GlobalSymbol *> &Missing) {
  ReferenceMap References;
  for (const InputObject &Object : Symbols.objects())
    forEachReference(*Object.File, [&](uint32_t Index, Reference Site) {
      if (!Object.Discarded[Site.Section] &&
          Missing.contains(&Object.global(Index)))
        References[&Object.global(Index)].push_back(Site);
    });
  return References;
}

static std::string explainAbsence(const Resolution &Link, StringRef Name) {
  for (const ArchiveSearch &Archive : Link.archives())
    if (Archive.defines(Name))
      return ("\n>>> " + Archive.name() +
              " defines it, but comes before what needs it; name it later, or "
              "use --start-group and --end-group")
          .str();
  return hintFor(Name);
}

Error reportUndefined(const Resolution &Link,
                      const DenseSet<const GlobalSymbol *> &Missing) {
  if (Missing.empty())
    return Error::success();
  ReferenceMap References = findReferences(Link.symbols(), Missing);
  if (References.empty())
    return Error::success();

  SpellChecker Names;
  DenseMap<StringRef, StringRef> Files;
  for (const GlobalSymbol &Symbol : Link.symbols().symbols()) {
    if (!Symbol.isDefinedByProgram() ||
        Symbol.Object == &Link.symbols().objects().front())
      continue;
    Files[Symbol.Name] = Symbol.Object->File->name();
    if (!Names.add(Symbol.Name))
      break;
  }
  auto FileOf = [&](StringRef Name) { return Files[Name].str(); };
  ErrorCollector Errors;
  for (auto [Position, Entry] : enumerate(References)) {
    if (Errors.isFull())
      break;
    const GlobalSymbol &Symbol = *Entry.first;
    std::string Advice = explainAbsence(Link, Symbol.Name);
    if (Advice.empty() && Position < SpellChecker::MaxSuggestions)
      Advice = Names.suggest(Symbol.Name, FileOf);
    if (&Symbol == &Link.entry())
      Errors.add(
          "no entry point: undefined symbol: " + displayName(Symbol.Name) +
          Advice + "\n>>> define it, or name another function with --entry");
    else
      Errors.add("undefined symbol: " + displayName(Symbol.Name) +
                 listReferences(Entry.second) + Advice);
  }
  return Errors.take(References.size(), "undefined symbols");
}

Error reportNotInExecutor(const GlobalSymbol &Symbol) {
  std::string Message =
      "undefined symbol: " + displayName(Symbol.Name) + "\n>>> ";
  if (Symbol.State == GlobalSymbol::Shared)
    return makeError(
        Message + Symbol.Library->name() +
        " defines it, but the executor's copy of that library doesn't");
  Message += ("referenced by " + Symbol.RequiredBy->name()).str();
  if (!Symbol.isDefinedByProgram())
    return makeError(Message);
  return makeError(Message + "\n>>> " + Symbol.Object->File->name() +
                   " defines it, but as hidden");
}

Error reportDuplicates(const SymbolTable &Symbols) {
  MapVector<const GlobalSymbol *, std::string> Places;
  for (const SymbolTable::Duplicate &Extra : Symbols.duplicates())
    if (std::string &Others = Places[Extra.Symbol];
        Others.size() < MaxDisplayBytes)
      Others += ("\n>>> defined in " + Extra.Object->File->name()).str();

  ErrorCollector Errors;
  for (const auto &[Symbol, Others] : Places)
    if (!Errors.isFull())
      Errors.add("duplicate symbol: " + displayName(Symbol->Name) +
                 "\n>>> defined in " + Symbol->Object->File->name() + Others);
  return Errors.take(Places.size(), "duplicate symbols");
}

Error reportThreadLocalMismatches(const SymbolTable &Symbols) {
  ErrorCollector Errors;
  for (const InputObject &Object : Symbols.objects()) {
    const ObjectFile &File = *Object.File;
    for (uint32_t I = File.firstGlobal(); I < File.symbols().size(); ++I) {
      const GlobalSymbol &Symbol = Object.global(I);
      if (Symbol.State == GlobalSymbol::Undefined || Errors.isFull() ||
          Symbol.isThreadLocal() == File.isThreadLocal(I))
        continue;
      StringRef One = File.name();
      StringRef Other = Symbol.isDefinedByProgram()
                            ? Symbol.Object->File->name()
                            : Symbol.Library->name();
      if (Symbol.isThreadLocal())
        std::swap(One, Other);
      Errors.add(displayName(Symbol.Name) + " is thread-local in " + One +
                 " but not in " + Other);
    }
  }
  return Errors.take();
}

} // namespace outboard
