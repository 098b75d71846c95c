//===- Overrides.h - Putting a program ahead of libc ------------*- C++ -*-===//
///
/// \file
/// A native program comes first in the loader's search, so its `getenv` or its
/// `argp_program_version` is the one that libc uses. Here libc was there first,
/// and so was anything preloaded. The controller lists the names for which that
/// makes a difference, and every library's references to them are bound again.
/// The executor's own are left alone.
///
/// A plugin that is opened later finds such a variable because libc's symbol is
/// changed to stand for it. A function's can't be, or RTLD_NEXT would lead back
/// to the program. For the functions where that matters, see Allocator.c.
///
/// Assumes that libc reaches those names through its GOT, and that the loader
/// reads a symbol's value at each lookup. test/program/replacements.test checks
/// it.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_EXECUTOR_GLIBC_OVERRIDES_H
#define OUTBOARD_EXECUTOR_GLIBC_OVERRIDES_H

#include "Executor/Glibc/LoadedLibrary.h"

#include "llvm/ADT/StringMap.h"

namespace outboard {

class Overrides {
public:
  /// Finds each name in \p Handle, which is from dlopen, and its libraries.
  void find(void *Handle, llvm::ArrayRef<std::string> Names);

  /// Binds the program's own imports.
  void rebind(const LoadedLibrary &Library) const;

  /// Binds everything else's, once the program is in memory. The first \p Older
  /// libraries came before it.
  void activate(size_t Older);

private:
  void *Program = nullptr;
  llvm::StringMap<void *> Addresses;
};

} // namespace outboard

#endif // OUTBOARD_EXECUTOR_GLIBC_OVERRIDES_H
