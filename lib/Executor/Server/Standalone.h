//===- Standalone.h - A process that is nothing but an executor -*- C++ -*-===//

#ifndef OUTBOARD_EXECUTOR_SERVER_STANDALONE_H
#define OUTBOARD_EXECUTOR_SERVER_STANDALONE_H

#include "System/Descriptor.h"
#include "System/Mapping.h"

namespace outboard {

struct StandaloneOptions {
  /// With no Out, In is a socket and serves both directions.
  Descriptor In, Out;
  /// Memory for a ring, if the controller handed some over.
  Descriptor Ring;
  /// If there is a keeper: where it looks after a crash, and the socket to it.
  Mapping Record;
  Descriptor Lifeline;
  /// Set in a sandbox alone. See sandbox::setApart().
  int (*SetApart)() = nullptr;
};

/// Serves one session and ends the process with it: at once, with status 0
/// after a normal end and 1 otherwise. If JIT'd code calls exit() first, sends
/// Hangup. Returns only if the session can't begin.
llvm::Error serveAndExit(StandaloneOptions Given);

} // namespace outboard

#endif // OUTBOARD_EXECUTOR_SERVER_STANDALONE_H
