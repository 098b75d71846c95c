//===- Mapping.cpp - Owned address space ----------------------------------===//

#include "Support/Mapping.h"
#include "Support/Error.h"
#include "Support/Units.h"

using namespace llvm;

namespace outboard {

Mapping::~Mapping() {
  if (Base)
    ::munmap(Base, Size);
}

Expected<Mapping> Mapping::create(size_t Size, int Protection, int Flags,
                                  int FD) {
  void *Base = ::mmap(nullptr, Size, Protection,
                      Flags | (FD < 0 ? MAP_ANONYMOUS : 0), FD, 0);
  if (Base == MAP_FAILED) {
    int Errno = errno;
    return systemError("cannot map " + formatSize(Size), Errno);
  }
  Mapping Mapped;
  Mapped.Base = static_cast<char *>(Base);
  Mapped.Size = Size;
  return Mapped;
}

} // namespace outboard
