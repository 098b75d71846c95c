//===- LoadedObjects.h - Telling those who care what was linked -*- C++ -*-===//

#ifndef OUTBOARD_CONTROLLER_LOADEDOBJECTS_H
#define OUTBOARD_CONTROLLER_LOADEDOBJECTS_H

#include "Controller/Resources.h"
#include "Symbolize/Symbolizer.h"
#include "outboard/ExecutorHandle.h"
#include "outboard/Options.h"

#include "llvm/Support/Error.h"

namespace outboard {

/// The one place where a linker reports its objects: for backtraces and, if the
/// session's options ask, for a debugger and for perf. Thread-safe.
class LoadedObjects {
public:
  /// One object's entries.
  struct Key {
    Symbolizer::Key Symbols = 0;
    Resources::Key Listing = 0, PerfLines = 0, DebugObject = 0;
  };

  LoadedObjects(Resources &Contents, ExecutorProcess &First,
                ExecutorHandle Handle, const SessionOptions &Options)
      : Contents(Contents), First(First), Handle(std::move(Handle)),
        WantsPerfMap(Options.PerfMap), WantsDebugger(Options.WaitForDebugger) {}

  Symbolizer &symbolizer() { return Symbols; }
  bool wantsPerfMap() const { return WantsPerfMap; }
  bool wantsDebugger() const { return WantsDebugger; }

  /// Call this once the code is in place, and before any of it runs: a debugger
  /// writes its breakpoints at once.
  llvm::Expected<Key> add(LoadedObject Object);
  /// Call this before its memory is used again.
  void remove(const Key &Object);

  /// Waits, the first time, if WaitForDebugger is set. Call it after add(), so
  /// that the debugger knows the functions as soon as it has attached.
  llvm::Error awaitDebugger();

private:
  Resources &Contents;
  /// Its monitor keeps the time limit, and its Setup holds for every fork.
  ExecutorProcess &First;
  const ExecutorHandle Handle;
  const bool WantsPerfMap, WantsDebugger;
  Symbolizer Symbols;
  std::mutex WaitMutex;
  bool HasWaited = false;
};

} // namespace outboard

#endif // OUTBOARD_CONTROLLER_LOADEDOBJECTS_H
