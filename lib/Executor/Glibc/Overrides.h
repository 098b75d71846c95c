//===- Overrides.h - Putting a program ahead of libc ------------*- C++ -*-===//
///
/// \file
/// A native program comes first in the loader's search, so its `operator new`
/// or its `argp_program_version` is the one that libstdc++ and libc use. Here
/// those libraries were there first. The controller lists the names for which
/// that makes a difference, and every library's references to them are bound
/// again. The executor's own are left alone.
///
/// That can't reach a plugin that is opened later. For the one case that
/// matters, where memory from one allocator would be freed by another, the
/// executor exports operators new and delete that use findActive().
///
/// Assumes that libc and libstdc++ reach those names through their GOTs, and
/// that __cxa_finalize() runs one object's exit handlers early.
/// test/program/replacements.test checks it.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_EXECUTOR_GLIBC_OVERRIDES_H
#define OUTBOARD_EXECUTOR_GLIBC_OVERRIDES_H

#include "Executor/Glibc/LoadedLibrary.h"

#include "llvm/ADT/StringMap.h"

#include <atomic>

namespace outboard {

class Overrides {
public:
  /// Finds each name in Program, a handle from dlopen, and its libraries.
  void find(void *Program, llvm::ArrayRef<std::string> Names);

  void rebind(const LoadedLibrary &Library) const;

  /// Rebinds every library, for good: this object must never be destroyed.
  void activate() const;

  /// The active override for Name, or null.
  static void *findActive(llvm::StringRef Name);

  static bool areActive() { return Active.load(std::memory_order_relaxed); }

  /// Whether this thread is running the executor's own exit handlers. What they
  /// free is older than the program's allocator, which may be gone too.
  static bool isExecutorExiting() { return IsExecutorExiting; }

private:
  static void runExecutorExitHandlers();

  static inline std::atomic<const Overrides *> Active;
  static inline thread_local bool IsExecutorExiting;

  llvm::StringMap<void *> Addresses;
};

} // namespace outboard

#endif // OUTBOARD_EXECUTOR_GLIBC_OVERRIDES_H
