//===- OutputForwarder.h - Taking output to its callbacks -------*- C++ -*-===//

#ifndef OUTBOARD_CONTROLLER_OUTPUTFORWARDER_H
#define OUTBOARD_CONTROLLER_OUTPUTFORWARDER_H

#include "Process/OutputSource.h"
#include "System/Thread.h"

#include <functional>

namespace outboard {

/// Has a thread of its own, so that a callback which blocks holds up the
/// executor's output and nothing else.
class OutputForwarder {
public:
  using Sink = std::function<void(llvm::StringRef)>;

  /// The thread is Thread::isOwnedBy() \p Owner. It calls \p OnDone once it
  /// has delivered the last of the output.
  llvm::Error start(std::shared_ptr<OutputSource> Output, Sink OnStdout,
                    Sink OnStderr, const void *Owner,
                    std::function<void()> OnDone) {
    Source = Output;
    auto Body = [=, OnStdout = std::move(OnStdout),
                 OnStderr = std::move(OnStderr), OnDone = std::move(OnDone)] {
      Thread::setOwner(Owner);
      while (std::optional<OutputSource::Chunk> Next = Output->read())
        if (!IsMuted)
          (Next->IsStderr ? OnStderr : OnStdout)(Next->Bytes);
      OnDone();
    };
    return Thread::start("outboard-output", std::move(Body))
        .moveInto(Forwarder);
  }

  /// If a sink calls this, neither is called again.
  static void muteThisThread() { IsMuted = true; }

  /// The executor has ended. Returns at once.
  void finish() {
    if (Source)
      std::exchange(Source, nullptr)->finish();
  }
  /// Finishes, and waits for the callbacks.
  void join() {
    finish();
    Forwarder.join();
  }

private:
  static inline thread_local bool IsMuted = false;

  std::shared_ptr<OutputSource> Source;
  Thread Forwarder;
};

} // namespace outboard

#endif // OUTBOARD_CONTROLLER_OUTPUTFORWARDER_H
