//===- Verdict.h - From the evidence to one Outcome -------------*- C++ -*-===//
///
/// \file
/// An ending leaves several traces, which arrive in any order and may disagree.
/// They rank: what this side did, then the wait status, then what the
/// connection showed. A closed pipe is not the cause; the segmentation fault
/// is.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_CONTROLLER_VERDICT_H
#define OUTBOARD_CONTROLLER_VERDICT_H

#include "Channel/CloseReason.h"
#include "Protocol/ProcessMessages.h"
#include "outboard/Options.h"
#include "outboard/Outcome.h"

namespace outboard {

struct Evidence {
  struct Cause {
    OutcomeKind Kind;
    std::string Message;
  };

  /// Why this side gave up on the executor, if it did.
  std::optional<Cause> Own;
  /// The supervisor's last event.
  ProcessEvent End;
  CloseReason Channel;

  bool HasSetup = false;
  bool HasProgramStarted = false;
  /// Whether disconnect(), cancel() or kill() was called in time.
  bool WasRequested = false;
  /// Whether it was signalled only because it outlived its channel.
  bool OutlivedChannel = false;
  /// Whether its process is out of reach, so that the connection is all there
  /// is.
  bool IsFar = false;
  std::optional<Duration> CPULimit;
  std::optional<uint64_t> MemoryLimit;
};

/// Fills in everything but the backtrace and the wall time.
Outcome judge(const Evidence &Facts);

} // namespace outboard

#endif // OUTBOARD_CONTROLLER_VERDICT_H
