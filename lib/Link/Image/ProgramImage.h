//===- ProgramImage.h - A whole program, linked -----------------*- C++ -*-===//
///
/// \file
/// Merges the objects that resolution chose into one graph, runs the passes and
/// lays it out. All that needs no executor, and finds nearly every error. What
/// remains, once an executor has made room, is to apply the fix-ups.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_LINK_IMAGE_PROGRAMIMAGE_H
#define OUTBOARD_LINK_IMAGE_PROGRAMIMAGE_H

#include "Link/Image/DebugSections.h"
#include "Link/Image/ImagePlan.h"

namespace outboard {

class ProgramImage {
public:
  /// May be called on several threads at once. The bytes last until it returns.
  using Writer =
      llvm::function_ref<void(uint64_t Address, llvm::ArrayRef<char> Bytes)>;

  static llvm::Expected<std::unique_ptr<ProgramImage>>
  link(const LinkOptions &Options);
  virtual ~ProgramImage() = default;

  virtual const ImagePlan &plan() const = 0;

  /// Before fixUp(), and for an image that is to be at \p Address.
  virtual DebugSections debugSections(uint64_t Address) const = 0;

  /// Gives \p Write the image, in pieces and in any order; the rest of it is
  /// zero. Call it once.
  virtual llvm::Error fixUp(const Placement &Place, Writer Write) = 0;

  /// After fixUp(), their blocks and symbols have their addresses.
  virtual llvm::ArrayRef<ObjectInGraph> objects() const = 0;
};

} // namespace outboard

#endif // OUTBOARD_LINK_IMAGE_PROGRAMIMAGE_H
