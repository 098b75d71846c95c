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
  /// In a sandbox, whose keeper has been forked already; see KeptBy.
  Descriptor RecordFile, Lifeline;

  /// In the controller. Also turns options into glibc's tunables.
  void addTo(SpawnRequest &Request) const;
  /// In the executor. Leaves the environment as the user asked for it.
  static Handoff takeFromEnvironment();

  /// Before that, the Keeper socket if a sandbox is asked for. Its first packet
  /// is a Confinement.
  static std::optional<Descriptor> takeSandboxRequest();
  /// Once in the sandbox: sets the code's variables, and leaves the descriptors
  /// for takeFromEnvironment(), which may come after an exec.
  static void leaveInEnvironment(
      llvm::ArrayRef<std::pair<std::string, std::string>> Variables,
      Descriptor RecordFile, Descriptor Lifeline);
};

} // namespace outboard

#endif // OUTBOARD_PROCESS_HANDOFF_H
