//===- Diagnostics.cpp - Explaining why a link failed ---------------------===//

#include "Link/Resolve/Diagnostics.h"

#include "Support/Demangle.h"
#include "Support/Error.h"
#include "outboard/Deadline.h"

#include "llvm/ADT/MapVector.h"

using namespace llvm;

namespace outboard {

namespace {
/// Finding the function for each message is a search, so there is an end to
/// how many are worth writing.
class ErrorCollector {
public:
  bool isFull() const { return Count >= MaxErrors || Bytes >= MaxBytes; }

  void add(const Twine &Message) {
    ++Count;
    Bytes += Message.str().size();
    Errors = joinErrors(std::move(Errors), makeError(Message));
  }

  Error take(size_t Total = 0, StringRef What = "") {
    if (Total > Count)
      add("and " + Twine(Total - Count) + " more " + What);
    return std::move(Errors);
  }

private:
  static constexpr size_t MaxErrors = 1000, MaxBytes = 512 << 10;
  Error Errors = Error::success();
  size_t Count = 0, Bytes = 0;
};

/// Guesses what an undefined name was meant to be.
class SpellChecker {
public:
  explicit SpellChecker(const SymbolTable &Symbols) {
    // A suggestion is worth only so much time and memory.
    Deadline GiveUp(std::chrono::seconds(2));
    size_t Bytes = 0;
    for (const GlobalSymbol &Symbol : Symbols.symbols()) {
      if (Bytes > (64 << 20) || GiveUp.hasPassed())
        break;
      if (Symbol.isDefinedByProgram() &&
          Symbol.Object != &Symbols.objects().front())
        Bytes += Candidates.emplace_back(displayName(Symbol.Name), &Symbol)
                     .first.size();
    }
  }

  /// A line for the diagnostic, or nothing.
  std::string suggest(StringRef Name) const;

private:
  std::vector<std::pair<std::string, const GlobalSymbol *>> Candidates;
};

struct Reference {
  const ObjectFile *Object;
  uint32_t Section;
  uint64_t Offset;
};
using ReferenceMap = MapVector<const GlobalSymbol *, std::vector<Reference>>;
} // namespace

std::string SpellChecker::suggest(StringRef Name) const {
  std::string Wanted = displayName(Name);
  StringRef WantedBase = StringRef(Wanted).split('(').first;
  auto Line = [](const std::string &Display, const GlobalSymbol *Symbol,
                 StringRef Note) {
    return ("\n>>> did you mean: " + Display + ", defined in " +
            Symbol->Object->File->name() + Note)
        .str();
  };

  for (const auto &[Display, Symbol] : Candidates)
    if (StringRef(Display).split('(').first == WantedBase)
      return Line(Display, Symbol,
                  Name.starts_with("_Z") == Symbol->Name.starts_with("_Z")
                      ? ""
                      : "\n>>> only one of the two is declared extern \"C\"");
  // Among very short names, everything is one slip away from everything else.
  if (Wanted.size() >= 4)
    for (const auto &[Display, Symbol] : Candidates)
      if (StringRef(Wanted).edit_distance_insensitive(Display, true, 1) <= 1)
        return Line(Display, Symbol, "");
  return "";
}

static ReferenceMap
findReferences(const SymbolTable &Symbols,
               const DenseSet<const GlobalSymbol *> &Missing) {
  ReferenceMap References;
  for (const InputObject &Object : Symbols.objects()) {
    const ObjectFile &File = *Object.File;
    for (uint32_t Section = 0; Section < File.sections().size(); ++Section) {
      if (Object.Discarded[Section] ||
          !(File.sections()[Section].sh_flags & ELF::SHF_ALLOC))
        continue;
      for (const ELFRelocation &Relocation : File.relocations(Section)) {
        uint32_t Index = Relocation.getSymbol(false);
        if (Index >= File.firstGlobal() && Index < File.symbols().size() &&
            Missing.contains(&Object.global(Index)))
          References[&Object.global(Index)].push_back(
              {&File, Section, Relocation.r_offset});
      }
    }
  }
  return References;
}

static std::string listReferences(ArrayRef<Reference> References) {
  constexpr size_t MaxLines = 3, MaxExamined = 32;
  SmallVector<std::string> Places;
  for (size_t I = 0; I < MaxExamined && !References.empty(); ++I) {
    const Reference &Site = References.front();
    std::string Place = Site.Object->describe(Site.Section, Site.Offset);
    if (!is_contained(Places, Place)) {
      if (Places.size() == MaxLines)
        break;
      Places.push_back(std::move(Place));
    }
    References = References.drop_front();
  }

  std::string Text;
  for (const std::string &Place : Places)
    Text += "\n>>> referenced by " + Place;
  if (!References.empty())
    Text +=
        "\n>>> referenced " + std::to_string(References.size()) + " more times";
  return Text;
}

static std::string explainAbsence(const Resolution &Link, StringRef Name) {
  for (const ArchiveSearch &Archive : Link.archives())
    if (Archive.defines(Name))
      return ("\n>>> " + Archive.name() +
              " defines it, but comes before what needs it; name it later, or "
              "use --start-group and --end-group")
          .str();

  static constexpr std::pair<StringRef, StringRef> Hints[] = {
      {"_ZTV", "a vtable is emitted with its class's first virtual function "
               "that is not inline; is that function defined?"},
      {"GOMP_", "code built with -fopenmp needs -lgomp"},
      {"__kmpc_", "code built with -fopenmp needs -lomp"},
      {"__atomic_", "wide atomic operations need -latomic"},
      {"__ubsan_", "code built with -fsanitize=undefined needs -lubsan"},
      {"__gcov_", "code built with --coverage needs -lgcov"}};
  for (auto [Prefix, Hint] : Hints)
    if (Name.starts_with(Prefix))
      return ("\n>>> " + Hint).str();
  return "";
}

Error reportUndefined(const Resolution &Link,
                      const DenseSet<const GlobalSymbol *> &Missing) {
  if (Missing.empty())
    return Error::success();
  ReferenceMap References = findReferences(Link.symbols(), Missing);
  if (References.empty())
    return Error::success();

  constexpr size_t MaxSuggestions = 20;
  SpellChecker Names(Link.symbols());
  ErrorCollector Errors;
  for (auto [Position, Entry] : enumerate(References)) {
    if (Errors.isFull())
      break;
    const GlobalSymbol &Symbol = *Entry.first;
    std::string Advice = explainAbsence(Link, Symbol.Name);
    if (Advice.empty() && Position < MaxSuggestions)
      Advice = Names.suggest(Symbol.Name);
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
