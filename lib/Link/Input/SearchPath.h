//===- SearchPath.h - Where libraries are -----------------------*- C++ -*-===//
///
/// \file
/// The directories that g++ and GNU ld search, worked out without running
/// either: starting g++ takes as long as a whole small link.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_LINK_INPUT_SEARCHPATH_H
#define OUTBOARD_LINK_INPUT_SEARCHPATH_H

#include "Link/Target/Target.h"

#include <optional>
#include <string>
#include <vector>

namespace outboard {

class SearchPath {
public:
  /// Has only these.
  explicit SearchPath(llvm::ArrayRef<std::string> Directories)
      : Directories(Directories) {}
  /// They come first, then GCC's own, the system's and $LIBRARY_PATH. With no
  /// \p Sysroot, another architecture's system is where Debian keeps it.
  SearchPath(const Target &Arch, llvm::ArrayRef<std::string> Directories,
             llvm::StringRef Sysroot = "");

  void append(std::string Directory);
  llvm::ArrayRef<std::string> directories() const { return Directories; }

  /// Finds what -lName means.
  std::optional<std::string> findLibrary(llvm::StringRef Name,
                                         bool IsStatic = false) const;
  std::optional<std::string> findFile(llvm::StringRef FileName) const;

  /// Whether the target's loader finds a library without being told where.
  bool isInSystem(llvm::StringRef Path) const;
  /// Empty for this machine's own system.
  llvm::StringRef sysroot() const { return Sysroot; }
  /// Where the target's system has the file that it calls \p Path, if it does.
  std::string inSysroot(llvm::StringRef Path) const;

private:
  void appendSystem(const llvm::Twine &Directory);
  std::optional<std::string>
  findFirst(llvm::ArrayRef<std::string> FileNames) const;

  std::vector<std::string> Directories, SystemDirectories;
  std::string Sysroot;
};

/// Finds a compiler-rt library, such as "profile" and ".a", of the newest
/// clang.
std::optional<std::string> findClangRuntime(const Target &Arch,
                                            llvm::StringRef Name,
                                            llvm::StringRef Extension);

/// Finds a library that Debian keeps beside a clang, such as "libc++.so".
std::optional<std::string> findBesideClang(llvm::StringRef FileName);

} // namespace outboard

#endif // OUTBOARD_LINK_INPUT_SEARCHPATH_H
