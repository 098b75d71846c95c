//===- ObjectFile.h - A validated relocatable object ------------*- C++ -*-===//
///
/// \file
/// Once an object has been parsed, every index in its sections, symbols and
/// groups is in range. Relocations are checked as they become edges, which
/// saves reading them twice.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_LINK_INPUT_OBJECTFILE_H
#define OUTBOARD_LINK_INPUT_OBJECTFILE_H

#include "Link/Input/ELFFile.h"

#include "llvm/ADT/CachedHashString.h"
#include "llvm/Support/xxhash.h"

#include <memory>
#include <string>
#include <vector>

namespace outboard {

/// A link looks a name up in several tables, and hashes it once.
inline llvm::CachedHashStringRef hashed(llvm::StringRef Name) {
  return {Name, uint32_t(llvm::xxh3_64bits(Name))};
}

class ObjectFile : public ELFFile {
public:
  /// Sections that are kept or dropped together.
  struct Comdat {
    llvm::StringRef Signature;
    llvm::SmallVector<uint32_t, 4> Sections;
  };

  /// The size of one section or common symbol.
  static constexpr uint64_t MaxSize = uint64_t(1) << 40;
  static constexpr uint64_t MaxAlignment = uint64_t(1) << 30;

  /// The object points into File, which must outlive it.
  static llvm::Expected<std::unique_ptr<ObjectFile>>
  parse(llvm::MemoryBufferRef File);

  llvm::StringRef sectionName(uint32_t Index) const {
    return SectionNames[sections()[Index].sh_name];
  }

  llvm::ArrayRef<ELFSymbol> symbols() const { return Symbols; }

  /// Local symbols come before this index, and all others from it on.
  uint32_t firstGlobal() const { return FirstGlobal; }

  /// A section's symbol has the section's name.
  llvm::StringRef symbolName(uint32_t Index) const;

  /// The section that holds a symbol; 0 if it is undefined, absolute or common.
  uint32_t sectionOf(uint32_t Index) const {
    uint32_t Section = Symbols[Index].st_shndx;
    if (Section == llvm::ELF::SHN_XINDEX)
      return ExtendedSectionIndices[Index];
    return Section < llvm::ELF::SHN_LORESERVE ? Section : 0;
  }

  bool isCommon(uint32_t Index) const;
  bool isThreadLocal(uint32_t Index) const;

  /// They are needed once, and a large link has many.
  std::vector<Comdat> takeComdats() { return std::move(Comdats); }

  /// The relocations that apply to a section.
  llvm::ArrayRef<ELFRelocation> relocations(uint32_t Section) const;

  bool needsExecutableStack() const { return NeedsExecutableStack; }
  bool isFromClang() const;

  /// Names a place for a diagnostic, such as "main.o: function main".
  std::string describe(uint32_t Section, uint64_t Offset) const;

private:
  using ELFFile::ELFFile;

  llvm::Error readSymbols();
  llvm::Error checkSymbol(uint32_t Index) const;
  llvm::Error readSection(uint32_t Index);
  llvm::Error readGroup(const ELFSection &Group);

  StringTable SectionNames;
  StringTable SymbolNames;
  llvm::ArrayRef<ELFSymbol> Symbols;
  llvm::ArrayRef<ELFWord> ExtendedSectionIndices;
  uint32_t FirstGlobal = 0;
  /// For each section, the one that holds its relocations, or 0.
  std::vector<uint32_t> RelocationSections;
  std::vector<Comdat> Comdats;
  bool NeedsExecutableStack = false;
};

/// "name@@version" defines the default version, which is what "name" means.
inline llvm::StringRef withoutDefaultVersion(llvm::StringRef Name) {
  size_t At = Name.find('@');
  return Name.substr(At).starts_with("@@") ? Name.take_front(At) : Name;
}

} // namespace outboard

#endif // OUTBOARD_LINK_INPUT_OBJECTFILE_H
