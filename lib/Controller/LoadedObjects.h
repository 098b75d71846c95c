//===- LoadedObjects.h - Telling those who care what was linked -*- C++ -*-===//

#ifndef OUTBOARD_CONTROLLER_LOADEDOBJECTS_H
#define OUTBOARD_CONTROLLER_LOADEDOBJECTS_H

#include "Symbolize/Symbolizer.h"
#include "outboard/ExecutorHandle.h"
#include "outboard/Options.h"

#include "llvm/Support/Error.h"

namespace outboard {

class ExecutorProcess;

/// The one place where a linker reports its objects: for backtraces and, if the
/// session's options ask, for a debugger and for perf. Thread-safe.
class LoadedObjects {
public:
  using Key = Symbolizer::Key;

  LoadedObjects(ExecutorProcess &Process, ExecutorHandle Handle,
                const SessionOptions &Options)
      : Process(Process), Handle(std::move(Handle)),
        WantsPerfMap(Options.PerfMap), WantsDebugger(Options.WaitForDebugger) {}

  Symbolizer &symbolizer() { return Symbols; }

  /// Call this once the code is in place, and before any of it runs: a debugger
  /// writes its breakpoints at once.
  llvm::Expected<Key> add(LoadedObject Object);
  /// Call this before its memory is used again.
  void remove(Key Object);

  /// Waits, the first time, if WaitForDebugger is set. Call it after add(), so
  /// that the debugger knows the functions as soon as it has attached.
  llvm::Error awaitDebugger();

private:
  ExecutorProcess &Process;
  const ExecutorHandle Handle;
  const bool WantsPerfMap, WantsDebugger;
  Symbolizer Symbols;
  std::mutex WaitMutex;
  bool HasWaited = false;
};

} // namespace outboard

#endif // OUTBOARD_CONTROLLER_LOADEDOBJECTS_H
