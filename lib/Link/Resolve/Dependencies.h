//===- Dependencies.h - What a program's libraries need of a process -*- C++
//-*-===//
///
/// \file
/// The loader takes each library's thread-local block from one reserve, which
/// is sized as the executor starts. That goes for the libraries that they bring
/// in too, so those are found here much as the loader will find them.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_LINK_RESOLVE_DEPENDENCIES_H
#define OUTBOARD_LINK_RESOLVE_DEPENDENCIES_H

#include "Link/Input/SharedLibrary.h"

namespace outboard {

struct LibraryNeeds {
  uint64_t ThreadLocalBytes = 0;
  uint64_t ThreadLocalAlignment = 1;
  bool NeedsExecutableStack = false;
  /// Each of the libraries, by an absolute path.
  std::vector<std::string> Files;
};

/// Covers \p Libraries and all that they depend on. Those are sought in \p
/// First, in their users' run paths, in \p Last and beside their users. One
/// that is missing is left for the loader to find or to report.
LibraryNeeds measureLibraries(llvm::ArrayRef<const SharedLibrary *> Libraries,
                              llvm::ArrayRef<std::string> First,
                              llvm::ArrayRef<std::string> Last);

} // namespace outboard

#endif // OUTBOARD_LINK_RESOLVE_DEPENDENCIES_H
