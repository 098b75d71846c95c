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

  /// For after the calls: calls \p WaitUntil until it gives true, or the host
  /// says to stop. Once the code has been stopped, it waits only \p Grace.
  void linger(llvm::function_ref<bool(Deadline)> WaitUntil, Duration Grace);

private:
  Deadline nextLook() const override;
  void look() override;

  const ExecutorHandle &Executor;
  const std::function<bool()> &ShouldInterrupt;
  const std::optional<Duration> Timeout;
  const Deadline Expiry;
  enum { None, TimedOut, Asked } Cause = None;
};

} // namespace outboard::capi

#endif // OUTBOARD_C_INTERRUPTER_H
