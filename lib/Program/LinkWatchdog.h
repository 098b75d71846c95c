//===- LinkWatchdog.h - Ending a link that is stuck here --------*- C++ -*-===//

#ifndef OUTBOARD_PROGRAM_LINKWATCHDOG_H
#define OUTBOARD_PROGRAM_LINKWATCHDOG_H

#include "Controller/CallbackThread.h"
#include "Program/Run.h"
#include "outboard/ExecutorHandle.h"

namespace outboard {

/// A session's timeout ends its executor, but not a link that is busy or
/// blocked in this process. While one of these lives, a timeout calls
/// RunRequest::Abandon.
class LinkWatchdog {
public:
  explicit LinkWatchdog(const RunRequest &Request)
      : Request(Request), Link(std::make_shared<Progress>()) {}
  ~LinkWatchdog();

  /// For the time before there is a session.
  llvm::Error startClock();
  void follow(const ExecutorHandle &Executor);

private:
  struct Progress {
    std::mutex Mutex;
    bool IsOver = false;
  };
  std::function<void(Outcome)> abandoner() const;

  const RunRequest &Request;
  const std::shared_ptr<Progress> Link;
  std::optional<CallbackThread> Clock;
};

} // namespace outboard

#endif // OUTBOARD_PROGRAM_LINKWATCHDOG_H
