//===- Interrupter.cpp - Stopping code from the thread that waits ---------===//

#include "C/Interrupter.h"
#include "Support/Units.h"

namespace outboard::capi {

Deadline Interrupter::nextLook() const {
  // An interrupt that comes between two calls does nothing, so it is repeated.
  if (Cause != None)
    return CheckInterval;
  return ShouldInterrupt ? std::min<Deadline>(Expiry, CheckInterval) : Expiry;
}

void Interrupter::look() {
  if (Cause == None && Expiry.hasPassed())
    Cause = TimedOut;
  else if (Cause == None && ShouldInterrupt && ShouldInterrupt())
    Cause = Asked;
  if (Cause != None)
    Executor.interrupt();
}

std::optional<Deadline> Interrupter::extend(Duration Grace) {
  if (HasHadGrace || (ShouldInterrupt && ShouldInterrupt()))
    return std::nullopt;
  HasHadGrace = Cause != None || Expiry.hasPassed();
  return HasHadGrace ? Deadline(Grace) : nextLook();
}

void Interrupter::explain(Outcome &Ending) const {
  if (Cause != TimedOut || Ending.Kind != OutcomeKind::Interrupted)
    return;
  Ending.Kind = OutcomeKind::TimedOut;
  Ending.Message = "the call timed out after " + formatDuration(*Timeout);
}

} // namespace outboard::capi
