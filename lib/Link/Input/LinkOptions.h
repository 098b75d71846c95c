//===- LinkOptions.h - What to link -----------------------------*- C++ -*-===//
///
/// \file
/// A link as a command line describes it.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_LINK_INPUT_LINKOPTIONS_H
#define OUTBOARD_LINK_INPUT_LINKOPTIONS_H

#include <string>
#include <vector>

namespace outboard {

/// One argument whose position on the command line matters.
struct LinkInput {
  enum Kind {
    /// An object, archive, shared library or linker script, at the path Name.
    File,
    /// -lNAME. A Name that starts with a colon is an exact file name.
    Library,
    WholeArchive,
    NoWholeArchive,
    StartGroup,
    EndGroup,
  };

  Kind What;
  std::string Name = {};
};

struct LinkOptions {
  /// In link order. The libraries that g++ adds by default follow them.
  std::vector<LinkInput> Inputs;
  /// The -L directories, which apply to every -l wherever it stands.
  std::vector<std::string> LibraryDirectories;
  /// The function that is called as main would be.
  std::string Entry = "main";
};

} // namespace outboard

#endif // OUTBOARD_LINK_INPUT_LINKOPTIONS_H
