//===- Runtimes.cpp - What a compiler driver would add --------------------===//

#include "Link/Resolve/Runtimes.h"

#include "Link/Input/InputFile.h"
#include "Support/Error.h"

using namespace llvm;

namespace outboard {

namespace {
struct Runtime {
  /// As in LinkOptions::Runtimes, and as the user would ask for it.
  StringRef Name, Option;
  /// What the names start with that only it defines.
  StringRef Prefix;
  /// GCC's and clang's file. One with no "lib" before it is compiler-rt's.
  StringRef OfGCC, OfClang;
  /// Whether clang's serves for -fsanitize=undefined and leak too.
  bool IsComplete = false;
};
} // namespace

static constexpr Runtime Runtimes[] = {
    {"address", "-fsanitize=address", "__asan_init", "libasan.so", "asan.so",
     true},
    {"", "-fsanitize=address", "__asan_check_", "libasan.so", "asan_static.a"},
    {"thread", "-fsanitize=thread", "__tsan_init", "libtsan.so", "tsan.so",
     true},
    {"leak", "-fsanitize=leak", "", "liblsan.so", "liblsan.so"},
    {"undefined", "-fsanitize=undefined", "__ubsan_handle_", "libubsan.so",
     "ubsan_standalone.so"},
    {"", "--coverage", "__gcov_init", "libgcov.a", "libgcov.a"},
    {"", "--coverage", "llvm_gcov_init", "profile.a", "profile.a"},
    {"openmp", "-fopenmp", "GOMP_", "libgomp.so", "libomp.so.5"},
    {"", "-fopenmp", "__kmpc_", "libomp.so.5", "libomp.so.5"},
    {"libc++", "-stdlib=libc++", "_ZNSt3__1", "libc++.so", "libc++.so"},
    {"", "-stdlib=libc++", "_ZNKSt3__1", "libc++.so", "libc++.so"},
    {"", "large atomics", "__atomic_", "libatomic.so", "libatomic.so"},
};

/// These have no runtime that works here.
static constexpr std::pair<StringRef, StringRef> UnsupportedSanitizers[] = {
    {"memory", "__msan_"},          {"hwaddress", "__hwasan_"},
    {"realtime", "__rtsan_"},       {"type", "__tysan_"},
    {"numerical", "__nsan_"},       {"dataflow", "__dfsan_"},
    {"safe-stack", "__safestack_"}, {"fuzzer", "__sancov_lowest_stack"}};

namespace {
/// A file that needs a runtime.
struct RuntimeUser {
  MemoryBufferRef File;
  bool IsFromClang;
};

class RuntimeUsers {
public:
  explicit RuntimeUsers(const SymbolTable &Symbols) : Symbols(Symbols) {
    copy_if(Symbols.wanted(), std::back_inserter(Missing),
            [](const GlobalSymbol *Symbol) {
              return Symbol->State == GlobalSymbol::Undefined;
            });
  }

