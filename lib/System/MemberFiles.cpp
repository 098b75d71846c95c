//===- MemberFiles.cpp - What a process forked from a checkpoint is given -===//

#include "System/MemberFiles.h"

#include <bit>

namespace outboard {

uint8_t MemberFiles::mask() const {
  uint8_t Mask = 0;
  for (unsigned Bit = 0; Bit != RoleCount; ++Bit)
    Mask |= unsigned(bool(Files[Bit])) << Bit;
  return Mask;
}

std::vector<Descriptor> MemberFiles::take() {
  std::vector<Descriptor> Listed;
  for (Descriptor &File : Files)
    if (File)
      Listed.push_back(std::move(File));
  return Listed;
}

std::optional<MemberFiles> MemberFiles::from(uint8_t Mask,
                                             std::vector<Descriptor> Listed) {
  if (Mask >> RoleCount || size_t(std::popcount(Mask)) != Listed.size())
    return std::nullopt;
  MemberFiles Given;
  auto Next = Listed.begin();
  for (unsigned Bit = 0; Bit != RoleCount; ++Bit)
    if (Mask >> Bit & 1)
      Given.Files[Bit] = std::move(*Next++);
  return Given;
}

} // namespace outboard
