//===- MemberFiles.h - What a checkpoint's fork is given --------*- C++ -*-===//

#ifndef OUTBOARD_SYSTEM_MEMBERFILES_H
#define OUTBOARD_SYSTEM_MEMBERFILES_H

#include "System/Descriptor.h"

#include <array>
#include <vector>

namespace outboard {

/// Each descriptor may be absent.
class MemberFiles {
public:
  /// The numbers are on the wire, as bits of a mask.
  enum Role {
    /// The channel is these two pipes, or else the ring.
    FramesIn,
    FramesOut,
    Ring,
    /// In place of the checkpoint's own.
    Stdout,
    Stderr,
    /// These two are the keeper's to add.
    Lifeline,
    Record,
    RoleCount
  };

  Descriptor &operator[](Role Which) { return Files[Which]; }

  /// Which are present.
  uint8_t mask() const;
  /// Gives those, in order.
  std::vector<Descriptor> take();
  /// Nothing if \p Listed aren't as many as \p Mask says.
  static std::optional<MemberFiles> from(uint8_t Mask,
                                         std::vector<Descriptor> Listed);

private:
  std::array<Descriptor, RoleCount> Files;
};

} // namespace outboard

#endif // OUTBOARD_SYSTEM_MEMBERFILES_H
