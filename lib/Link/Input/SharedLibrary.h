//===- SharedLibrary.h - A shared library's symbols -------------*- C++ -*-===//
///
/// \file
/// libc and libstdc++ define 9,000 symbols and a small program uses five, so
/// nothing is loaded: each name is looked up through the library's own hash
/// table, as the dynamic loader would.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_LINK_INPUT_SHAREDLIBRARY_H
#define OUTBOARD_LINK_INPUT_SHAREDLIBRARY_H

#include "Link/Input/ELFFile.h"
#include "Link/Input/InputFile.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/STLFunctionalExtras.h"

#include <memory>
#include <vector>

namespace outboard {

class SharedLibrary : public ELFFile {
public:
  struct Definition {
    const ELFSymbol *Symbol;
    /// Empty if the symbol has no version.
    llvm::StringRef Version;
  };

  /// "name" or "name@version", hashed once for any number of libraries.
  struct Query {
    Query(llvm::StringRef VersionedName);

    llvm::StringRef Name;
    llvm::StringRef Version;
    uint32_t Hash;
  };

  /// The library points into File, which must outlive it.
  static llvm::Expected<std::unique_ptr<SharedLibrary>>
  parse(llvm::MemoryBufferRef File);
  /// Null unless there is a sound one at \p Path.
  static std::unique_ptr<SharedLibrary> tryToRead(FileStore &Files,
                                                  const llvm::Twine &Path);

  /// Empty if the library has none.
  llvm::StringRef soname() const { return Soname; }
  /// What a library that was linked with -l for this one calls it.
  llvm::StringRef neededName() const;

  /// Whether an executor may have loaded it before the program. Today's has
  /// only libc, but a stock or an earlier one has libstdc++ and its kin too.
  bool mayPrecedeProgram() const { return mayPrecedeProgram(target(), Soname); }
  static bool mayPrecedeProgram(const Target &Arch, llvm::StringRef Soname);

  /// The libraries that the loader brings in with this one.
  llvm::ArrayRef<llvm::StringRef> dependencies() const { return Dependencies; }

  /// The most static thread-local storage that loading the library can take.
  uint64_t threadLocalBytes() const { return ThreadLocalBytes; }
  uint64_t threadLocalAlignment() const { return ThreadLocalAlignment; }
  bool needsExecutableStack() const;

  /// Its DT_RUNPATH or DT_RPATH, with colons between the directories.
  llvm::StringRef runPath() const { return RunPath; }

  /// With no version, finds the default one.
  std::optional<Definition> find(const Query &Wanted) const;

  void forEachDefinition(
      llvm::function_ref<void(llvm::StringRef, const ELFSymbol &)> Visit) const;

  /// Visits what the library expects somebody to define. A reference with a
  /// version is left out, since it names the library that does.
  void forEachOpenReference(
      llvm::function_ref<void(llvm::StringRef, const ELFSymbol &)> Visit) const;

private:
  using ELFFile::ELFFile;

  llvm::Error readDynamicSection();
  llvm::Error readSymbols();
  llvm::Error readHashTable();
  llvm::Error readVersionNames();
  void measureThreadLocals();
  uint16_t versionOf(uint32_t Index) const;
  std::optional<Definition> match(uint32_t Index, llvm::StringRef Name,
                                  llvm::StringRef Version) const;

  llvm::StringRef Soname, RunPath;
  std::vector<llvm::StringRef> Dependencies;
  uint64_t ThreadLocalBytes = 0, ThreadLocalAlignment = 1;

  StringTable Names;
  llvm::ArrayRef<ELFSymbol> Symbols;
  llvm::ArrayRef<llvm::object::ELF64LE::Half> Versions;
  std::vector<llvm::StringRef> VersionNames;

  // The GNU hash table covers the symbols from FirstHashed on.
  uint32_t FirstHashed = 0;
  llvm::ArrayRef<llvm::support::ulittle64_t> BloomFilter;
  llvm::ArrayRef<ELFWord> Buckets;
  llvm::ArrayRef<ELFWord> Chains;
  /// Stands in for the table in a library that has none.
  llvm::DenseMap<llvm::StringRef, llvm::SmallVector<uint32_t, 1>> ByName;
};

} // namespace outboard

#endif // OUTBOARD_LINK_INPUT_SHAREDLIBRARY_H
