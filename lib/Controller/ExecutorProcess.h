//===- ExecutorProcess.h - One process, with its channel --------*- C++ -*-===//

#ifndef OUTBOARD_CONTROLLER_EXECUTORPROCESS_H
#define OUTBOARD_CONTROLLER_EXECUTORPROCESS_H

#include "Channel/Channel.h"
#include "Controller/DirectMemory.h"
#include "Controller/ProcessMonitor.h"
#include "Protocol/Payloads.h"
#include "Protocol/StockServices.h"
#include "outboard/detail/SPSCall.h"

namespace outboard {

/// What the executor is wanted for.
enum class Purpose {
  /// Any number of links and calls, for an embedder.
  JIT,
  /// To become one program. It starts no thread.
  OneProgram,
};

/// What lasts only as long as one process does: its monitor, its channel, and
/// what its Setup said. Thread-safe once handshake() has returned.
class ExecutorProcess final
    : Channel::Delegate,
      public Interruptible,
      public std::enable_shared_from_this<ExecutorProcess> {
public:
  using Address = llvm::orc::ExecutorAddr;

  /// Takes calls from the executor.
  class CallHandler {
  public:
    /// Must lead to one From.channel().sendResult().
    virtual void handleCall(ExecutorProcess &From, Frame Call) = 0;
    virtual bool runsInline(uint64_t Tag) = 0;

  protected:
    ~CallHandler() = default;
  };

  ExecutorProcess(Connection &Route, std::shared_ptr<SessionState> State,
                  const SessionOptions &Options, const ProcessOptions &Limits,
                  Purpose Use);

  /// Starts supervising. \p OnEnd must lead to channel().finish().
  llvm::Error start(Connection &Route, ProcessMonitor::EndHandler OnEnd);
  /// Waits for Setup and takes up the extensions.
  llvm::Error handshake();

  /// In its place, for a fork of \p Origin or of a process like it.
  llvm::Error resume(const ExecutorProcess &Origin, Deadline Until);

  /// Makes this, which has been the session's only process, the first member of
  /// a family. Its monitor goes on as the family's; see
  /// ProcessMonitor::handOver().
  /// \p Own must have been started.
  bool handOver(std::shared_ptr<ProcessMonitor> Own,
                ProcessMonitor::EventSink Sink);

  /// Whether a call is pending that runs the user's code, and isn't one of a
  /// link or a copy of memory.
  bool isRunningUsersCall();
  void interrupt() override;
  void hangUp();
  /// Once it has ended, waits for its threads. Not for one of those.
  void join();

  const SetupInfo &setup() const { return Peer->Setup; }
  bool isOutboardPeer() const { return Peer->IsOutboard; }
  /// Then nothing that it says of its own process is believed.
  bool isConfined() const { return Peer->IsConfined; }
  /// Lets a confined one attach a System V segment.
  void share(uint64_t Segment, bool IsWritable);
  bool usesRing() const { return Peer->UsesRing; }
  llvm::orc::ExecutorAddrRange arena() const { return Peer->Arena; }
  std::optional<int> pid() const { return Pid; }
  const DirectMemory &directMemory() const { return Direct; }
  bool offers(llvm::StringRef Service) const {
    return setup().Symbols.contains(Service);
  }
  /// Fails, naming \p Feature, unless it does.
  llvm::Error require(llvm::StringRef Service, llvm::StringRef Feature) const;
  /// Fails, saying what the executor lacks, if Setup didn't list \p Name.
  llvm::Expected<Address> bootstrapSymbol(llvm::StringRef Name) const;
  /// Which of a service's names this executor is to be called by.
  llvm::StringRef nameOf(service::Renamed Names) const {
    return hasLLVM23Names() ? Names.InLLVM23 : Names.InLLVM22;
  }
  bool hasLLVM23Names() const { return Peer->HasLLVM23Names; }
  /// These two are called too often to look up each time. They may be null.
  Address callFunctionService() const { return Peer->CallFunctionService; }
  Address callDynamicService() const { return Peer->CallDynamicService; }

  Channel &channel() { return TheChannel; }
  ProcessMonitor &monitor() const { return *Monitor; }
  bool isInHandler() const { return TheChannel.isInHandler(); }
  void setCallHandler(CallHandler *New) { Handler = New; }
  CallHandler *callHandler() const { return Handler; }

  /// Calls the bootstrap function \p Name. An SPSExpected or SPSError
  /// result is folded into the Expected<T>, or the Error if T is void. A
  /// malformed result is a protocol error.
  template <typename Signature, typename T = void, typename... Ts>
  detail::Fallible<T> call(llvm::StringRef Name, const Ts &...Arguments) {
    return callUntil<Signature, T>(Deadline::never(), Name, Arguments...);
  }

  template <typename Signature, typename T = void, typename... Ts>
  detail::Fallible<T> callUntil(Deadline Until, llvm::StringRef Name,
                                const Ts &...Arguments) {
    llvm::Expected<Address> Function = bootstrapSymbol(Name);
    if (!Function)
      return Function.takeError();
    return decode<Signature, T>(
        Name,
        TheChannel.call(
            Function->getValue(),
            bytesOf(detail::encodeArguments<Signature>(Arguments...)), Until));
  }

  /// The same, but gives the result to \p Then; see Channel::callAsync(). \p
  /// Name must outlive the call.
  template <typename Signature, typename T = void, typename Fn, typename... Ts>
  void callAsync(llvm::StringRef Name, Fn Then, const Ts &...Arguments) {
    llvm::Expected<Address> Function = bootstrapSymbol(Name);
    if (!Function)
      return Then(Function.takeError());
    TheChannel.callAsync(
        Function->getValue(),
        bytesOf(detail::encodeArguments<Signature>(Arguments...)),
        [this, Name, Then = std::move(Then)](Channel::Reply Reply) mutable {
          Then(decode<Signature, T>(Name, std::move(Reply)));
        },
        ServiceInlineWait);
  }

  /// The second half of call(), for a reply that came some other way.
  template <typename Signature, typename T>
  detail::Fallible<T> decode(llvm::StringRef Name, Channel::Reply Reply) {
    bool IsEmpty = Reply && Reply->empty();
    return detail::decodeResult<Signature, T>(std::move(Reply), [&] {
      // That is how a stock executor sends an out-of-band error.
      return IsEmpty && !isOutboardPeer()
                 ? llvm::createStringError(Name + " failed in the executor")
                 : rejectResult(Name);
    });
  }

  /// Ends the session with a protocol error about the result of \p Name.
  llvm::Error rejectResult(llvm::StringRef Name);

  /// A built-in service is brief, and the link that it is part of goes on
  /// fastest on the thread that began it.
  static constexpr Duration ServiceInlineWait = std::chrono::milliseconds(1);

private:
  /// What the first process said of itself, which holds for every fork of it.
  struct PeerInfo {
    SetupInfo Setup;
    bool IsOutboard = false, HasLLVM23Names = false, UsesRing = false,
         IsConfined = false;
    llvm::orc::ExecutorAddrRange Arena;
    Address CallFunctionService, CallDynamicService;
  };

  llvm::Expected<SetupInfo> awaitSetup();
  llvm::Error beginServing(const SetupInfo &Own);
  llvm::Error turnOn(llvm::StringRef Service, llvm::StringRef Option);
  llvm::Error unsupported(llvm::StringRef Feature) const;
  bool isUsersCall(uint64_t Tag) const;

  FrameReader::StallLimit stallLimit(const SessionOptions &Options) const;
  void handleCall(Frame Call) override;
  bool runsInline(uint64_t Tag) override;
  void handleClose(const CloseReason &Why) override;

  const Purpose Use;
  const uint64_t MaxFrameBytes;
  std::unique_ptr<Transport> Ring;
  const bool RequiresRing, CapturesStdout, MergesOutput, CatchesExceptions,
      MustBeConfined;

  std::shared_ptr<PeerInfo> Peer = std::make_shared<PeerInfo>();
  std::optional<int> Pid;
  DirectMemory Direct;
  std::atomic<CallHandler *> Handler{nullptr};

  const std::shared_ptr<ProcessMonitor> FirstMonitor;
  std::shared_ptr<ProcessMonitor> SecondMonitor;
  std::atomic<ProcessMonitor *> Monitor;
  /// Keeps what the channel tells a monitor from falling between the two.
  std::mutex HandOverMutex;
  Channel TheChannel;
};

} // namespace outboard

#endif // OUTBOARD_CONTROLLER_EXECUTORPROCESS_H
