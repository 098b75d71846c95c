//===- Watchdog.cpp - Interrupting code that runs too long ----------------===//

#include "Clang/Watchdog.h"
#include "Support/Units.h"
#include "System/Descriptor.h"
#include "System/Thread.h"
#include "System/Time.h"
#include "outboard/Errors.h"

using namespace llvm;

namespace outboard {

Error runWatched(const ExecutorHandle &Executor,
                 std::optional<Duration> Timeout, int CancelFD,
                 function_ref<Error()> Work) {
  Expected<EventFD> Done = EventFD::create();
  if (!Done)
    return Done.takeError();
  bool HasTimedOut = false;
  Expected<Thread> Watcher = Thread::start("outboard-input", [&] {
    pollfd Events[] = {{Done->fd(), POLLIN, 0}, {CancelFD, POLLIN, 0}};
    HasTimedOut = !pollUntil(Events, Timeout ? *Timeout : Deadline::never());
    // An interrupt that comes between two calls does nothing.
    for (; !Events[0].revents; pollUntil(Events[0], 10ms))
      Executor.interrupt();
  });
  if (!Watcher)
    return Watcher.takeError();
  Error Err = Work();
  Done->set();
  Watcher->join();

  // ORC may have turned the error into a string.
  std::optional<Outcome> Ending = Executor.halt();
  if (!Err || !Ending)
    return Err;
  consumeError(std::move(Err));
  if (HasTimedOut && Ending->Kind == OutcomeKind::Interrupted) {
    Ending->Kind = OutcomeKind::TimedOut;
    Ending->Message = "the input timed out after " + formatDuration(*Timeout);
  }
  return make_error<Halted>(std::move(*Ending));
}

} // namespace outboard
