//===- LoadedObjects.h - Telling those who care what was linked -*- C++ -*-===//

#ifndef OUTBOARD_CONTROLLER_LOADEDOBJECTS_H
#define OUTBOARD_CONTROLLER_LOADEDOBJECTS_H

#include "Symbolize/Symbolizer.h"

#include "llvm/Support/Error.h"

namespace outboard {

namespace detail {
class Session;
} // namespace detail

/// The one place where a linker reports its objects: for backtraces and, if the
/// session's options ask, for a debugger and for perf. Thread-safe.
class LoadedObjects {
public:
  using Key = Symbolizer::Key;

  explicit LoadedObjects(detail::Session &TheSession)
      : TheSession(TheSession) {}

  /// Call this once the code is in place, and before any of it runs: a debugger
  /// writes its breakpoints at once.
  llvm::Expected<Key> add(LoadedObject Object);
  /// Call this before its memory is used again.
  void remove(Key Object);

  /// Waits, the first time, if WaitForDebugger is set. Call it after add(), so
  /// that the debugger knows the functions as soon as it has attached.
  llvm::Error awaitDebugger();

private:
  detail::Session &TheSession;
  std::mutex WaitMutex;
  bool HasWaited = false;
};

} // namespace outboard

#endif // OUTBOARD_CONTROLLER_LOADEDOBJECTS_H
