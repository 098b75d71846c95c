//===- RemoteExecutor.h - An executor, as ORC sees it -----------*- C++ -*-===//

#ifndef OUTBOARD_REMOTEEXECUTOR_H
#define OUTBOARD_REMOTEEXECUTOR_H

#include "outboard/Errors.h"
#include "outboard/ExecutorHandle.h"
#include "outboard/Options.h"
#include "outboard/Transport.h"

#include "llvm/ExecutionEngine/Orc/ExecutorProcessControl.h"

namespace outboard {

namespace detail {
class Session;
} // namespace detail

/// A session with one executor. Give it to an ExecutionSession, or to
/// configure(). Any member may be called from any thread, and from handlers.
///
/// A call that fails because the session ended says how. A handler given to
/// callWrapperAsync() runs exactly once, under no lock of Outboard's: before
/// the call returns if the reply comes within some 100 microseconds, and
/// otherwise on one of the session's threads.
class RemoteExecutor final : public llvm::orc::ExecutorProcessControl {
public:
  /// Disconnects, if that hasn't been done.
  ~RemoteExecutor() override;

  ExecutorHandle handle() const;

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

private:
  friend class detail::Session;
  struct Parts;

  explicit RemoteExecutor(std::unique_ptr<Parts> Impl);

  std::unique_ptr<Parts> Impl;
};

/// Starts a session on a transport of your own, whose other end is given to
/// serve() or is a stock executor. Blocks until Setup has come; fails with
/// SessionEnded. No process is supervised, so the Outcome has no exit status.
llvm::Expected<std::unique_ptr<RemoteExecutor>>
connect(std::unique_ptr<Transport> ToExecutor,
        const SessionOptions &Options = {});

} // namespace outboard

#endif // OUTBOARD_REMOTEEXECUTOR_H
