//===- Debugging.h - What gdb and perf need from the process ----*- C++ -*-===//

#ifndef OUTBOARD_EXECUTOR_JIT_DEBUGGING_H
#define OUTBOARD_EXECUTOR_JIT_DEBUGGING_H

#include "Executor/JIT/ControllerPeer.h"

#include <map>
#include <mutex>

namespace outboard {

/// Thread-safe.
class Debugging {
public:
  explicit Debugging(const ControllerPeer &Controller);
  ~Debugging();

  /// Lists an ELF object for a debugger.
  void addObject(uint64_t Key, llvm::StringRef Bytes);
  void removeObject(uint64_t Key);

  void allowDebugger();
  /// Returns once one has attached, or the session has ended.
  llvm::Error awaitDebugger();

  llvm::Error appendToPerfMap(llvm::StringRef Lines);

  /// In a fork that is to be a process of the session's, which has a pid of its
  /// own to tell the tools about.
  void revived();

private:
  class ListedObject;

  const ControllerPeer &Controller;
  std::mutex Mutex;
  std::map<uint64_t, std::unique_ptr<ListedObject>> Objects;
  bool AllowsDebugger = false, HasPerfMap = false;
  std::string PerfLines;
};

} // namespace outboard

#endif // OUTBOARD_EXECUTOR_JIT_DEBUGGING_H
