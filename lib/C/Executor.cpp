//===- Executor.cpp - What the C API's handles refer to -------------------===//

#include "C/Executor.h"
#include "Orc/ExecutorAccess.h"

using namespace llvm;
using namespace llvm::orc;

namespace outboard::capi {

void SharedRanges::add(const SharedBuffer &Buffer) {
  std::lock_guard Lock(Mutex);
  ByStart[uintptr_t(Buffer.data())] = {Buffer.address(), Buffer.size()};
}

void SharedRanges::remove(const SharedBuffer &Buffer) {
  std::lock_guard Lock(Mutex);
  ByStart.erase(uintptr_t(Buffer.data()));
}

ExecutorAddr SharedRanges::translate(ArrayRef<char> Bytes) const {
  std::lock_guard Lock(Mutex);
  auto After = ByStart.upper_bound(uintptr_t(Bytes.data()));
  if (After == ByStart.begin())
    return {};
  auto [Start, There] = *std::prev(After);
  uint64_t Offset = uintptr_t(Bytes.data()) - Start;
  bool IsInside =
      Offset < There.size() && Bytes.size() <= There.size() - Offset;
  return IsInside ? There.Start + Offset : ExecutorAddr();
}

void LiveExecutor::awaitOutput(Interrupter *Watch) const {
  if (CapturesOutput && !OutputForwarder::isInSink())
    TheSession->awaitOutput(Watch ? Deadline::immediate() : Deadline::never(),
                            [&] { return Watch->extend(KillAfter); });
}

Error ExecutorRef::status() const {
  if (std::optional<Outcome> Ending = Handle.halt())
    return make_error<Halted>(std::move(*Ending));
  if (std::optional<Outcome> Ending = Handle.outcome())
    return make_error<SessionEnded>(std::move(*Ending));
  // One of its own callbacks has closed it, and couldn't wait for the end.
  if (Live.expired())
    return make_error<SessionEnded>(
        Outcome{.Requested = true, .Message = "the executor has been closed"});
  return Error::success();
}

/// Tells the timeout from other interrupts, and recovers the Outcome where ORC
/// has made a string of it.
static Error explain(Error Err, const ExecutorHandle &Handle,
                     const Interrupter &Watch) {
  auto Remake = [&]<typename Kind>(Outcome Ending) {
    Watch.explain(Ending);
    return make_error<Kind>(std::move(Ending));
  };
  std::optional<Outcome> Final = Handle.outcome();
  if (Final && !Err.isA<ArgumentError>()) {
    consumeError(std::move(Err));
    return Remake.operator()<SessionEnded>(std::move(*Final));
  }
  return handleErrors(
      std::move(Err),
      [&](const Halted &Info) {
        return Remake.operator()<Halted>(Info.outcome());
      },
      [&](const SessionEnded &Info) {
        return Remake.operator()<SessionEnded>(Info.outcome());
      });
}

outboard_error *ExecutorRef::run(function_ref<Error(LiveExecutor &)> Work,
                                 double Seconds) const {
  if (!(Seconds >= 0))
    return report(argumentError("a timeout must be a positive number of "
                                "seconds, or OUTBOARD_NO_TIMEOUT"));
  std::shared_ptr<LiveExecutor> Executor = lock();
  if (!Executor)
    return report(status());

  // A Duration holds some 290 years.
  std::optional<Duration> Timeout;
  if (Seconds != OUTBOARD_NO_TIMEOUT && Seconds < 1e9)
    Timeout =
        std::chrono::round<Duration>(std::chrono::duration<double>(Seconds));
  Interrupter Watch(Handle, Timeout, Executor->ShouldInterrupt);
  Error Err = Work(*Executor);
  Executor->awaitOutput(&Watch);
  return Err ? report(explain(std::move(Err), Handle, Watch)) : nullptr;
}

} // namespace outboard::capi
