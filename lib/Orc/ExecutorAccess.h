//===- ExecutorAccess.h - What a RemoteExecutor doesn't show ----*- C++ -*-===//

#ifndef OUTBOARD_ORC_EXECUTORACCESS_H
#define OUTBOARD_ORC_EXECUTORACCESS_H

#include "Controller/Session.h"
#include "Orc/BackgroundWork.h"
#include "outboard/RemoteExecutor.h"

namespace outboard {

class JITState;

/// Where configure() puts a session's. A checkpoint may be older than that.
using JITSlot = std::shared_ptr<std::weak_ptr<JITState>>;

/// Where the exposed function that a thread is running was called from.
struct CallOrigin {
  Session &TheSession;
  ExecutorProcess &Process;
  RemoteExecutor *Remote;
};

struct detail::ExecutorAccess {
  /// Wraps a session whose handshake is done. Only the dispatcher is taken from
  /// \p Options.
  static std::unique_ptr<RemoteExecutor> wrap(std::unique_ptr<Session> Ready,
                                              const SessionOptions &Options);
  static const std::shared_ptr<Session> &session(const RemoteExecutor &Remote);
  static const JITSlot &jit(RemoteExecutor &Remote);

  /// Null outside an exposed function.
  static const CallOrigin *callOrigin();

  /// It lasts for as long as any of the session's handlers runs.
  static BackgroundWork &background(RemoteExecutor &Remote);
  /// The JIT is being destroyed. Disconnects, and waits until ORC is idle, as
  /// disconnect() doesn't when it is called from a callback.
  static void stopJIT(RemoteExecutor &Remote);
  /// Has \p Remote call \p Action as it is destroyed, once it has disconnected.
  static void beforeDestruction(RemoteExecutor &Remote,
                                std::function<void()> Action);
};

using detail::ExecutorAccess;

} // namespace outboard

#endif
