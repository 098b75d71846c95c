//===- Session.h - What an embedder holds -----------------------*- C++ -*-===//

#ifndef OUTBOARD_CONTROLLER_SESSION_H
#define OUTBOARD_CONTROLLER_SESSION_H

#include "Controller/ExecutorProcess.h"
#include "Controller/ExposedFunctions.h"
#include "Controller/LoadedObjects.h"

namespace outboard {

namespace detail {

/// What lasts from launch to Outcome: the state that handles share, the exposed
/// functions and the loaded objects. It has one process. It knows nothing of
/// ExecutorProcessControl, and the command line uses it directly. Thread-safe
/// once handshake() has returned.
///
/// A RemoteFunction shares it, so that a call never finds it gone. close()
/// frees its threads, transport and callbacks, and then every call fails.
class Session {
public:
  /// Starts supervising, and returns at once.
  static llvm::Expected<std::unique_ptr<Session>>
  create(Connection Route, const SessionOptions &Options,
         const ProcessOptions &Limits, Purpose Use);
  ~Session() { close(); }

  /// Waits until the executor takes calls. Fails with SessionEnded.
  llvm::Error handshake();

  ExecutorProcess &process() { return Process; }
  LoadedObjects &objects() { return Objects; }
  ExposedFunctions &exposed() { return Exposed; }
  ExecutorHandle handle() const { return ExecutorHandle(State); }
  /// See SessionState::isInherited(). Such a session must never be destroyed.
  bool isInherited() const { return State->isInherited(); }

  /// Hangs up, and waits for the executor to be gone and, unless this is one of
  /// them, for the handlers. See RemoteExecutor::disconnect().
  llvm::Error disconnect();
  /// Disconnects, and frees the transport and all that is the user's. Must not
  /// run on one of the session's own threads.
  void close();
  /// Whether the caller is a handler or a callback of this session's.
  bool isOnOwnThread() const;
  /// One of those has destroyed the owner. If it is an output callback, what
  /// that refers to may be gone too, so the rest of the output is dropped.
  void disown();

private:
  Session(Connection &Route, std::shared_ptr<SessionState> State,
          const SessionOptions &Options, const ProcessOptions &Limits,
          Purpose Use);
  void end(Outcome Ending, llvm::ArrayRef<RawStackFrame> Stack);

  const std::shared_ptr<SessionState> State;
  ExposedFunctions Exposed;
  ExecutorProcess Process;
  LoadedObjects Objects;

  std::atomic<bool> HasDisconnected{false};
  std::mutex JoinMutex;
};

} // namespace detail

using detail::Session;

} // namespace outboard

#endif // OUTBOARD_CONTROLLER_SESSION_H
