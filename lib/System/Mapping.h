//===- Mapping.h - Owned address space --------------------------*- C++ -*-===//

#ifndef OUTBOARD_SYSTEM_MAPPING_H
#define OUTBOARD_SYSTEM_MAPPING_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

#include <sys/mman.h>
#include <utility>

namespace outboard {

class Mapping {
public:
  Mapping() = default;
  Mapping(Mapping &&Other) noexcept
      : Base(std::exchange(Other.Base, nullptr)), Size(Other.Size) {}
  Mapping &operator=(Mapping &&Other) noexcept {
    std::swap(Base, Other.Base);
    std::swap(Size, Other.Size);
    return *this;
  }
  ~Mapping();

  /// mmap(); anonymous unless \p FD is given.
  static llvm::Expected<Mapping> create(size_t Size, int Protection, int Flags,
                                        int FD = -1);

  /// Private, writable zero pages at \p Address, or nothing if that is taken.
  static Mapping tryAt(uint64_t Address, size_t Size);

  /// Address space that costs nothing: at \p Address unless that is taken, or
  /// with none given, anywhere.
  static Mapping reserve(size_t Size, uint64_t Address = 0);

  char *base() const { return Base; }
  size_t size() const { return Size; }
  explicit operator bool() const { return Base; }
  /// Leaves the memory mapped until the process ends.
  char *release() { return std::exchange(Base, nullptr); }

private:
  char *Base = nullptr;
  size_t Size = 0;
};

/// Advises the kernel to use them for as much of \p Memory as they fit.
void preferHugePages(llvm::MutableArrayRef<char> Memory);

} // namespace outboard

#endif // OUTBOARD_SYSTEM_MAPPING_H
