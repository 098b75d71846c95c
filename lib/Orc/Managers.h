//===- Managers.h - What stands behind a RemoteExecutor ---------*- C++ -*-===//

#ifndef OUTBOARD_ORC_MANAGERS_H
#define OUTBOARD_ORC_MANAGERS_H

#include "Controller/Session.h"
#include "Orc/ExecutorAccess.h"
#include "Orc/MemoryManager.h"
#include "Orc/SessionDispatcher.h"
#include "outboard/RemoteExecutor.h"

#include "llvm/ExecutionEngine/Orc/DylibManager.h"
#include "llvm/ExecutionEngine/Orc/MemoryAccess.h"

namespace outboard {

/// It outlives the RemoteExecutor if one of its own handlers destroys that.
struct RemoteExecutor::Managers final : ExecutorProcess::CallHandler {
  explicit Managers(std::unique_ptr<Session> Ready);

  void handleCall(ExecutorProcess &From, Frame Call) override;
  bool runsInline(uint64_t Tag) override;
  bool isOnOwnThread() const;

  /// Runs a call that has come to \p Caller, which is this or a branch of it.
  void run(Managers &Caller, ExecutorProcess &From, Frame Call);

  const std::shared_ptr<Session> TheSession;
  const JITSlot JIT = std::make_shared<std::weak_ptr<JITState>>();
  BackgroundWork Background;
  StubPointers Stubs;
  MemoryManager Memory;
  const std::unique_ptr<llvm::orc::MemoryAccess> Access;
  const std::unique_ptr<llvm::orc::DylibManager> Dylibs;

  /// Null unless the user gave a dispatcher. The RemoteExecutor owns it.
  SessionDispatcher *Dispatcher = nullptr;
  /// Null once the RemoteExecutor is being destroyed.
  std::atomic<RemoteExecutor *> Owner{nullptr};
  std::mutex OwnerMutex;
  std::function<void()> BeforeDestruction;
};

} // namespace outboard

#endif // OUTBOARD_ORC_MANAGERS_H
