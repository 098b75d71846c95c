//===- SharedSegment.h - System V shared memory -----------------*- C++ -*-===//
///
/// \file
/// A running executor holds no descriptor through which it could be sent a
/// memfd. A System V segment needs none: it is attached by number, and Linux
/// allows that even once it has been marked for removal. So it goes with its
/// last user, however that ends, and nobody can shrink it under the other.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_SYSTEM_SHAREDSEGMENT_H
#define OUTBOARD_SYSTEM_SHAREDSEGMENT_H

#include "System/ForkDetector.h"

#include "llvm/Support/Error.h"

#include <utility>

namespace outboard {

class SharedSegment {
public:
  /// As it is on the wire. In another IPC namespace the number alone could be
  /// another segment's.
  struct Name {
    bool operator==(const Name &) const = default;

    uint64_t ID = 0, Size = 0, CreatedAt = 0;
  };

  SharedSegment() = default;
  SharedSegment(SharedSegment &&Other) noexcept
      : Own(Other.Own), Base(std::exchange(Other.Base, nullptr)),
        Creator(Other.Creator) {}
  SharedSegment &operator=(SharedSegment &&Other) noexcept {
    std::swap(Own, Other.Own);
    std::swap(Base, Other.Base);
    std::swap(Creator, Other.Creator);
    return *this;
  }
  ~SharedSegment();

  /// A child that this process forks doesn't get it.
  static llvm::Expected<SharedSegment> create(size_t Size);
  /// With an \p Address, it takes the place of whatever is there.
  static llvm::Expected<SharedSegment>
  attach(const Name &Which, void *Address = nullptr, bool IsWritable = true);
  /// Its size is zero unless \p ID is a segment that create() could have made.
  static Name nameOf(int ID);

  /// Leaves it attached, until it is unmapped.
  void *release() { return std::exchange(Base, nullptr); }

  const Name &name() const { return Own; }
  void *base() const { return Base; }

private:
  Name Own;
  void *Base = nullptr;
  std::optional<ForkDetector> Creator;
};

} // namespace outboard

#endif // OUTBOARD_SYSTEM_SHAREDSEGMENT_H
