//===- Session.h - The controller's end of a session ------------*- C++ -*-===//

#ifndef OUTBOARD_CONTROLLER_SESSION_H
#define OUTBOARD_CONTROLLER_SESSION_H

#include "Channel/Channel.h"
#include "Controller/ExposedFunctions.h"
#include "Controller/LoadedObjects.h"
#include "Controller/ProcessMonitor.h"
#include "Process/Connection.h"
#include "Protocol/Payloads.h"
#include "outboard/detail/SPSCall.h"

namespace outboard {

class RemoteExecutor;

/// What the executor is wanted for.
enum class Purpose {
  /// Any number of links and calls, for an embedder.
  JIT,
  /// To become one program. It starts no thread.
  OneProgram,
};

namespace detail {

/// A channel, a lifecycle, and what Setup said. It knows nothing of
/// ExecutorProcessControl, and the command line uses it directly. Thread-safe
/// once handshake() has returned.
class Session final : Channel::Delegate {
public:
  using Address = llvm::orc::ExecutorAddr;

  /// Takes calls from the executor.
  class CallHandler {
  public:
    /// Must lead to one channel().sendResult().
    virtual void handleCall(Frame Call) = 0;
    virtual bool runsInline(uint64_t Tag) = 0;

  protected:
    ~CallHandler() = default;
  };

  /// Starts supervising, and returns at once.
  static llvm::Expected<std::unique_ptr<Session>>
  create(Connection Route, const SessionOptions &Options,
         const ProcessOptions &Process, Purpose Use);
  /// Disconnects. Must not run on one of the session's own threads.
  ~Session();

  /// Waits for Setup and takes up the extensions. Fails with SessionEnded.
  llvm::Error handshake();

  /// Wraps a session whose handshake is done. Defined with RemoteExecutor.
  static std::unique_ptr<RemoteExecutor>
  toRemoteExecutor(std::unique_ptr<Session> Ready);
  static Session &of(const RemoteExecutor &Remote);

  const SessionOptions &options() const { return Options; }
  const SetupInfo &setup() const { return Setup; }
  bool isOutboardPeer() const { return IsOutboardPeer; }
  llvm::orc::ExecutorAddrRange arena() const { return Arena; }
  /// Fails, saying what the executor lacks, if Setup didn't list \p Name.
  llvm::Expected<Address> bootstrapSymbol(llvm::StringRef Name) const;
  /// The one service that is called too often to look up each time. May be
  /// null.
  Address callFunctionService() const { return CallFunctionService; }

  Channel &channel() { return Calls; }
  Lifecycle &lifecycle() { return *Life; }
  Symbolizer &symbolizer() { return Life->symbolizer(); }
  LoadedObjects &objects() { return Objects; }
  ExposedFunctions &exposed() { return Exposed; }
  ExecutorHandle handle() const { return ExecutorHandle(Life); }
  void setCallHandler(CallHandler &New) { Handler = &New; }

  /// Calls the bootstrap function \p Name. An SPSExpected or SPSError result is
  /// folded into the Expected<T>, or the Error if T is void. A malformed result
  /// is a protocol error.
  template <typename Signature, typename T = void, typename... Ts>
  Fallible<T> call(llvm::StringRef Name, const Ts &...Arguments) {
    llvm::Expected<Address> Function = bootstrapSymbol(Name);
    if (!Function)
      return Function.takeError();
    return decode<Signature, T>(
        Name, Calls.call(Function->getValue(),
                         bytesOf(encodeArguments<Signature>(Arguments...))));
  }

  /// The same, but gives the result to \p Then; see Channel::callAsync(). \p
  /// Name must outlive the call.
  template <typename Signature, typename T = void, typename Fn, typename... Ts>
  void callAsync(llvm::StringRef Name, Fn Then, const Ts &...Arguments) {
    llvm::Expected<Address> Function = bootstrapSymbol(Name);
    if (!Function)
      return Then(Function.takeError());
    Calls.callAsync(
        Function->getValue(), bytesOf(encodeArguments<Signature>(Arguments...)),
        [this, Name, Then = std::move(Then)](Channel::Reply Reply) mutable {
          Then(decode<Signature, T>(Name, std::move(Reply)));
        },
        ServiceInlineWait);
  }

  /// The second half of call(), for a reply that came some other way.
  template <typename Signature, typename T>
  Fallible<T> decode(llvm::StringRef Name, Channel::Reply Reply) {
    bool IsEmpty = Reply && Reply->empty();
    return decodeResult<Signature, T>(std::move(Reply), [&] {
      // That is how a stock executor sends an out-of-band error.
      return IsEmpty && !IsOutboardPeer
                 ? llvm::createStringError(Name + " failed in the executor")
                 : rejectResult(Name);
    });
  }

  /// Ends the session with a protocol error about the result of \p Name.
  llvm::Error rejectResult(llvm::StringRef Name);

  /// Hangs up, and waits for the executor to be gone and, unless this is one of
  /// them, for the handlers. See RemoteExecutor::disconnect().
  llvm::Error disconnect();
  /// Whether the caller is a handler or a callback of this session's.
  bool isOnOwnThread() const;

private:
  /// A built-in service is brief, and the link that it is part of goes on
  /// fastest on the thread that began it.
  static constexpr Duration ServiceInlineWait = std::chrono::milliseconds(1);

  Session(Connection &Route, const SessionOptions &Options,
          const ProcessOptions &Process, Purpose Use);

  FrameReader::StallLimit stallLimit() const;
  llvm::Error negotiate();
  llvm::Error ended();
  void handleCall(Frame Call) override;
  bool runsInline(uint64_t Tag) override;
  void handleClose(const CloseReason &Why) override {
    Life->channelClosed(Why);
  }

  const SessionOptions Options;
  const Purpose Use;
  std::unique_ptr<Transport> Ring;
  const bool RequiresRing, CapturesStdout;

  SetupInfo Setup;
  bool IsOutboardPeer = false;
  llvm::orc::ExecutorAddrRange Arena;
  Address CallFunctionService;
  ExposedFunctions Exposed;
  LoadedObjects Objects{*this};
  std::atomic<CallHandler *> Handler{nullptr};

  bool IsSupervised = false;
  std::atomic<bool> HasDisconnected{false};
  std::mutex JoinMutex;
  const std::shared_ptr<Lifecycle> Life;
  Channel Calls;
};

} // namespace detail

using detail::Session;

} // namespace outboard

#endif // OUTBOARD_CONTROLLER_SESSION_H
