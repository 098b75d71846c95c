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

  /// It stands for every mark, once the last of the output has been delivered.
  static constexpr uint64_t LastMark = UINT64_MAX;

  /// The thread is Thread::isOwnedBy() \p Owner. It tells \p OnMark of each
  /// mark() that it reaches, and then of LastMark.
  llvm::Error start(std::shared_ptr<OutputSource> Output, Sink OnStdout,
                    Sink OnStderr, const void *Owner,
                    std::function<void(uint64_t)> OnMark) {
    Source = Output;
    auto Body = [=, OnStdout = std::move(OnStdout),
                 OnStderr = std::move(OnStderr), OnMark = std::move(OnMark)] {
      Thread::setOwner(Owner);
      IsForwarding = true;
      while (std::optional<OutputSource::Chunk> Next = Output->read())
        if (Next->Mark)
          OnMark(Next->Mark);
        else if (!IsMuted)
          (Next->IsStderr ? OnStderr : OnStdout)(Next->Bytes);
      OnMark(LastMark);
    };
    return Thread::start("outboard-output", std::move(Body))
        .moveInto(Forwarder);
  }

  /// If a sink calls this, neither is called again.
  static void muteThisThread() { IsMuted = true; }

  static bool isInSink() { return IsForwarding; }

  /// See OutputSource::mark(). Does nothing after finish().
  void mark(uint64_t Number) {
    if (Source)
      Source->mark(Number);
  }
  /// See OutputSource::isIdle().
  bool isIdle() const { return Source && Source->isIdle(); }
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
  static inline thread_local bool IsForwarding = false, IsMuted = false;

  std::shared_ptr<OutputSource> Source;
  Thread Forwarder;
};

} // namespace outboard

#endif // OUTBOARD_CONTROLLER_OUTPUTFORWARDER_H
