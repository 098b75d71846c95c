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
  SharedSegment() = default;
  SharedSegment(SharedSegment &&Other) noexcept
      : ID(Other.ID), Base(std::exchange(Other.Base, nullptr)),
        Creator(Other.Creator) {}
  SharedSegment &operator=(SharedSegment &&Other) noexcept {
    std::swap(ID, Other.ID);
    std::swap(Base, Other.Base);
    std::swap(Creator, Other.Creator);
    return *this;
  }
  ~SharedSegment();

  /// A child that this process forks doesn't get it.
  static llvm::Expected<SharedSegment> create(size_t Size);
  /// With an \p Address, it takes the place of whatever is there.
  static llvm::Expected<SharedSegment> attach(int ID, void *Address = nullptr);
  /// Zero unless \p ID is a segment that create() could have made.
  static size_t sizeOf(int ID);

  /// Leaves it attached, until something else takes its place.
  void release() { Base = nullptr; }

  int id() const { return ID; }
  void *base() const { return Base; }

private:
  int ID = -1;
  void *Base = nullptr;
  std::optional<ForkDetector> Creator;
};

} // namespace outboard

#endif // OUTBOARD_SYSTEM_SHAREDSEGMENT_H
