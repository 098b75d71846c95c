//===- ForkDetector.h - Telling a forked child's copy -----------*- C++ -*-===//

#ifndef OUTBOARD_SYSTEM_FORKDETECTOR_H
#define OUTBOARD_SYSTEM_FORKDETECTOR_H

#include "outboard/Outcome.h"

#include <sys/types.h>

namespace outboard {

/// Knows whether it is still in the process that made it. Asking costs a load,
/// and needs no pthread_atfork handler in the host.
class ForkDetector {
public:
  bool hasForked() const { return currentProcess() != Creator; }

private:
  static pid_t currentProcess();

  pid_t Creator = currentProcess();
};

/// How a session reads in a child that the host has forked.
Outcome inheritedOutcome();

} // namespace outboard

#endif // OUTBOARD_SYSTEM_FORKDETECTOR_H
