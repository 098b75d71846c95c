//===- LinkLine.h - The options of a compiler's link line -------*- C++ -*-===//
///
/// \file
/// So that the controller can stand in for one. An option that makes no
/// difference to a run is accepted, and one that would make a difference is
/// either honoured or refused by name.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_TOOLS_CONTROLLER_LINKLINE_H
#define OUTBOARD_TOOLS_CONTROLLER_LINKLINE_H

#include "Link/Input/LinkOptions.h"
#include "Support/Arguments.h"

namespace outboard {

class LinkLine {
public:
  explicit LinkLine(LinkOptions &Link) : Link(Link) {}

  /// They refer to this object.
  std::vector<Option> options();
  /// Fails if the linker's last option still lacks its value.
  llvm::Error finish() { return passToLinker({}); }

private:
  std::vector<Option> sharedOptions();
  std::vector<Option> linkerOptions();
  llvm::Error passToLinker(llvm::ArrayRef<llvm::StringRef> Words);

  LinkOptions &Link;
  /// As after the first of `-Wl,-rpath -Wl,DIR`.
  std::optional<llvm::StringRef> AwaitsValue;
};

} // namespace outboard

#endif // OUTBOARD_TOOLS_CONTROLLER_LINKLINE_H
