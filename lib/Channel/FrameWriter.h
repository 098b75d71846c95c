//===- FrameWriter.h - Writing frames without waiting -----------*- C++ -*-===//

#ifndef OUTBOARD_CHANNEL_FRAMEWRITER_H
#define OUTBOARD_CHANNEL_FRAMEWRITER_H

#include "Protocol/Frame.h"
#include "System/Futex.h"
#include "System/Thread.h"
#include "outboard/Transport.h"

#include <condition_variable>
#include <deque>

namespace outboard {

/// A payload in pieces, so that a large one need not be copied together first.
using Pieces = llvm::ArrayRef<llvm::ArrayRef<char>>;

/// Writes whole frames in order, from any number of threads.
///
/// The sender writes for itself while the peer keeps up. What is left is copied
/// to a backlog, for a thread that is started only then. No sender waits long,
/// so each is soon free to read, and two peers that both send large frames
/// can't deadlock.
class FrameWriter {
public:
  /// Told once that nothing more can be written, with the error if there is
  /// one.
  using BreakHandler = llvm::unique_function<void(llvm::Error)>;

  FrameWriter(Transport &To, uint64_t MaxQueuedBytes, BreakHandler OnBreak)
      : To(&To), MaxQueuedBytes(MaxQueuedBytes), OnBreak(std::move(OnBreak)) {}
  ~FrameWriter();

  /// False if the frame is a call and the backlog is full. Frames that follow a
  /// Hangup or a break are dropped.
  bool send(const FrameHeader &Header, Pieces Payload);

  struct ResultTally {
    uint64_t Count = 0, Bytes = 0;
  };
  /// The Results in the backlog. These guard no data, and the limit on them
  /// needn't be exact, so the loads are relaxed.
  ResultTally unreadResults() const {
    return {UnreadResults.load(std::memory_order_relaxed),
            UnreadResultBytes.load(std::memory_order_relaxed)};
  }

  /// Waits until the backlog is written. False if the deadline passed first.
  bool flush(Deadline Until);

  /// Until this is called there is no backlog: senders wait as long as it
  /// takes.
  void allowThread() { MayStartThread = true; }
  /// Waits for the thread. The transport must have been shut down.
  void join();
  /// Waits for the backlog and then for the thread. None starts until
  /// allowThread().
  void pause();

  /// The backlog must be empty.
  void redirect(Transport &Next);

private:
  struct Backlogged {
    std::string Bytes;
    /// Those that end here.
    ResultTally Results;
  };

  /// Gives what is left at the deadline.
  llvm::ArrayRef<char> write(llvm::ArrayRef<char> Bytes, Deadline Until);
  void put(llvm::ArrayRef<char> Bytes);
  bool startWriter();
  void runWriter();
  void reportBreak();

  Transport *To;
  const uint64_t MaxQueuedBytes;
  BreakHandler OnBreak;
  std::atomic<bool> MayStartThread{false};
  std::atomic<bool> IsBroken{false};
  /// Written before IsBroken is set.
  std::optional<llvm::Error> Breakage;
  std::atomic<bool> BreakIsReported{false};

  AdaptiveMutex Mutex;
  bool IsSealed = false;
  /// While this isn't zero, only the writer thread uses the transport.
  uint64_t QueuedBytes = 0;
  std::deque<Backlogged> Backlog;
  std::atomic<uint64_t> UnreadResults{0}, UnreadResultBytes{0};
  std::condition_variable_any BacklogChanged;
  Thread Writer;
};

} // namespace outboard

#endif // OUTBOARD_CHANNEL_FRAMEWRITER_H
