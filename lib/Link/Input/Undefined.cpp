//===- Undefined.cpp - Explaining an undefined symbol ---------------------===//

#include "Link/Input/Undefined.h"
#include "Support/Demangle.h"
#include "Support/Error.h"

using namespace llvm;

namespace outboard {

void ErrorCollector::add(const Twine &Message) {
  ++Count;
  Bytes += Message.str().size();
  Errors = joinErrors(std::move(Errors), makeError(Message));
}

Error ErrorCollector::take(size_t Total, StringRef What) {
  if (Total > Count)
    add("and " + Twine(Total - Count) + " more " + What);
  return std::move(Errors);
}

void forEachReference(const ObjectFile &File,
                      function_ref<void(uint32_t, Reference)> Visit) {
  for (uint32_t Section = 0; Section < File.sections().size(); ++Section) {
    if (!(File.sections()[Section].sh_flags & ELF::SHF_ALLOC))
      continue;
    for (const ELFRelocation &Relocation : File.relocations(Section))
      if (uint32_t Index = Relocation.getSymbol(false);
          Index >= File.firstGlobal() && Index < File.symbols().size())
        Visit(Index, {&File, Section, Relocation.r_offset});
  }
}

std::string listReferences(ArrayRef<Reference> References) {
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

std::string hintFor(StringRef Name) {
  static constexpr std::pair<StringRef, StringRef> Hints[] = {
      {"_ZTV", "a vtable is emitted with its class's first virtual function "
               "that is not inline; is that function defined?"},
      {"GOMP_", "code built with -fopenmp needs -lgomp"},
      {"__kmpc_", "code built with -fopenmp needs -lomp"},
      {"__atomic_", "wide atomic operations need -latomic"},
      {"__aarch64_cpu_features", "clang's function multiversioning needs its "
                                 "libclang_rt.builtins for AArch64"},
      {"__ubsan_", "code built with -fsanitize=undefined needs -lubsan"},
      {"__gcov_", "code built with --coverage needs -lgcov"}};
  for (auto [Prefix, Hint] : Hints)
    if (Name.starts_with(Prefix))
      return ("\n>>> " + Hint).str();
  return "";
}

bool SpellChecker::add(StringRef Name) {
  Bytes += Candidates.emplace_back(displayName(Name), Name).first.size();
  return Bytes <= (64 << 20) && !GiveUp.hasPassed();
}

std::string
SpellChecker::suggest(StringRef Name,
                      function_ref<std::string(StringRef)> FileOf) const {
  std::string Wanted = displayName(Name);
  StringRef WantedBase = StringRef(Wanted).split('(').first;
  auto Line = [&](const std::string &Display, StringRef Symbol) {
    return "\n>>> did you mean: " + Display + ", defined in " + FileOf(Symbol);
  };

  for (const auto &[Display, Symbol] : Candidates)
    if (StringRef(Display).split('(').first == WantedBase)
      return Line(Display, Symbol) +
             (Name.starts_with("_Z") == Symbol.starts_with("_Z")
                  ? ""
                  : "\n>>> only one of the two is declared extern \"C\"");
  // Among very short names, everything is one slip away from everything else.
  if (Wanted.size() >= 4)
    for (const auto &[Display, Symbol] : Candidates)
      if (StringRef(Wanted).edit_distance_insensitive(Display, true, 1) <= 1)
        return Line(Display, Symbol);
  return "";
}

} // namespace outboard
