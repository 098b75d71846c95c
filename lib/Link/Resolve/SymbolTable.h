//===- SymbolTable.h - Which definition wins --------------------*- C++ -*-===//
///
/// \file
/// The ELF rules of precedence between the definitions of one name: strong,
/// then common, then weak, then a shared library's; the first of equals.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_LINK_RESOLVE_SYMBOLTABLE_H
#define OUTBOARD_LINK_RESOLVE_SYMBOLTABLE_H

#include "Link/Input/ObjectFile.h"
#include "Link/Input/SharedLibrary.h"

#include "llvm/ADT/BitVector.h"
#include "llvm/ADT/CachedHashString.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/StringMap.h"

#include <deque>

namespace outboard {

struct InputObject;

/// All that the link knows about one name.
struct GlobalSymbol {
  /// In order of precedence.
  enum StateKind : uint8_t { Undefined, Shared, Weak, Common, Strong };

  /// Such as "memcpy", or "memcpy@GLIBC_2.2.5" for one version in particular.
  llvm::StringRef Name;
  /// Its position in the table, for side tables to be indexed by.
  uint32_t Id = 0;
  uint32_t Hash = 0;
  /// Whether the name has an @ in it.
  bool HasVersion = false;
  StateKind State = Undefined;
  /// The strictest that any object asks for.
  uint8_t Visibility = llvm::ELF::STV_DEFAULT;
  /// Whether an object refers to it other than weakly.
  bool IsRequired = false;
  /// Whether it is in the list of SymbolTable::wanted.
  bool IsWanted = false;

  /// The definition, if it is the program's own.
  const InputObject *Object = nullptr;
  uint32_t Index = 0;
  /// The largest of all the common definitions.
  uint32_t CommonAlignment = 1;

  /// The definition, in the state Shared.
  const SharedLibrary *Library = nullptr;
  SharedLibrary::Definition Import = {};

  /// The first shared library that refers to it other than weakly.
  const SharedLibrary *RequiredBy = nullptr;

  bool isDefinedByProgram() const { return State > Shared; }
  bool isVisible() const {
    return Visibility == llvm::ELF::STV_DEFAULT ||
           Visibility == llvm::ELF::STV_PROTECTED;
  }
  const ELFSymbol &definition() const;
  bool isThreadLocal() const;
};

/// An object that is part of the program.
struct InputObject {
  std::unique_ptr<ObjectFile> File;
  /// Its position in link order.
  uint32_t Id;
  /// The sections whose COMDAT group an earlier object supplied.
  llvm::BitVector Discarded;
  /// What each of its symbols from firstGlobal() on stands for.
  std::vector<GlobalSymbol *> Globals;

  GlobalSymbol &global(uint32_t Index) const {
    return *Globals[Index - File->firstGlobal()];
  }
};

class SymbolTable {
public:
  /// A strong definition that came after another.
  struct Duplicate {
    const GlobalSymbol *Symbol;
    const InputObject *Object;
    uint32_t Index;
  };

  /// Hears of each object, whose File and Discarded are final by then.
  using Observer = llvm::function_ref<void(const InputObject &)>;
  Observer OnObject;

  /// The object's undefined symbol "main" stands for Entry, if that is given.
  void addObject(std::unique_ptr<ObjectFile> File, llvm::StringRef Entry = "");

  /// As --wrap. Call it before any object is added.
  void wrap(llvm::StringRef Name);
  /// As -u: has archives searched for Name, which need not be found.
  void seek(llvm::StringRef Name) { want(intern(Name)); }

  /// Makes Library's definitions available, and its references wanted.
  void addLibrary(const SharedLibrary &Library);

  /// Whether Library defines something that is still missing, which is what
  /// makes it needed.
  bool isUseful(const SharedLibrary &Library) const;

  /// Settles what could change while there were inputs left.
  void finish();

  GlobalSymbol *find(llvm::StringRef Name) const;

  /// The symbols that archives have been worth searching for, oldest first.
  /// Between calls of pruneWanted() it only grows, so a search can go on from
  /// where it stopped.
  llvm::ArrayRef<GlobalSymbol *> wanted() const { return Wanted; }
  /// Drops those that an object has since defined.
  void pruneWanted();

  const std::deque<GlobalSymbol> &symbols() const { return Symbols; }
  const std::deque<InputObject> &objects() const { return Objects; }
  llvm::ArrayRef<const SharedLibrary *> libraries() const { return Libraries; }
  llvm::ArrayRef<Duplicate> duplicates() const { return Duplicates; }

private:
  GlobalSymbol &intern(llvm::StringRef Name);
  void define(GlobalSymbol &Symbol, const InputObject &Object, uint32_t Index);
  void want(GlobalSymbol &Symbol);
  void importFromAnyLibrary(GlobalSymbol &Symbol);

  std::deque<GlobalSymbol> Symbols;
  llvm::DenseMap<llvm::CachedHashStringRef, GlobalSymbol *> ByName;
  llvm::DenseSet<llvm::CachedHashStringRef> Comdats;
  /// What an object means when it leaves a name undefined.
  llvm::StringMap<std::string> Redirections;
  std::deque<InputObject> Objects;
  std::vector<const SharedLibrary *> Libraries;
  std::vector<GlobalSymbol *> Wanted;
  std::vector<Duplicate> Duplicates;
};

} // namespace outboard

#endif // OUTBOARD_LINK_RESOLVE_SYMBOLTABLE_H
