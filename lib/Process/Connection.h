//===- Connection.h - What a route to an executor yields --------*- C++ -*-===//

#ifndef OUTBOARD_PROCESS_CONNECTION_H
#define OUTBOARD_PROCESS_CONNECTION_H

#include "Process/OutputSource.h"
#include "Process/Supervisor.h"
#include "outboard/Transport.h"

#include <functional>
#include <memory>

namespace outboard {

/// An executor that is on its way up. Setup has not been read yet.
struct Connection {
  /// Null if nobody watches the executor's process.
  std::unique_ptr<Supervisor> Watcher;
  std::unique_ptr<Transport> Wire;
  /// Shared memory that the executor was handed, to move to if it offers that.
  std::unique_ptr<Transport> Ring;
  /// Whether an executor that doesn't offer it is a launch error.
  bool RequiresRing = false;
  /// Null unless a standard stream goes to one of these.
  std::shared_ptr<OutputSource> Output;
  std::function<void(llvm::StringRef)> OnStdout, OnStderr;
  bool MergesOutput = false;
};

} // namespace outboard

#endif // OUTBOARD_PROCESS_CONNECTION_H
