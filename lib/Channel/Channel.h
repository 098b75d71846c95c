//===- Channel.h - Calls in both directions over one transport --*- C++ -*-===//
///
/// \file
/// The same class serves the controller and the executor. WorkerPool.h explains
/// which thread does what. The invariants:
///
///  - A channel is open, then closed, then finished, and never goes back.
///  - Closing stops the I/O, and the first reason stands. Calls stay pending,
///    because the owner may know a better cause than the connection showed.
///  - Finishing fails every pending and later call, with the owner's Outcome.
///    Only a halt's may be replaced.
///  - Whoever takes a call out of the map completes it, so that happens once.
///  - Handlers and the delegate never run under a lock.
///  - Hangup is sent at most once, and nothing follows it. No Result is sent
///    once the channel is closed.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_CHANNEL_CHANNEL_H
#define OUTBOARD_CHANNEL_CHANNEL_H

#include "Channel/FrameReader.h"
#include "Channel/FrameWriter.h"
#include "Channel/WorkerPool.h"
#include "Protocol/Payloads.h"
#include "System/ForkDetector.h"
#include "outboard/Options.h"
#include "outboard/Outcome.h"

#include "llvm/ADT/DenseMap.h"

namespace outboard {

/// Thread-safe, except where noted.
class Channel final : WorkerPool::Reader {
public:
  /// The peer's bytes or out-of-band error; or SessionEnded, Halted, Threw,
  /// TimedOut, QueueFull or an error that says why the call couldn't be sent.
  using Reply = llvm::Expected<WrapperBuffer>;
  using ReplyHandler = llvm::unique_function<void(Reply)>;

  /// How many of the peer's calls may be waiting, at once, on calls back to it.
  static constexpr unsigned MaxNesting = WorkerPool::MaxWorkers / 2;

  /// A controller ends the session when a call comes while this many of the
  /// executor's, or this many bytes of them, are unanswered or have a Result
  /// that the executor hasn't read. Each of its threads makes one call at a
  /// time.
  static constexpr uint64_t MaxOutstandingCalls = 1 << 16,
                            MaxOutstandingBytes = 1 << 30;

  class Delegate {
  public:
    /// Must lead to one sendResult(), now or later. May block, and may call.
    virtual void handleCall(Frame Call) = 0;
    /// Whether a thread that is waiting for its own reply may run this call.
    /// It is called under the lock.
    virtual bool runsInline(uint64_t Tag) { return false; }
    /// Whether, if no other call is under way, serve() is to return this one.
    /// Also called under the lock.
    virtual bool runsAlone(uint64_t Tag) { return false; }

    /// Called once. Must lead to finish(), now or later.
    virtual void handleClose(const CloseReason &Why) = 0;

  protected:
    ~Delegate() = default;
  };

  /// While one exists, its thread breaks off each call()'s wait to let it look,
  /// however deep in ORC that call is made. Only the newest counts.
  class WaitObserver {
  public:
    WaitObserver(const WaitObserver &) = delete;

    /// For another kind of wait: calls \p WaitUntil until it gives true.
    static void await(llvm::function_ref<bool(Deadline)> WaitUntil);

    /// May be called under a lock.
    virtual Deadline nextLook() const = 0;
    /// May block, and may call.
    virtual void look() = 0;

  protected:
    WaitObserver();
    ~WaitObserver();

  private:
    WaitObserver *const Outer;
  };

  Channel(Role Self, std::unique_ptr<Transport> Bytes, Delegate &Owner,
          const ChannelOptions &Options,
          std::optional<FrameReader::StallLimit> Stall = std::nullopt);
  /// It must be finished, and this must not be one of its workers.
  ~Channel();

  /// \name Starting
  /// For one thread, before any worker reads.
  /// @{
  void sendSetup(llvm::ArrayRef<char> Payload);
  Reply awaitSetup();
  /// Moves to another transport at a point that both sides have agreed on.
  void replaceTransport(std::unique_ptr<Transport> Next);
  void setMaxFrameBytes(uint64_t Limit) {
    In.setLimit(Options.MaxFrameBytes = Limit);
  }
  /// From now on out-of-band errors travel with their message.
  void peerIsOutboard() { PeerIsOutboard = true; }
  /// Until this is called the channel starts no thread.
  void allowThreads();
  /// Returns once each worker that has been started is running.
  void awaitWorkers();
  /// Serves the peer on this thread, until the channel is finished. Or gives a
  /// call that runsAlone(), once the channel has no thread left; the caller
  /// answers that, and serves again.
  std::optional<Frame> serve();
  /// Starts serveInBackground()'s thread early, while the peer is starting.
  llvm::Error prepareToServe();
  /// Serves the peer on a new thread.
  llvm::Error serveInBackground();
  /// @}

