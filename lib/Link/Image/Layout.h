//===- Layout.h - Where each block of a program goes ------------*- C++ -*-===//
///
/// \file
/// Code, read-only data, data and zero-fill, as in a native program. Sections
/// of the large model come first instead of last, unless the address is fixed:
/// the image is mapped just below the C library, which its code must reach with
/// 32-bit offsets.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_LINK_IMAGE_LAYOUT_H
#define OUTBOARD_LINK_IMAGE_LAYOUT_H

#include "Link/Image/ImagePlan.h"
#include "Link/Passes/Graph.h"

namespace outboard {

class Layout {
public:
  /// Bytes that are written together, with no long gap among them.
  struct Run : Extent {
    std::vector<jitlink::Block *> Blocks;
  };

  /// Makes each block's address its offset in the image.
  static llvm::Expected<Layout>
  create(jitlink::LinkGraph &G, const Target &Arch, bool HasFixedAddress);

  /// The value of a symbol that GNU ld's script would define, such as `_end` or
  /// `__start_SECTION`; nothing for any other.
  std::optional<uint64_t> findSymbol(llvm::StringRef Name) const;

  /// One that doesn't exist is empty, and within reach of the code.
  Extent section(llvm::StringRef Name) const {
    return Sections.lookup_or(Name, Extent{CodeEnd, 0});
  }

  uint64_t Size = 0;
  uint64_t Alignment = 1;
  std::vector<Segment> Segments;
  std::vector<Run> Runs;
  /// Every one, in order.
  std::vector<jitlink::Block *> Blocks;

private:
  llvm::Error append(jitlink::Section &Section, uint64_t PageSize);

  llvm::DenseMap<llvm::StringRef, Extent> Sections;
  uint64_t CodeEnd = 0;
  uint64_t DataEnd = 0;
};

} // namespace outboard

#endif // OUTBOARD_LINK_IMAGE_LAYOUT_H
