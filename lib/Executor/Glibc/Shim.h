//===- Shim.h - Small libraries that steer the loader -----------*- C++ -*-===//
///
/// \file
/// The loader does some things only on behalf of another library. A *shim* is
/// one that is made for the purpose, and has no code.
///
/// Assumes that an initial-exec reference moves its target to static TLS for
/// good, and that an offset in a module isn't checked against the module's
/// size. test/embedding/libraries.test checks it.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_EXECUTOR_GLIBC_SHIM_H
#define OUTBOARD_EXECUTOR_GLIBC_SHIM_H

#include "Executor/Glibc/DeferredLibraries.h"

#include "llvm/Support/Error.h"

#include <optional>

namespace outboard {

/// A library that is open, and has yet to be constructed.
struct UnstartedLibrary {
  void *Handle = nullptr;
  /// It and those of its dependencies that weren't loaded before.
  std::vector<LoadedLibrary> New;
  DeferredLibraries Deferred;
};

/// dlopen(), but for the constructors. Where nothing else defines one of
/// \p Placeholders, the library finds it null.
llvm::Expected<UnstartedLibrary>
openUnstarted(const std::string &Path, int Mode,
              llvm::ArrayRef<std::string> Placeholders,
              DeferredLibraries::Scope What);

/// The offset of a library's variable from every thread's pointer. Moves the
/// library's block to static TLS if need be, which works only if there is room
/// and no thread has used it yet.
llvm::Expected<int64_t> findStaticThreadLocal(llvm::StringRef Name);

/// Binds one of \p Library's relocations to the variable at \p Offset from the
/// thread pointer, if it is of a thread-local kind.
void bindThreadLocal(const LoadedLibrary &Library, const Elf64_Rela &Relocation,
                     const uint64_t &Word, int64_t Offset);

} // namespace outboard

#endif // OUTBOARD_EXECUTOR_GLIBC_SHIM_H
