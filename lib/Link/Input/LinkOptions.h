//===- LinkOptions.h - What to link -----------------------------*- C++ -*-===//
///
/// \file
/// A link as a command line describes it.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_LINK_INPUT_LINKOPTIONS_H
#define OUTBOARD_LINK_INPUT_LINKOPTIONS_H

#include <optional>
#include <string>
#include <vector>

namespace outboard {

class Target;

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
    AsNeeded,
    NoAsNeeded,
    /// -Bstatic and -Bdynamic: whether a later -l finds only archives.
    Static,
    Dynamic,
    PushState,
    PopState,
  };

  Kind What;
  std::string Name = {};
};

struct LinkOptions {
  /// In link order. The libraries that g++ adds by default follow them.
  std::vector<LinkInput> Inputs;
  /// The -L directories, which apply to every -l wherever it stands.
  std::vector<std::string> LibraryDirectories;
  /// Where the target's system is, if not in its usual place.
  std::string Sysroot;
  /// The function that is called as main would be.
  std::string Entry = "main";

  /// Names for --wrap, and for -u.
  std::vector<std::string> Wrapped, Undefined;
  /// Those of -rpath, and the executor's LD_LIBRARY_PATH.
  std::vector<std::string> RunPath, LoaderPath;
  /// Values of -fsanitize=, "openmp" for -fopenmp and "libc++" for -stdlib.
  std::vector<std::string> Runtimes;

  /// \name Unless these are given, the objects decide
  /// @{
  std::optional<bool> IsPositionIndependent, HasExecutableStack;
  /// @}

  /// For LLVM IR: what follows -O. Without it, no pass changes the IR.
  std::string Optimization;
  /// For a program that is all IR, and names none. Null means this machine's.
  const Target *DefaultTarget = nullptr;
  /// Whether IR may be compiled for this machine's processor.
  bool RunsHere = false;
};

} // namespace outboard

#endif // OUTBOARD_LINK_INPUT_LINKOPTIONS_H
