//===- Resolution.h - Choosing what a program is made of --------*- C++ -*-===//
///
/// \file
/// Walks the inputs as `g++ inputs...` has GNU ld walk them, and ends with the
/// objects, the shared libraries and a definition for each name. No address is
/// chosen and no executor is needed.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_LINK_RESOLVE_RESOLUTION_H
#define OUTBOARD_LINK_RESOLVE_RESOLUTION_H

#include "Link/Input/LinkOptions.h"
#include "Link/Input/SearchPath.h"
#include "Link/Resolve/ArchiveSearch.h"
#include "Link/Resolve/Dependencies.h"

namespace outboard {

/// How the dynamic loader is told about a shared library.
struct NeededLibrary {
  const SharedLibrary *Library;
  /// A soname, or an absolute path.
  std::string Name;
  /// Where the soname is, if the loader wouldn't look there by itself.
  std::string Directory;

  /// For dlopen, with no run path to help it.
  std::string path() const {
    return Directory.empty() ? Name : Directory + "/" + Name;
  }
};

class Resolution {
public:
  /// Chooses the target.
  explicit Resolution(const LinkOptions &Options);

  /// Call it once. Fails for inputs that can't be read. Symbols that are
  /// missing or defined twice are recorded instead, to be reported together.
  llvm::Error run(SymbolTable::Observer OnObject);

  const Target &target() const { return Arch; }
  const TargetChoice &targetChoice() const { return Choice; }
  const LinkOptions &options() const { return Options; }
  const SymbolTable &symbols() const { return Symbols; }
  const GlobalSymbol &entry() const { return *Entry; }

  /// In search order.
  llvm::ArrayRef<NeededLibrary> neededLibraries() const { return Needed; }
  LibraryNeeds libraryNeeds() const;

  /// The archives that were searched, in order.
  const std::deque<ArchiveSearch> &archives() const { return Archives; }

  /// The names for which the program, or a library that it names, replaces a
  /// definition in a library that an executor may have loaded already.
  std::vector<llvm::StringRef> overrides() const;

private:
  /// What a group goes back to.
  struct Group {
    std::vector<ArchiveSearch *> Archives;
    std::vector<const SharedLibrary *> Libraries;
  };

  /// What options say of the inputs that follow them.
  struct InputMode {
    bool WholeArchive = false, KeepsEveryLibrary = false, IsStatic = false;
  };

  llvm::Error checkSystem() const;
  llvm::Error addInputs(llvm::ArrayRef<LinkInput> Inputs);
  llvm::Error addInput(const LinkInput &Input);
  llvm::Error addFile(llvm::StringRef Path);
  llvm::Error addArchive(llvm::MemoryBufferRef File);
  llvm::Error addSharedLibrary(llvm::MemoryBufferRef File);
  llvm::Error addScript(llvm::MemoryBufferRef File);
  llvm::Error endGroup();
  llvm::Error addRuntimes();
  llvm::Error addDefaultLibraries();
  void keepIfUseful(const SharedLibrary &Library);
  void keepLateLibraries();
  bool isKept(const SharedLibrary &Library) const;

  const LinkOptions Options;
  FileStore Files;
  TargetChoice Choice;
  CodeGenerator Compiler{Choice, Files, Options};
  const Target &Arch;
  SearchPath Search;
  SymbolTable Symbols;
  const GlobalSymbol *Entry = nullptr;
  std::deque<ArchiveSearch> Archives;
  /// Every shared library on the command line, needed or not, once each.
  std::vector<std::unique_ptr<SharedLibrary>> Libraries;
  std::vector<NeededLibrary> Needed;

  std::vector<Group> OpenGroups;
  InputMode Mode;
  llvm::SmallVector<InputMode> SavedModes;
  unsigned ScriptDepth = 0, NestedScripts = 0;
};

} // namespace outboard

#endif // OUTBOARD_LINK_RESOLVE_RESOLUTION_H
