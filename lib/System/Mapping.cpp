//===- Mapping.cpp - Owned address space ----------------------------------===//

#include "System/Mapping.h"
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

Mapping Mapping::reserve(size_t Size, uint64_t Address) {
  void *Wanted = reinterpret_cast<void *>(Address);
  void *Base = ::mmap(Wanted, Size, PROT_NONE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE |
                          (Address ? MAP_FIXED_NOREPLACE : 0),
                      -1, 0);
  if (Base == MAP_FAILED)
    return {};
  Mapping New;
  New.Base = static_cast<char *>(Base);
  New.Size = Size;
  return !Address || Base == Wanted ? std::move(New) : Mapping();
}

Mapping Mapping::tryAt(uint64_t Address, size_t Size) {
  void *Wanted = reinterpret_cast<void *>(Address);
  void *Base = ::mmap(
      Wanted, Size, PROT_READ | PROT_WRITE,
      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1, 0);
  if (Base == MAP_FAILED)
    return {};
  Mapping New;
  New.Base = static_cast<char *>(Base);
  New.Size = Size;
  // An old kernel takes the address for a hint.
  return Base == Wanted ? std::move(New) : Mapping();
}

void preferHugePages(MutableArrayRef<char> Memory) {
  constexpr uintptr_t Size = 2 << 20;
  uintptr_t Start = alignTo(reinterpret_cast<uintptr_t>(Memory.begin()), Size);
  uintptr_t End = alignDown(reinterpret_cast<uintptr_t>(Memory.end()), Size);
  if (Start < End)
    ::madvise(reinterpret_cast<void *>(Start), End - Start, MADV_HUGEPAGE);
}

} // namespace outboard
