//===- Services.h - All that one session offers -----------------*- C++ -*-===//

#ifndef OUTBOARD_EXECUTOR_SERVER_SERVICES_H
#define OUTBOARD_EXECUTOR_SERVER_SERVICES_H

#include "Executor/JIT/Arena.h"
#include "Executor/JIT/Debugging.h"
#include "Executor/JIT/DynamicCalls.h"
#include "Executor/JIT/ExitHandlers.h"
#include "Executor/JIT/Libraries.h"
#include "Executor/JIT/MappedBuffers.h"
#include "Executor/JIT/StandardStreams.h"
#include "Executor/JIT/ThreadLocals.h"
#include "Executor/JIT/Thunks.h"
#include "Executor/JIT/UnwindTables.h"
#include "Executor/JIT/Zone.h"
#include "Executor/Program/ProgramLoader.h"
#include "Executor/Server/ServiceTable.h"

#include "llvm/ExecutionEngine/Orc/TargetProcess/ExecutorBootstrapService.h"

namespace outboard {

class Services {
public:
  /// Makes each service, and publishes it in \p Table.
  Services(ServiceTable &Table, ControllerPeer &Controller);
  ~Services();

  /// Makes room for a JIT's code and thread-locals, and gives the arena.
  llvm::orc::ExecutorAddrRange reserveForJIT();
  ProgramLoader &program() { return Program; }

  /// Whether a call to \p Tag runs the user's code, and isn't part of a link.
  bool runsUsersCode(uint64_t Tag) const;

  /// \name For a session that has the process to itself
  /// @{
  void publishForLibraries();
  void finishLibraries() { Bindings.finish(); }
  /// @}

  /// \name For checkpoints
  /// @{
  void publishForCheckpoints();
  void beforeFork();
  void afterFork(bool IsChild);
  void revived() { Debuggers.revived(); }
  StandardStreams &streams() { return Streams; }
  void limitMemory(uint64_t Bytes) { Threads->lowerDataLimit(Bytes); }
  /// @}

private:
  void publishOwn();
  /// In StockServices.cpp.
  void publishStock();

  ServiceTable &Table;
  Zone Repeatable;
  Arena Memory{Repeatable};
  Debugging Debuggers;
  /// These two are shared with threads that may outlive the session.
  std::shared_ptr<ExitHandlers> Handlers = std::make_shared<ExitHandlers>();
  std::shared_ptr<ThreadLocals> Threads = std::make_shared<ThreadLocals>();
  LibraryBindings Bindings;
  Libraries Dylibs;
  ProgramLoader Program;
  MappedBuffers Mapped{Repeatable};
  DynamicCalls Calls;
  StandardStreams Streams;
  Thunks Callbacks;
  UnwindTables Unwinding;
  /// LLVM's own two memory managers.
  std::vector<std::unique_ptr<llvm::orc::ExecutorBootstrapService>> Adopted;
};

} // namespace outboard

#endif // OUTBOARD_EXECUTOR_SERVER_SERVICES_H