  std::optional<RuntimeUser>
  ofName(function_ref<bool(StringRef)> Matches) const;
  std::optional<RuntimeUser> of(const Runtime &Wanted,
                                const SearchPath &Search) const;

private:
  const SymbolTable &Symbols;
  std::vector<const GlobalSymbol *> Missing;
};
} // namespace

std::optional<RuntimeUser>
RuntimeUsers::ofName(function_ref<bool(StringRef)> Matches) const {
  for (const GlobalSymbol *Symbol : Missing) {
    if (!Matches(Symbol->Name))
      continue;
    for (const InputObject &Object : Symbols.objects())
      if (is_contained(Object.Globals, Symbol))
        return RuntimeUser{Object.File->buffer(), Object.File->isFromClang()};
    // Only clang leaves a library's sanitizer for the program to bring.
    if (Symbol->RequiredBy && Symbol->Name.contains("san_"))
      return RuntimeUser{Symbol->RequiredBy->buffer(), true};
  }
  return std::nullopt;
}

std::optional<RuntimeUser> RuntimeUsers::of(const Runtime &Wanted,
                                            const SearchPath &Search) const {
  if (Wanted.Option.starts_with("-fsanitize"))
    for (const SharedLibrary *Library : Symbols.libraries())
      for (StringRef Name : Library->dependencies())
        if (Name.starts_with(Wanted.OfGCC))
          return RuntimeUser{Library->buffer(), false};
  if (Wanted.Prefix.empty())
    return std::nullopt;
  if (auto User = ofName(
          [&](StringRef Name) { return Name.starts_with(Wanted.Prefix); });
      User || Wanted.Name != "libc++" ||
      !Symbols.objects().back().File->isFromClang())
    return User;

  // Its exceptions are outside its own namespace, and differ in small ways.
  FileStore Files;
  StringMap<std::unique_ptr<SharedLibrary>> Libraries;
  auto Defines = [&](StringRef File, StringRef Name) {
    auto [Entry, IsNew] = Libraries.try_emplace(File);
    if (IsNew)
      Entry->second =
          SharedLibrary::tryToRead(Files, Search.findFile(File).value_or(""));
    return Entry->second && Entry->second->find(Name);
  };
  return ofName([&](StringRef Name) {
    return (Name.starts_with("_ZNSt") || Name.starts_with("_ZSt")) &&
           !Defines("libstdc++.so.6", Name) &&
           (Defines("libc++.so.1", Name) || Defines("libc++abi.so.1", Name));
  });
}

static Error refuse(const std::optional<RuntimeUser> &User, const Twine &Option,
                    const Twine &Why) {
  return User ? inputError(User->File, "was built with " + Option + ", " + Why)
              : makeError("cannot link with " + Option + ", " + Why);
}

static std::optional<std::string>
locate(const Target &Arch, const SearchPath &Search, StringRef File) {
  if (!File.starts_with("lib"))
    return findClangRuntime(Arch, File.split('.').first,
                            File.substr(File.find('.')));
  std::optional<std::string> Path = Search.findFile(File);
  return Path || &Arch != &Target::host() ? Path : findBesideClang(File);
}

Expected<std::vector<std::string>> findRuntimes(const Target &Arch,
                                                const SearchPath &Search,
                                                const SymbolTable &Symbols,
                                                const LinkOptions &Options) {
  RuntimeUsers Users(Symbols);
  for (const auto &Each : UnsupportedSanitizers)
    if (auto User = Users.ofName(
            [&](StringRef Name) { return Name.starts_with(Each.second); });
        User || is_contained(Options.Runtimes, Each.first))
      return refuse(User, "-fsanitize=" + Each.first, "which is not supported");

  std::vector<std::string> Paths;
  const Runtime *Complete = nullptr;
  for (const Runtime &Each : Runtimes) {
    std::optional<RuntimeUser> User = Users.of(Each, Search);
    if (!User && !is_contained(Options.Runtimes, Each.Name))
      continue;
    bool IsClang =
        User ? User->IsFromClang : Symbols.objects().back().File->isFromClang();
    if (Complete &&
        (Each.Name == "leak" || (Each.Name == "undefined" && IsClang)))
      continue;
    if (Complete && Each.IsComplete)
      return refuse(User, Each.Option,
                    "which can't share a process with " + Complete->Option);
    StringRef File = IsClang ? Each.OfClang : Each.OfGCC;
    std::optional<std::string> Path = locate(Arch, Search, File);
    if (!Path)
      return refuse(User, Each.Option,
                    Twine("whose runtime is not installed: ") +
                        (File.starts_with("lib") ? "" : "libclang_rt.") + File);
    if (!is_contained(Paths, *Path))
      Paths.push_back(std::move(*Path));
    if (Each.IsComplete)
      Complete = &Each;
  }
  return Paths;
}

/// Such as "asan", for both libasan.so.8 and libclang_rt.asan-x86_64.so.
static StringRef stemOf(const SharedLibrary &Library) {
  StringRef Name = Library.soname();
  Name.consume_front("lib");
  Name.consume_front("clang_rt.");
  return Name.take_front(Name.find_first_of(".-_"));
}

bool mustBeLoadedFirst(const SharedLibrary &Library) {
  return is_contained({"asan", "tsan", "lsan"}, stemOf(Library));
}

bool isSanitizerRuntime(const SharedLibrary &Library) {
  return mustBeLoadedFirst(Library) || stemOf(Library) == "ubsan";
}

std::vector<std::string> findPreloads(ArrayRef<NeededLibrary> Libraries) {
  const auto *First = find_if(Libraries, [](const NeededLibrary &Each) {
    return mustBeLoadedFirst(*Each.Library);
  });
  if (First == Libraries.end())
    return {};
  std::vector<std::string> Paths = {First->path()};
  const SharedLibrary::Query Throw("__cxa_throw");
  bool LacksThrow = First->Library->find(Throw).has_value();
  for (const NeededLibrary &Each : Libraries) {
    // The user's own may call the program, which isn't there yet.
    bool HasThrow = Each.Library->find(Throw).has_value();
    bool IsSystems =
        Each.Name == Each.Library->soname() && Each.Directory.empty();
    if (&Each == First || !(HasThrow || IsSystems))
      continue;
    bool IsWrapped = false;
    First->Library->forEachDefinition([&](StringRef Name,
                                          const ELFSymbol &Raw) {
      IsWrapped |= Raw.getType() == ELF::STT_FUNC && Each.Library->find(Name);
    });
    if (IsWrapped && Each.Name != "libc.so.6")
      Paths.push_back(Each.path());
    LacksThrow &= !HasThrow;
  }
  // A library may throw, even if the program can't.
  if (LacksThrow)
    Paths.emplace_back("libstdc++.so.6");
  return Paths;
}

} // namespace outboard
