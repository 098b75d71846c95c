//===- PipedOutput.h - A local executor's captured output -------*- C++ -*-===//

#ifndef OUTBOARD_PROCESS_PIPEDOUTPUT_H
#define OUTBOARD_PROCESS_PIPEDOUTPUT_H

#include "Process/OutputSource.h"
#include "System/Descriptor.h"
#include "outboard/Options.h"

#include <array>
#include <atomic>

namespace outboard {

class PipedOutput final : public OutputSource {
public:
  /// Makes a pipe for each stream that \p Options has a callback for, and
  /// points the stream's descriptor at it. Gives null if there is none.
  static llvm::Expected<std::unique_ptr<PipedOutput>>
  redirect(LaunchOptions &Options);

  /// For an executor that is handed descriptors, and not their numbers.
  Descriptor takeWriteEnd(bool IsStderr) {
    return std::move(Streams[IsStderr].Write);
  }

  /// Call this once the executor has been started.
  void closeWriteEnds();

  std::optional<Chunk> read() override;
  void mark(uint64_t Number) override;
  bool isIdle() const override;
  void finish() override;

private:
  struct CapturedStream : Pipe {
    /// Once the executor has ended. A descendant may go on writing for ever.
    std::optional<int> BytesLeft;
    /// What must be read before the mark is reached.
    int BytesToMark = 0;
  };

  explicit PipedOutput(EventFD Woken) : Woken(std::move(Woken)) {}
  static std::string readSome(CapturedStream &Stream);
  void takeRequests();

  /// Set after either of the next two.
  EventFD Woken;
  std::atomic<bool> IsFinished{false};
  std::atomic<uint64_t> WantedMark{0};
  /// The one that is being read up to, or zero.
  uint64_t NextMark = 0;
  std::array<CapturedStream, 2> Streams;
  /// An epoll set of the two, which other threads may ask as they are closed.
  Descriptor Readable;
  /// Set before bytes leave a pipe.
  std::atomic<bool> IsBusy{false};
  /// Which is tried first, so that neither starves the other.
  bool StderrIsNext = false;
};

} // namespace outboard

#endif // OUTBOARD_PROCESS_PIPEDOUTPUT_H
