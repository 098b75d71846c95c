//===- Resolution.cpp - Choosing what a program is made of ----------------===//

#include "Link/Resolve/Resolution.h"

#include "Link/Input/LinkerScript.h"
#include "Link/Resolve/Runtimes.h"
#include "Link/Resolve/StartupObject.h"
#include "Link/Resolve/TargetChoice.h"
#include "Support/Error.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace llvm;

namespace outboard {

/// Two files are the same library if the loader would take them to be.
static StringRef identity(const SharedLibrary &Library) {
  return Library.soname().empty() ? Library.name() : Library.soname();
}

/// Whether one of \p Others names it as a dependency.
static bool isDependency(const SharedLibrary &Library,
                         ArrayRef<const SharedLibrary *> Others) {
  return any_of(Others, [&](const SharedLibrary *Other) {
    return is_contained(Other->dependencies(), Library.neededName()) ||
           is_contained(Other->dependencies(), Library.name());
  });
}

static NeededLibrary describeForLoader(const SharedLibrary &Library,
                                       ArrayRef<const SharedLibrary *> Kept,
                                       const SearchPath &Search) {
  // The loader must know it by the name that the others ask for.
  StringRef Soname =
      isDependency(Library, Kept) ? Library.neededName() : Library.soname();
  if (!Soname.empty() && Search.isInSystem(Library.name()))
    return {&Library, Soname.str()};

  SmallString<128> Path(Library.name());
  std::ignore = sys::fs::make_absolute(Path);
  sys::path::remove_dots(Path);
  // A soname is preferred because another machine can find it in its own way.
  // A run path has no way to quote its special characters.
  StringRef Directory = sys::path::parent_path(Path);
  // A machine of another architecture has a copy of its own, if any.
  bool IsForeign = &Library.target() != &Target::host();
  if (IsForeign)
    Soname = Library.neededName();
  if (!Soname.empty() && Directory.find_first_of(":$") == StringRef::npos &&
      (IsForeign || sys::fs::equivalent(Directory + "/" + Soname, Path)))
    return {&Library, Soname.str(), Directory.str()};
  return {&Library, std::string(Path)};
}

/// The libraries share one run path. One whose soname would find another file
/// there is opened by its own path.
static void pinShadowedLibraries(MutableArrayRef<NeededLibrary> Needed) {
  for (NeededLibrary &Each : Needed) {
    auto Shadows = [&](const NeededLibrary &Other) {
      std::string Rival = Other.Directory + "/" + Each.Name;
      return !Other.Directory.empty() && sys::fs::exists(Rival) &&
             !sys::fs::equivalent(Rival, Each.Library->name());
    };
    if (!any_of(Needed, Shadows))
      continue;
    SmallString<128> Path(Each.Library->name());
    std::ignore = sys::fs::make_absolute(Path);
    Each.Name = std::string(Path);
  }
}

Resolution::Resolution(const LinkOptions &Given)
    : Options(Given),
      Arch(*(Choice = chooseTarget(Options, Files, Compiler)).Arch),
      Search(Arch, Options.LibraryDirectories, Options.Sysroot) {}

/// Without this, every function of libc's would be reported as undefined.
Error Resolution::checkSystem() const {
  if (startupObject(Arch).getBuffer().empty())
    return makeError(Choice.Source + " is for " + Arch.Name +
                     ", and Outboard was built with an LLVM that lacks that "
                     "backend");
  if (Search.sysroot().empty())
    return Error::success();
  std::optional<std::string> Libc =
      SearchPath(Arch, {}, Options.Sysroot).findFile("libc.so.6");
  if (Libc && (Options.Sysroot.empty() || Libc->starts_with(Search.sysroot())))
    return Error::success();
  std::string Lack =
      ("there is no libc.so.6 for " + Arch.Name + " in " + Search.sysroot())
          .str();
  if (!Options.Sysroot.empty())
    return makeError("--sysroot: " +
                     (sys::fs::is_directory(Options.Sysroot)
                          ? Lack
                          : "'" + Options.Sysroot + "' is not a directory"));
  return makeError(
      toString(TargetChoice{&Target::host(), "this machine"}.check(
          Choice.Source, Arch)) +
      ", and " + Lack +
      "\n>>> give that system's root with --sysroot, or install g++-" +
      Arch.DebianTriple);
}

Error Resolution::run(SymbolTable::Observer OnObject) {
  SaveAndRestore Observing(Symbols.OnObject, OnObject);
  if (Error Err = checkSystem())
    return Err;
  Expected<std::unique_ptr<ObjectFile>> Startup =
      ObjectFile::parse(startupObject(Arch));
  if (!Startup)
    return Startup.takeError();
  const std::string &Main = Options.Entry;
  if (Main.empty())
    return makeError("the entry point has no name");
  for (const std::string &Name : Options.Wrapped)
    Symbols.wrap(Name);
  Symbols.addObject(std::move(*Startup), Main);
  Entry = Symbols.find(is_contained(Options.Wrapped, Main) ? "__wrap_" + Main
                                                           : Main);
  for (const std::string &Name : Options.Undefined)
    Symbols.seek(Name);

  std::vector<StringRef> Paths;
  for (const LinkInput &Input : Options.Inputs)
    if (Input.What == LinkInput::File)
      Paths.emplace_back(Input.Name);
  Files.readAhead(Paths);
  if (Error Err = addInputs(Options.Inputs))
    return Err;
  // Like GNU ld, forgive a group that is still open.
  while (!OpenGroups.empty())
    if (Error Err = endGroup())
      return Err;
  Mode = {};
  if (Error Err = addRuntimes())
    return Err;
  if (Error Err = addDefaultLibraries())
    return Err;
  keepLateLibraries();
  Symbols.finish();

  for (const std::unique_ptr<SharedLibrary> &Library : Libraries)
    if (isKept(*Library))
      Needed.push_back(
          describeForLoader(*Library, Symbols.libraries(), Search));
  pinShadowedLibraries(Needed);
  return Error::success();
}

Error Resolution::addInputs(ArrayRef<LinkInput> Inputs) {
  // Go on after a bad input, so that one run reports them all.
  Error Errors = Error::success();
  for (const LinkInput &Input : Inputs)
    Errors = joinErrors(std::move(Errors), addInput(Input));
  return Errors;
}

Error Resolution::addInput(const LinkInput &Input) {
  switch (Input.What) {
  case LinkInput::File:
    return addFile(Input.Name);
  case LinkInput::Library:
    if (std::optional<std::string> Path =
            Search.findLibrary(Input.Name, Mode.IsStatic))
      return addFile(*Path);
    return makeError("library not found: -l" + Input.Name + "\n>>> searched " +
                     join(Search.directories(), ", ") +
                     "\n>>> add its directory with -L");
  case LinkInput::WholeArchive:
  case LinkInput::NoWholeArchive:
    Mode.WholeArchive = Input.What == LinkInput::WholeArchive;
    return Error::success();
  case LinkInput::AsNeeded:
  case LinkInput::NoAsNeeded:
    Mode.KeepsEveryLibrary = Input.What == LinkInput::NoAsNeeded;
    return Error::success();
  case LinkInput::Static:
  case LinkInput::Dynamic:
    Mode.IsStatic = Input.What == LinkInput::Static;
    return Error::success();
  case LinkInput::PushState:
    SavedModes.push_back(Mode);
    return Error::success();
  case LinkInput::PopState:
    if (SavedModes.empty())
      return makeError("--pop-state has no --push-state before it");
    Mode = SavedModes.pop_back_val();
    return Error::success();
  case LinkInput::StartGroup:
    OpenGroups.emplace_back();
    return Error::success();
  case LinkInput::EndGroup:
    return endGroup();
  }
  llvm_unreachable("unknown kind of input");
}

Error Resolution::addFile(StringRef Path) {
  Expected<MemoryBufferRef> File = Files.open(Path);
  if (!File)
    return File.takeError();
  Expected<InputKind> Kind = identifyInput(*File);
  if (!Kind)
    return Kind.takeError();

  switch (*Kind) {
  case InputKind::Archive:
    return addArchive(*File);
  case InputKind::SharedLibrary:
    return addSharedLibrary(*File);
  case InputKind::Text:
    return addScript(*File);
  case InputKind::Object:
  case InputKind::IR:
    break;
  }
  Expected<std::unique_ptr<ObjectFile>> Object = Compiler.objectOf(*File);
  if (!Object)
    return Object.takeError();
  Symbols.addObject(std::move(*Object));
  return Error::success();
}

Error Resolution::addArchive(MemoryBufferRef File) {
  Expected<Archive> Parsed = Archive::parse(File, Files);
  if (!Parsed)
    return Parsed.takeError();
  // Only a group's searches are resumed.
  if (OpenGroups.empty())
    Symbols.pruneWanted();
  ArchiveSearch &Members = Archives.emplace_back(*Parsed, Compiler);
  if (Error Err = Mode.WholeArchive ? Members.takeAll(Symbols)
                                    : Members.takeNeeded(Symbols))
    return Err;
  for (Group &Open : OpenGroups)
    Open.Archives.push_back(&Members);
  return Error::success();
}

Error Resolution::addSharedLibrary(MemoryBufferRef File) {
  Expected<std::unique_ptr<SharedLibrary>> Parsed = SharedLibrary::parse(File);
  if (!Parsed)
    return Parsed.takeError();
  if (Error Err = Choice.check((*Parsed)->name(), (*Parsed)->target()))
    return Err;
  auto Known = find_if(Libraries, [&](const auto &Library) {
    return identity(*Library) == identity(**Parsed);
  });
  const SharedLibrary &Library =
      Known != Libraries.end() ? **Known
                               : *Libraries.emplace_back(std::move(*Parsed));
  keepIfUseful(Library);
  for (Group &Open : OpenGroups)
    Open.Libraries.push_back(&Library);
  return Error::success();
}

Error Resolution::addScript(MemoryBufferRef File) {
  constexpr unsigned MaxScriptDepth = 16, MaxNestedScripts = 2000;
  if (ScriptDepth == MaxScriptDepth ||
      (ScriptDepth && ++NestedScripts > MaxNestedScripts))
    return inputError(File, "linker scripts include each other without end");
  SaveAndRestore Deeper(ScriptDepth, ScriptDepth + 1);
  Expected<LinkerScript> Script = parseLinkerScript(File);
  if (!Script)
    return Script.takeError();

  for (std::string &Directory : Script->LibraryDirectories)
    Search.append(std::move(Directory));
  for (LinkInput &Input : Script->Inputs) {
    // A file is beside the script, in the working directory, or on the path.
    if (Input.What == LinkInput::File && sys::path::is_relative(Input.Name)) {
      SmallString<128> Beside =
          sys::path::parent_path(File.getBufferIdentifier());
      sys::path::append(Beside, Input.Name);
      if (sys::fs::exists(Beside))
        Input.Name = std::string(Beside);
      else if (!sys::fs::exists(Input.Name))
        Input.Name = Search.findFile(Input.Name).value_or(Input.Name);
    } else if (Input.What == LinkInput::File &&
               File.getBufferIdentifier().starts_with(Search.sysroot())) {
      Input.Name = Search.inSysroot(Input.Name);
    }
    if (Error Err = addInput(Input))
      return Err;
  }
  return Error::success();
}

Error Resolution::endGroup() {
  if (OpenGroups.empty())
    return makeError("--end-group has no --start-group before it");
  Group Ended = std::move(OpenGroups.back());
  OpenGroups.pop_back();

  size_t WantedBefore = 0;
  do {
    WantedBefore = Symbols.wanted().size();
    for (const SharedLibrary *Library : Ended.Libraries)
      keepIfUseful(*Library);
    for (ArchiveSearch *Members : Ended.Archives)
      if (Error Err = Members->takeNeeded(Symbols))
        return Err;
  } while (Symbols.wanted().size() != WantedBefore);
  return Error::success();
}

Error Resolution::addRuntimes() {
  Expected<std::vector<std::string>> Paths =
      findRuntimes(Arch, Search, Symbols, Options);
  if (!Paths)
    return Paths.takeError();
  for (const std::string &Path : *Paths)
    if (Error Err = addFile(Path))
      return Err;
  return Error::success();
}

Error Resolution::addDefaultLibraries() {
  // The second name serves on a machine with no compiler installed.
  static constexpr std::pair<StringRef, StringRef> Defaults[] = {
      {"stdc++", "libstdc++.so.6"},
      {"m", "libm.so.6"},
      {"gcc_s", "libgcc_s.so.1"},
      {"gcc", "libgcc.a"},
      {"c", "libc.so.6"}};
  OpenGroups.emplace_back();
  for (auto [Name, FileName] : ArrayRef(Defaults).drop_front(
           is_contained(Options.Runtimes, "libc++"))) {
    std::optional<std::string> Path = Search.findLibrary(Name);
    if (!Path)
      Path = Search.findFile(FileName);
    if (Path)
      if (Error Err = addFile(*Path))
        return Err;
  }
  return endGroup();
}

bool Resolution::isKept(const SharedLibrary &Library) const {
  return is_contained(Symbols.libraries(), &Library);
}

/// g++ links with --as-needed: a library that nothing uses is not even loaded.
void Resolution::keepIfUseful(const SharedLibrary &Library) {
  if (!isKept(Library) &&
      (Mode.KeepsEveryLibrary || mustBeLoadedFirst(Library) ||
       Symbols.isUseful(Library)))
    Symbols.addLibrary(Library);
}

/// Keeps a library that came before the objects that use it, as linking without
/// --as-needed would; and one that a kept library depends on, since the loader
/// may have no other way to find it.
void Resolution::keepLateLibraries() {
  auto IsDependency = [&](const SharedLibrary &Library) {
    return !Search.isInSystem(Library.name()) &&
           isDependency(Library, Symbols.libraries());
  };
  size_t KeptBefore = 0;
  do {
    KeptBefore = Symbols.libraries().size();
    for (const std::unique_ptr<SharedLibrary> &Library : Libraries)
      if (!isKept(*Library) &&
          (Symbols.isUseful(*Library) || IsDependency(*Library)))
        Symbols.addLibrary(*Library);
  } while (Symbols.libraries().size() != KeptBefore);
}

LibraryNeeds Resolution::libraryNeeds() const {
  std::vector<std::string> First = Options.LoaderPath;
  append_range(First, Options.RunPath);
  return measureLibraries(Symbols.libraries(), First, Search.directories());
}

/// An inline function or a template is the same wherever it is defined.
static bool isInlineFunction(const GlobalSymbol &Symbol) {
  const ObjectFile &File = *Symbol.Object->File;
  uint64_t Flags = File.sections()[File.sectionOf(Symbol.Index)].sh_flags;
  return (Flags & ELF::SHF_GROUP) && (Flags & ELF::SHF_EXECINSTR);
}

std::vector<StringRef> Resolution::overrides() const {
  SetVector<StringRef> Names;
  SmallVector<const SharedLibrary *> Loaded;
  for (const std::unique_ptr<SharedLibrary> &Library : reverse(Libraries)) {
    // Going backwards, Loaded holds just those that this library comes before.
    if (Library->mayPrecedeProgram() || mustBeLoadedFirst(*Library)) {
      Loaded.push_back(Library.get());
      // Its hooks, such as __lsan_is_turned_off, were looked up without
      // success.
      if (mustBeLoadedFirst(*Library))
        Library->forEachOpenReference([&](StringRef Name, const ELFSymbol &) {
          if (const GlobalSymbol *Hook = Symbols.find(Name);
              Hook && Hook->isDefinedByProgram() && Hook->isVisible())
            Names.insert(Name);
        });
    } else if (isKept(*Library)) {
      Library->forEachDefinition([&](StringRef Name, const ELFSymbol &) {
        // A weak definition, in either, is mostly a template's.
        for (const SharedLibrary *Other : Loaded)
          if (auto Theirs = Other->find(Name))
            if (!Name.starts_with("_Z") ||
                Theirs->Symbol->getBinding() != ELF::STB_WEAK)
              Names.insert(Name);
      });
    }
  }

  for (const GlobalSymbol &Symbol : Symbols.symbols())
    if (Symbol.isDefinedByProgram() && Symbol.isVisible() &&
        !Symbol.HasVersion && !isInlineFunction(Symbol) &&
        any_of(Loaded, [Wanted = SharedLibrary::Query(Symbol.Name)](
                           const SharedLibrary *Library) {
          return Library->find(Wanted).has_value();
        }))
      Names.insert(Symbol.Name);
  return {Names.begin(), Names.end()};
}

} // namespace outboard
