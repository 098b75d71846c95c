//===- LoadedObject.h - An object file and where it went --------*- C++ -*-===//

#ifndef OUTBOARD_SYMBOLIZE_LOADEDOBJECT_H
#define OUTBOARD_SYMBOLIZE_LOADEDOBJECT_H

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

/// A relocatable ELF object whose sections are in an executor.
struct LoadedObject {
  /// As the user knows it, such as "libfoo.a(bar.o)".
  std::string Name;
  llvm::MemoryBufferRef Bytes;
  /// Keeps Bytes valid.
  std::shared_ptr<const void> Owner;
  std::vector<LoadedSection> Sections;
};

} // namespace outboard

#endif // OUTBOARD_SYMBOLIZE_LOADEDOBJECT_H
