//===- Interrupter.h - Stopping code from the thread that waits -*- C++ -*-===//

#ifndef OUTBOARD_C_INTERRUPTER_H
#define OUTBOARD_C_INTERRUPTER_H

#include "Channel/Channel.h"
#include "outboard/ExecutorHandle.h"

namespace outboard::capi {

/// How often the host is asked whether to go on waiting.
inline constexpr Duration CheckInterval = std::chrono::milliseconds(50);

/// Interrupts the calls that this thread makes while it exists, once the time
/// is up or the host says so. It has no thread of its own, because a runtime
/// such as Python's handles signals only on the one that is waiting.
class Interrupter final : Channel::WaitObserver {
public:
  Interrupter(const ExecutorHandle &Executor, std::optional<Duration> Timeout,
              const std::function<bool()> &ShouldInterrupt)
      : Executor(Executor), ShouldInterrupt(ShouldInterrupt), Timeout(Timeout),
        Expiry(Timeout ? *Timeout : Deadline::never()) {}

  /// Has \p Ending say so, if the timeout brought it about.
  void explain(Outcome &Ending) const;

  /// For a wait that follows the calls: when to ask again, or nothing to give
  /// up. Once the code has been stopped, or the time is up, it allows \p Grace.
  std::optional<Deadline> extend(Duration Grace);

private:
  Deadline nextLook() const override;
  void look() override;

  const ExecutorHandle &Executor;
  const std::function<bool()> &ShouldInterrupt;
  const std::optional<Duration> Timeout;
  const Deadline Expiry;
  enum { None, TimedOut, Asked } Cause = None;
  bool HasHadGrace = false;
};

} // namespace outboard::capi

#endif // OUTBOARD_C_INTERRUPTER_H
