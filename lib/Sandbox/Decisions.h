//===- Decisions.h - The calls that depend on more --------------*- C++ -*-===//
///
/// \file
/// A filter is fixed, and is the same in every fork. It can't tell a signal to
/// oneself from one to a checkpoint, nor a checkpoint's fork from the code's.
/// The keeper can; and unlike a handler for SIGSYS, it is out of the code's
/// reach.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_SANDBOX_DECISIONS_H
#define OUTBOARD_SANDBOX_DECISIONS_H

#include "Process/KeptFamily.h"
#include "Sandbox/FileRules.h"
#include "Sandbox/Filter.h"
#include "Sandbox/MemoryMeter.h"
#include "System/SharedSegment.h"

#include <unistd.h>

namespace outboard::sandbox {

class Decisions {
public:
  /// With \p WillRelaunch, the executor may execute itself once.
  Decisions(const Confinement &Wanted, const FileRules &Files,
            MemoryMeter *Memory, bool WillRelaunch)
      : Policy(Wanted.Policy), Files(Files), Memory(Memory),
        MayExecute(WillRelaunch) {}

  /// False if it can't be answered until the controller has said more.
  bool answer(const Syscall &Call, KeptFamily &Family);
  void share(int Segment, bool IsWritable);

private:
  enum Verdict : int { Allow = -1, Violation = -2, Answered = -3, Later = -4 };

  /// Each gives a Verdict, or the errno for the call to return.
  int decide(const Syscall &Call, KeptFamily &Family);
  int decideSignal(const Syscall &Call, const KeptFamily &Family) const;
  int decideGroup(const Syscall &Call, const KeptFamily &Family) const;
  int decideLimit(const Syscall &Call) const;
  int decideSegment(const Syscall &Call) const;

  const SandboxPolicy Policy;
  const FileRules &Files;
  MemoryMeter *const Memory;
  bool MayExecute;
  /// The one that the executor started in, which may be the host's.
  const pid_t FirstGroup = ::getpgrp();

  struct Grant {
    SharedSegment::Name Name;
    bool IsWritable = false;
  };
  std::map<int, Grant> Segments;
  size_t PruneAt = 64;
};

} // namespace outboard::sandbox

#endif // OUTBOARD_SANDBOX_DECISIONS_H
