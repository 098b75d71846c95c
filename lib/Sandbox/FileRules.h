//===- FileRules.h - The files that code may use ----------------*- C++ -*-===//
///
/// \file
/// It asks nothing of Landlock that came after ABI 2. Truncation, ioctls,
/// sockets and signals are the filter's and the keeper's on every kernel, so
/// that there is one sandbox to reason about and to test.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_SANDBOX_FILERULES_H
#define OUTBOARD_SANDBOX_FILERULES_H

#include "Protocol/Confinement.h"
#include "System/Descriptor.h"

namespace outboard::sandbox {

/// The path that the kernel has for an open file, with no link in it.
std::string pathOf(const Descriptor &File);
/// A path by which this process can open it again.
std::string linkTo(const Descriptor &File);

class FileRules {
public:
  /// Fails for a path that is missing, or above the ceiling.
  static llvm::Expected<FileRules> create(const Confinement &Wanted);

  /// Puts this process under them for good.
  llvm::Error enforce();
  /// Adds a layer that forbids no more files, since Landlock lets no process
  /// inspect one that lacks any of its layers. Gives an errno, or zero.
  static int enterSubdomain();

  /// These take what pathOf() gives. Of the system's files, none is writable.
  bool mayRead(llvm::StringRef Path) const;
  bool mayWrite(llvm::StringRef Path) const;

  /// A rule is for an inode. /proc, and 9p in virtual machines and WSL, may
  /// make a new one at any lookup unless the file is open somewhere. So the
  /// keeper holds these.
  llvm::ArrayRef<Descriptor> pinned() const { return Pinned; }

private:
  llvm::Error add(const Descriptor &File, const std::string &Path,
                  uint64_t Rights);
  llvm::Error addSystemFiles(const SandboxPolicy &Policy);
  llvm::Error addLibraries(llvm::StringRef Paths);
  llvm::Error addStandardStreams();
  llvm::Error addAllowed(const std::string &Path, bool IsWritable);
  bool isUnderCeiling(llvm::StringRef Path, bool IsWritable) const;

  Descriptor Ruleset;
  std::vector<Descriptor> Pinned;
  uint64_t Handled = 0;
  Ceiling Imposed;
  std::vector<std::string> Readable, Writable;
};

} // namespace outboard::sandbox

#endif // OUTBOARD_SANDBOX_FILERULES_H