  /// After the deadline the call runs on, and its Result is dropped.
  Reply call(uint64_t Tag, Pieces Arguments,
             Deadline Until = Deadline::never());

  /// Returns promptly, whatever the peer does. \p OnReply runs once: on this
  /// thread if the reply comes within \p InlineWait, and otherwise on a worker
  /// or in finish(). Gives the call's number if it is still pending.
  template <typename Handler>
  std::optional<uint64_t> callAsync(uint64_t Tag, Pieces Arguments,
                                    Handler &&OnReply,
                                    Duration InlineWait = DefaultInlineWait) {
    Caller Self;
    WorkerPool::Guard Lock(Mutex, std::defer_lock);
    if (!beginAsync(Lock, Self, Tag, Arguments, InlineWait)) {
      leavePending(Self, ReplyHandler(std::forward<Handler>(OnReply)));
      return Self.Sequence;
    }
    InlineScope Scope;
    OnReply(std::move(*Self.Answer));
    return std::nullopt;
  }

  /// Makes \p Count asynchronous calls to one function, a few at a time. While
  /// the peer keeps up, this thread reads the replies, and no other is woken.
  void callBatch(uint64_t Tag, size_t Count,
                 llvm::function_ref<Pieces(size_t)> ArgumentsOf,
                 const std::function<void(size_t, Reply)> &OnReply);

  /// Fails an asynchronous call with TimedOut, if it is still pending.
  void expire(uint64_t Sequence);

  void sendResult(const FrameHeader &Call, const WrapperBuffer &Result);
  /// In its place, from an executor: fails the call with Threw.
  void sendThrown(const FrameHeader &Call,
                  llvm::ArrayRef<ThrownException> Exceptions);

  /// \name Ending
  /// Each takes a bounded time, and may be called again.
  /// @{
  void hangUp(std::optional<std::string> Problem = std::nullopt);
  /// Closes with a protocol error, and tells the peer what it did.
  void reject(std::string Problem);
  /// The peer is gone: reads what it had already sent, and then closes.
  void drain();
  /// Closes too, if need be. Returns once the pending calls' handlers have run.
  void finish(const Outcome &Ending) { finish(Ending, /*IsHalt=*/false); }

  /// The same, but the session goes on, and the calls fail with Halted.
  void halt(const Outcome &Ending) { finish(Ending, /*IsHalt=*/true); }

  /// Closes if \p Matches a pending call's tag, so that the call is sure to
  /// fail. Neither the peer nor the delegate is told.
  bool abandonIf(llvm::function_ref<bool(uint64_t)> Matches);
  /// @}

  bool isFinished() {
    WorkerPool::Guard Lock(Mutex);
    return Ending.has_value();
  }

  /// For a forked child, in which a paused channel may then be destroyed.
  void disown() { Ending.emplace(); }

  /// Waits for the workers of a finished channel, and so for every handler.
  void join() { Workers.join(); }
  /// After join(), waits for the callers to leave, and frees the transport and
  /// the trace callback. Later calls fail as before.
  void release();
  /// Whether this thread is a worker, or is running one of the peer's calls.
  bool isInHandler() const;
  /// Whether it is the second of those.
  bool isRunningCall() const;

  /// Whether \p Matches the tag of a call that has yet to be answered.
  bool isCalling(llvm::function_ref<bool(uint64_t)> Matches);

  bool isClosed() const { return IsClosed; }
  /// Whether it is open, and every call made on it has been answered.
  bool isQuiet() {
    if (isInherited())
      return false;
    WorkerPool::Guard Lock(Mutex);
    return !IsClosed && Pending.empty();
  }

private:
  /// ORC's own callWrapper() is an asynchronous call and a wait, and looks like
  /// any other from here. This brief wait is how it reads its own reply.
  static constexpr Duration DefaultInlineWait = std::chrono::microseconds(100);

