//===- ELFFile.h - Checked access to an ELF file ----------------*- C++ -*-===//
///
/// \file
/// What objects and shared libraries have in common. Every section's extent is
/// checked once, up front, so that the accessors can't fail.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_LINK_INPUT_ELFFILE_H
#define OUTBOARD_LINK_INPUT_ELFFILE_H

#include "Link/Target/Target.h"

#include "llvm/Object/ELFTypes.h"
#include "llvm/Support/MemoryBufferRef.h"

#include <optional>

namespace outboard {

// These have no alignment, which suits archive members.
using ELFSection = llvm::object::ELF64LE::Shdr;
using ELFSymbol = llvm::object::ELF64LE::Sym;
using ELFRelocation = llvm::object::ELF64LE::Rela;
using ELFWord = llvm::object::ELF64LE::Word;

/// A string table that ends in a null, so that any string in it does.
class StringTable {
public:
  StringTable() = default;
  explicit StringTable(llvm::StringRef Bytes) : Bytes(Bytes) {}

  bool contains(uint64_t Offset) const { return Offset < Bytes.size(); }

  /// Empty if the offset is outside the table.
  llvm::StringRef operator[](uint64_t Offset) const {
    return contains(Offset) ? Bytes.data() + Offset : "";
  }

private:
  llvm::StringRef Bytes;
};

/// The T at Offset in Bytes, or null if it doesn't fit.
template <typename T>
const T *recordAt(llvm::StringRef Bytes, uint64_t Offset) {
  static_assert(alignof(T) == 1);
  if (Offset > Bytes.size() || sizeof(T) > Bytes.size() - Offset)
    return nullptr;
  return reinterpret_cast<const T *>(Bytes.data() + Offset);
}

/// As many whole Ts as Bytes holds.
template <typename T> llvm::ArrayRef<T> recordsIn(llvm::StringRef Bytes) {
  static_assert(alignof(T) == 1);
  return {reinterpret_cast<const T *>(Bytes.data()), Bytes.size() / sizeof(T)};
}

/// For a table that is about to be read in no order. Fetching it from start to
/// end is several times as fast as a cache miss for each entry.
inline void prefetch(llvm::StringRef Bytes) {
  constexpr size_t Line = 64, FitsInCache = 256 << 10;
  for (size_t At = 0; At < std::min(Bytes.size(), FitsInCache); At += Line)
    __builtin_prefetch(Bytes.data() + At);
}

class ELFFile {
public:
  llvm::MemoryBufferRef buffer() const { return Buffer; }

  const Target &target() const { return *Arch; }

  /// As diagnostics give it, such as "libm.a(sin.o)".
  llvm::StringRef name() const { return Buffer.getBufferIdentifier(); }

  llvm::ArrayRef<ELFSection> sections() const { return Sections; }

  /// Empty for a section that takes no room in the file.
  llvm::StringRef contents(const ELFSection &Section) const;

  /// Gives "<name>: corrupt file: <Cause>".
  llvm::Error corrupt(const llvm::Twine &Cause) const;

protected:
  explicit ELFFile(llvm::MemoryBufferRef Buffer) : Buffer(Buffer) {}

  llvm::Error readSectionTable();
  const llvm::object::ELF64LE::Ehdr &header() const;
  const ELFSection *findSection(uint32_t Type) const;
  llvm::Error readStringTable(uint64_t Index, StringTable &Table) const;

private:
  llvm::MemoryBufferRef Buffer;
  const Target *Arch = nullptr;
  llvm::ArrayRef<ELFSection> Sections;
};

} // namespace outboard

#endif // OUTBOARD_LINK_INPUT_ELFFILE_H
