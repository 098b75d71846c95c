//===- LinkWatchdog.cpp - Ending a link that is stuck here ----------------===//

#include "Program/LinkWatchdog.h"
#include "Support/Units.h"

using namespace llvm;

namespace outboard {

LinkWatchdog::~LinkWatchdog() {
  // If the run is being abandoned, this is as far as its own thread gets.
  std::unique_lock Lock(Link->Mutex);
  Link->IsOver = true;
  Lock.unlock();
  if (Clock) {
    Clock->finish(Deadline::immediate());
    Clock->join();
  }
}

std::function<void(Outcome)> LinkWatchdog::abandoner() const {
  return [Link = Link, Abandon = Request.Abandon](Outcome Ending) {
    std::lock_guard Lock(Link->Mutex);
    if (!Link->IsOver)
      Abandon({std::move(Ending)});
  };
}

Error LinkWatchdog::startClock() {
  std::optional<Duration> Limit = Request.Launch.Timeout;
  if (!Limit)
    return Error::success();
  Outcome Ending{.Kind = OutcomeKind::TimedOut,
                 .Message =
                     "the link timed out after " + formatDuration(*Limit)};
  Clock.emplace().post(std::bind_front(abandoner(), Ending), *Limit);
  return Clock->start(Link);
}

void LinkWatchdog::follow(const ExecutorHandle &Executor) {
  if (Request.Launch.Timeout)
    Executor.waitFor(ExecutorState::Completed, Deadline::never(),
                     [Executor, Abandon = abandoner()](ExecutorState) {
                       if (Outcome Ending = *Executor.outcome();
                           Ending.Kind == OutcomeKind::TimedOut)
                         Abandon(std::move(Ending));
                     });
}

} // namespace outboard
