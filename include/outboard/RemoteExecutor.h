//===- RemoteExecutor.h - An executor, as ORC sees it -----------*- C++ -*-===//

#ifndef OUTBOARD_REMOTEEXECUTOR_H
#define OUTBOARD_REMOTEEXECUTOR_H

#include "outboard/Errors.h"
#include "outboard/ExecutorHandle.h"
#include "outboard/Options.h"
#include "outboard/Transport.h"

#include "llvm/Config/llvm-config.h"
#include "llvm/ExecutionEngine/JITLink/JITLinkMemoryManager.h"
#include "llvm/ExecutionEngine/Orc/DylibManager.h"
#include "llvm/ExecutionEngine/Orc/ExecutorProcessControl.h"
#include "llvm/ExecutionEngine/Orc/MemoryAccess.h"

namespace outboard {

namespace detail {
class Session;
struct ExecutorAccess;
} // namespace detail

/// A session with one executor. Give it to an ExecutionSession, or to
/// configure(). Any member may be called from any thread, and from handlers.
///
/// A call that fails because the session ended says how. A handler given to
/// callWrapperAsync() runs exactly once, under no lock of Outboard's: before
/// the call returns if the reply comes within some 100 microseconds, and
/// otherwise on one of the session's threads. A handler may destroy the
/// executor.
///
/// In a child that the host has forked, every call fails with SessionEnded, and
/// destroying the executor leaves the parent's alone.
class RemoteExecutor final : public llvm::orc::ExecutorProcessControl {
public:
  /// Disconnects, if that hasn't been done.
  ~RemoteExecutor() override;

  ExecutorHandle handle() const;

  /// The one that SessionOptions::MakeDispatcher gave, if any. ORC reaches it
  /// through a guard, so that no task is dropped when the session ends.
  llvm::orc::TaskDispatcher &getDispatcher();

  /// Flushes the code's C and C++ streams, and waits until all that it has
  /// printed so far has reached its callback or its descriptor. If the session
  /// is halted, this delivers what had been written, and then fails with
  /// Halted. Not for an output callback.
  llvm::Error flushOutput(Deadline Until = Deadline::never());

  /// Sends Hangup, fails the pending calls, and waits for the executor and its
  /// descendants to be gone: twice SessionOptions::KillAfter at the most. The
  /// first time, fails with SessionEnded if the session had already ended
  /// badly. Later it does nothing.
  llvm::Error disconnect() override;

  llvm::Expected<int32_t>
  runAsMain(llvm::orc::ExecutorAddr Main,
            llvm::ArrayRef<std::string> Arguments) override;
  llvm::Expected<int32_t>
  runAsVoidFunction(llvm::orc::ExecutorAddr Function) override;
  llvm::Expected<int32_t> runAsIntFunction(llvm::orc::ExecutorAddr Function,
                                           int Argument) override;
  void callWrapperAsync(llvm::orc::ExecutorAddr Wrapper,
                        IncomingWFRHandler OnComplete,
                        llvm::ArrayRef<char> Arguments) override;
  using ExecutorProcessControl::callWrapperAsync;

#if LLVM_VERSION_MAJOR >= 23
  /// \name The managers
  /// What these create must not outlive this executor.
  /// @{
  llvm::Expected<std::unique_ptr<llvm::jitlink::JITLinkMemoryManager>>
  createDefaultMemoryManager() override;
  llvm::Expected<std::unique_ptr<llvm::orc::DylibManager>>
  createDefaultDylibMgr() override;
  llvm::Expected<std::unique_ptr<llvm::orc::MemoryAccess>>
  createDefaultMemoryAccess() override;

  /// Until LLVM 23, ExecutorProcessControl had these itself.
  llvm::jitlink::JITLinkMemoryManager &getMemMgr() const;
  llvm::orc::DylibManager &getDylibMgr() const;
  llvm::orc::MemoryAccess &getMemoryAccess() const;
  /// @}
#endif

private:
  friend struct detail::ExecutorAccess;
  struct Managers;

  explicit RemoteExecutor(std::unique_ptr<Managers> Impl);
  void installManagers();

  std::unique_ptr<Managers> Impl;
};

namespace detail {
/// Fails unless \p Control is one.
llvm::Expected<RemoteExecutor &>
asRemoteExecutor(llvm::orc::ExecutorProcessControl &Control);
} // namespace detail

/// Starts a session on a transport of your own, whose other end is given to
/// serve() or is a stock executor. Blocks until Setup has come; fails with
/// SessionEnded. No process is supervised, so the Outcome has no exit status.
llvm::Expected<std::unique_ptr<RemoteExecutor>>
connect(std::unique_ptr<Transport> ToExecutor,
        const SessionOptions &Options = {});

} // namespace outboard

#endif // OUTBOARD_REMOTEEXECUTOR_H
