//===- LoadedLibrary.h - An object that the loader has mapped ---*- C++ -*-===//
///
/// \file
/// Reads and edits only what ELF specifies: program headers, the dynamic
/// section and the words that relocations fill.
///
/// Assumes that dl_iterate_phdr() goes in load order, that the loader may have
/// added the base to the dynamic section's addresses, and that it rounds RELRO
/// down. unittests/Executor/Glibc checks it.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_EXECUTOR_GLIBC_LOADEDLIBRARY_H
#define OUTBOARD_EXECUTOR_GLIBC_LOADEDLIBRARY_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/StringRef.h"

#include <elf.h>
#include <vector>

namespace outboard {

class LoadedLibrary {
public:
  /// In load order, so the executor itself is first.
  static std::vector<LoadedLibrary> all();

  uint64_t base() const { return Base; }
  /// Of its last page.
  uint64_t end() const;
  /// To align it to more than a page, the loader first takes more room than it
  /// needs. This is the highest that the room can end, for it to land where it
  /// is. test/checkpoints/libraries.test checks it.
  uint64_t endOfReservation() const;
  llvm::ArrayRef<Elf64_Phdr> segments() const { return Segments; }

  llvm::StringRef path() const { return Path; }

  /// The bytes of its dynamic symbols. Nothing says where those end, so this
  /// runs on to their names, or else to the end of the segment.
  llvm::StringRef symbolTable() const;
  llvm::StringRef stringTable() const;

  /// Every version of it. Finds none in a library with no GNU hash table.
  llvm::SmallVector<const Elf64_Sym *, 1>
  findDefinitions(llvm::StringRef Name) const;

  /// The name of a thread-local variable that it exports, if it has any.
  llvm::StringRef findAnyThreadLocal() const;

  /// Null if there is none.
  const Elf64_Dyn *findDynamic(int64_t Tag) const;

  /// Whether this is what a DT_NEEDED entry means by Name.
  bool answersTo(llvm::StringRef Name) const;
  std::vector<llvm::StringRef> dependencies() const;

  /// Visits each relocation with its symbol's name and the word that it fills.
  void
  forEachRelocation(llvm::function_ref<void(const Elf64_Rela &, llvm::StringRef,
                                            const uint64_t &)>
                        Visit) const;

  const Elf64_Sym &symbolOf(const Elf64_Rela &Relocation) const;

  /// Changes one of the library's words, even if it is read-only.
  void overwrite(const uint64_t &Word, uint64_t Value) const;

  /// Gives this thread a fresh copy of the library's thread-local image.
  /// Assumes that the block is in static TLS, at \p Offset from the thread
  /// pointer, and that later threads copy the image as it is then.
  /// test/program/thread-locals.test checks it.
  void reinitializeThreadLocals(int64_t Offset) const;

  static int protectionOf(const Elf64_Phdr &Segment);

private:
  template <typename T> const T *table(int64_t Tag) const;

  uint64_t Base = 0;
  llvm::StringRef Path;
  llvm::ArrayRef<Elf64_Phdr> Segments;
  llvm::ArrayRef<Elf64_Dyn> Dynamic;
};

} // namespace outboard

#endif // OUTBOARD_EXECUTOR_GLIBC_LOADEDLIBRARY_H
