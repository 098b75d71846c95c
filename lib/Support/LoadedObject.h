//===- LoadedObject.h - An object file and where it went --------*- C++ -*-===//

#ifndef OUTBOARD_SUPPORT_LOADEDOBJECT_H
#define OUTBOARD_SUPPORT_LOADEDOBJECT_H

#include "llvm/Support/MemoryBufferRef.h"

#include <memory>
#include <vector>

namespace outboard {

struct LoadedSection {
  /// In the object's section header table.
  uint32_t Index = 0;
  uint64_t Address = 0;
  uint64_t Size = 0;
};

/// A definition that is in none of its object's loaded sections: it is
/// thread-local, common, or stands for another object's copy.
struct LoadedSymbol {
  /// In the object's symbol table.
  uint32_t Index = 0;
  /// An address, or an offset from the thread pointer.
  uint64_t Value = 0;
};

/// A relocatable ELF object whose sections are in an executor.
struct LoadedObject {
  /// As the user knows it, such as "libfoo.a(bar.o)".
  std::string Name;
  llvm::MemoryBufferRef Bytes;
  /// Keeps Bytes valid.
  std::shared_ptr<const void> Owner;
  std::vector<LoadedSection> Sections;

  /// \name Only a debugger needs these
  /// @{
  std::vector<LoadedSymbol> Symbols;
  /// The type of relocation that writes a whole address.
  uint32_t PointerRelocation = 0;
  /// @}
};

} // namespace outboard

#endif // OUTBOARD_SUPPORT_LOADEDOBJECT_H
