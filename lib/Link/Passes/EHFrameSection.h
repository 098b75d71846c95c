//===- EHFrameSection.h - An object's unwind records ------------*- C++ -*-===//
///
/// \file
/// An object has one .eh_frame for all its functions, outside their COMDAT
/// groups. When a group is dropped, its functions' records must be cut out and
/// the gap closed: a hole would read as the end of the table.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_LINK_PASSES_EHFRAMESECTION_H
#define OUTBOARD_LINK_PASSES_EHFRAMESECTION_H

#include "Link/Input/ObjectFile.h"

#include "llvm/ADT/BitVector.h"

namespace outboard {

class EHFrameSection {
public:
  /// Keeps the records that don't describe a section in Discarded.
  static llvm::Expected<EHFrameSection>
  select(const ObjectFile &Object, uint32_t Section,
         const llvm::BitVector &Discarded);

  /// Of the records that are kept.
  uint32_t size() const { return KeptSize; }
  void copyTo(char *Output) const;

  /// Where Size bytes at Offset have gone, or nothing if they have been cut.
  std::optional<uint32_t> translate(uint64_t Offset, uint32_t Size) const;

private:
  struct InputRecord {
    uint32_t Offset;
    uint32_t Size;
    /// For an FDE, the position in Records of the CIE that it builds on.
    std::optional<uint32_t> CIE;
    bool IsKept;
    uint32_t NewOffset = 0;
  };

  /// The position of the record that holds Offset.
  std::optional<uint32_t> find(uint64_t Offset) const;

  llvm::StringRef Bytes;
  std::vector<InputRecord> Records;
  uint32_t KeptSize = 0;
  mutable uint32_t LastFound = 0;
};

} // namespace outboard

#endif // OUTBOARD_LINK_PASSES_EHFRAMESECTION_H