  /// A thread that is waiting for a reply.
  struct Caller : WorkerPool::Waiter {
    uint64_t Sequence = 0;
    std::optional<Reply> Answer;
  };

  /// With neither member, the call has timed out and its Result is unwanted.
  struct PendingCall {
    Caller *Waiting = nullptr;
    ReplyHandler Handler;
    uint64_t Tag = 0;
  };

  /// Counts the handlers on this thread's stack. One that makes the next call
  /// of a long chain would otherwise overflow it.
  struct InlineScope {
    InlineScope();
    ~InlineScope();
  };

  bool isInherited() const { return Origin && Origin->hasForked(); }
  bool begin(WorkerPool::Guard &Lock, Caller &Self, uint64_t Tag,
             Pieces Arguments);
  bool beginAsync(WorkerPool::Guard &Lock, Caller &Self, uint64_t Tag,
                  Pieces Arguments, Duration InlineWait);
  void leavePending(Caller &Self, ReplyHandler OnReply);
  void await(WorkerPool::Guard &Lock, Caller &Self, Deadline Until);
  void awaitObserved(WorkerPool::Guard &Lock, Caller &Self, Deadline Until);
  void handOffRole();

  enum class ReadResult { Again, StepAside, TimedOut };
  enum class ReadBy { Caller, Worker, Primary };
  bool readAsWorker(WorkerPool::Guard &Lock, bool IsPrimary) override;
  ReadResult readOne(WorkerPool::Guard &Lock, ReadBy Who, Deadline Until);
  ReadResult takeResult(WorkerPool::Guard &Lock, ReadBy Who, Frame &Result);
  ReadResult takeCall(WorkerPool::Guard &Lock, ReadBy Who, Frame &Call);
  std::optional<std::string> findFlood() const;
  ReadResult closeAsReader(WorkerPool::Guard &Lock, CloseReason Why);
  void runCall(Frame Call);
  void noteAnswered(const FrameHeader &Call);

  bool send(Opcode Op, uint64_t Sequence, uint64_t Tag, Pieces Payload);
  void trace(const char *Direction, const FrameHeader &Header);
  void finish(const Outcome &Final, bool IsHalt);
  bool markClosed(CloseReason &Why);
  void close(CloseReason Why,
             std::optional<std::string> Problem = std::nullopt);
  void completeClose(const CloseReason &Why,
                     std::optional<std::string> Problem);
  void handleBreak(llvm::Error Problem);

  const Role Side;
  Delegate &Owner;
  ChannelOptions Options;
  const bool IsTraced = bool(Options.Trace);
  /// Only in a controller. An executor has its own way with forked children.
  std::optional<ForkDetector> Origin;
  std::atomic<bool> PeerIsOutboard{false};
  std::mutex TraceMutex;
  Spinner Spin;

  AdaptiveMutex Mutex;
  std::unique_ptr<Transport> Bytes;
  uint64_t NextSequence = 0;
  llvm::DenseMap<uint64_t, PendingCall> Pending;
  size_t PendingHandlers = 0;
  Caller *AwaitsSetup = nullptr;
  /// Callers that would read if the role were free.
  llvm::simple_ilist<WorkerPool::Waiter> Waiting;
  /// The last call left pending. While it still is, its thread is pipelining,
  /// and shouldn't be held up by waits.
  pthread_t PipeliningThread{};
  uint64_t PipeliningCall = 0;
  /// Changed under the mutex. A relaxed look without it includes this thread's
  /// own levels, which are the ones that use its stack.
  std::atomic<unsigned> Nesting{0};
  /// The threads in await(), and one that waits for them in release().
  unsigned Callers = 0;
  WorkerPool::Waiter *Releasing = nullptr;
  uint64_t CallsReceived = 0, BytesReceived = 0;
  /// Relaxed, and counted before the answer is sent, which releases them. So a
  /// call that the peer makes on getting the answer finds them counted.
  std::atomic<uint64_t> CallsAnswered{0}, BytesAnswered{0};
  bool IsDraining = false;
  std::atomic<bool> IsClosed{false};
  std::optional<Outcome> Ending;
  bool IsHalted = false;
  std::optional<Frame> LoneCall;

  FrameReader In;
  FrameWriter Out;
  WorkerPool Workers;
};

} // namespace outboard

#endif // OUTBOARD_CHANNEL_CHANNEL_H
