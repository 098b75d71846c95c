//===- Handoff.h - What a controller hands its own executor -----*- C++ -*-===//
///
/// \file
/// The executor's command line has to be one that a stock executor accepts, so
/// anything more travels in environment variables, which Outboard's executor
/// removes before a program can see them.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_PROCESS_HANDOFF_H
#define OUTBOARD_PROCESS_HANDOFF_H

#include "System/Descriptor.h"

namespace outboard {

struct SpawnRequest;

struct Handoff {
  /// A packet socket to the controller. If there is one, the executor forks and
  /// its parent half becomes the keeper.
  Descriptor Keeper;
  /// Memory for a RingTransport.
  Descriptor Ring;

  /// In the controller. Also turns options into glibc's tunables.
  void addTo(SpawnRequest &Request) const;
  /// In the executor. Leaves the environment as the user asked for it.
  static Handoff takeFromEnvironment();
};

} // namespace outboard

#endif // OUTBOARD_PROCESS_HANDOFF_H
