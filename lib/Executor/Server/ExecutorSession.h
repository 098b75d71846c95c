//===- ExecutorSession.h - The executor's end of a session ------*- C++ -*-===//

#ifndef OUTBOARD_EXECUTOR_SERVER_EXECUTORSESSION_H
#define OUTBOARD_EXECUTOR_SERVER_EXECUTORSESSION_H

#include "Channel/Channel.h"
#include "Executor/JIT/Arena.h"
#include "Protocol/Payloads.h"
#include "outboard/Serve.h"
#include "outboard/detail/SPSShape.h"

#include "llvm/ExecutionEngine/Orc/TargetProcess/ExecutorBootstrapService.h"

namespace outboard {

/// Offers services in Setup, and runs each call as the wrapper function at the
/// address that it names.
class ExecutorSession final : Channel::Delegate {
public:
  using RawResult = llvm::orc::shared::CWrapperFunctionBuffer;
  using Wrapper = RawResult (*)(const char *Arguments, size_t Size);
  using ArgumentCheck = bool (*)(llvm::ArrayRef<char>);

  /// Publishes every built-in service. \p Ring, if given, is offered in Setup.
  ExecutorSession(std::unique_ptr<Transport> Frames,
                  const ServeOptions &Options,
                  std::unique_ptr<Transport> Ring = nullptr);
  ~ExecutorSession();

  /// The server whose call this thread is running.
  static ExecutorSession &current();

  /// \name Publishing
  /// Only before run().
  /// @{

  /// Publishes a plain function behind an SPS adapter. Arguments that don't fit
  /// \p Signature are a protocol error, and never reach the deserializer.
  template <typename Signature, auto Function>
  void publish(llvm::StringRef Name) {
    publishWrapper<Signature>(Name, [](const char *Arguments, size_t Size) {
      return llvm::orc::shared::WrapperFunction<Signature>::handle(
                 Arguments, Size, Function)
          .release();
    });
  }
  /// The same, for a function that is its own adapter.
  template <typename Signature>
  void publishWrapper(llvm::StringRef Name, Wrapper Function) {
    publishAddress(Name, Function);
    checkArguments<Signature>(Name);
  }
  template <typename T> void publishAddress(llvm::StringRef Name, T *Address) {
    Setup.Symbols[Name] = llvm::orc::ExecutorAddr::fromPtr(Address);
  }
  /// Publishes the symbols of one of LLVM's services, and keeps it alive.
  void adopt(std::unique_ptr<llvm::orc::ExecutorBootstrapService> Service);
  /// Guards a wrapper that is already published.
  template <typename Signature> void checkArguments(llvm::StringRef Name) {
    addCheck(Name, detail::SPSSignature<Signature>::checkArguments);
  }
  void addCheck(llvm::StringRef Name, ArgumentCheck Passes);
  /// @}

  /// See serve().
  llvm::Error run();

  /// Runs \p Next on this thread once the current call's Result has been sent.
  /// In a session that accepted OneProgram nothing else reads, so the channel
  /// is quiet for as long as \p Next runs.
  void runAfterReply(llvm::unique_function<void()> Next);

  /// Calls the controller. Any thread may, but not a forked child.
  WrapperBuffer callController(uint64_t Tag, llvm::ArrayRef<char> Arguments);

  /// The process is exiting: says so in a Hangup, without calling OnEnd.
  void hangUpForExit();
  /// To be called in the child after a fork, which shares the transport.
  void forked() { IsForkedChild = true; }

  /// This session's one \p T, made on first use: what a service remembers.
  template <typename T> T &state() {
    static char Key;
    std::lock_guard Lock(StatesMutex);
    std::shared_ptr<void> &State = States[&Key];
    if (!State)
      State = std::make_shared<T>();
    return *static_cast<T *>(State.get());
  }

  bool hasEnded() const { return !IsForkedChild && Controller.isClosed(); }
  Arena &arena() { return Memory; }
  bool isOneProgram() const { return IsOneProgram; }
  bool peerIsOutboard() const { return PeerIsOutboard; }
  bool usesRing() const { return UsesRing; }

private:
  struct Check {
    uint64_t Address;
    ArgumentCheck Passes;
    llvm::StringRef Name;
  };

  static llvm::orc::ExecutorAddrRange accept(uint64_t Version, uint64_t Flags,
                                             uint64_t MaxFrameBytes);
  static RawResult dispatch(void *Context, const void *Tag,
                            const char *Arguments, size_t Size);

  void handleCall(Frame Call) override;
  void handleClose(const CloseReason &Why) override;
  Outcome outcomeOf(const CloseReason &Why) const;

  const std::function<void(const Outcome &)> OnEnd;
  SetupInfo Setup;
  uint64_t Token = 0;
  /// Sorted by address once run() begins.
  std::vector<Check> Checks;
  std::vector<std::unique_ptr<llvm::orc::ExecutorBootstrapService>> Adopted;
  Arena Memory;
  std::mutex StatesMutex;
  std::map<const void *, std::shared_ptr<void>> States;
  std::unique_ptr<Transport> Ring;
  sigset_t InheritedMask;

  /// Settled by the first call, before there is a second thread.
  uint64_t AcceptAddress = 0;
  bool HasHadCall = false;
  bool PeerIsOutboard = false, IsOneProgram = false, UsesRing = false;

  bool IsForkedChild = false;
  std::atomic<bool> IsExiting{false};
  Outcome Ending;
  Channel Controller;
};

/// Each is defined beside the services that it publishes.
void publishArena(ExecutorSession &S);
void publishDebugging(ExecutorSession &S);
void publishInitializers(ExecutorSession &S);
void publishMemoryAccess(ExecutorSession &S);
void publishPlainCalls(ExecutorSession &S);
void publishProgramLoader(ExecutorSession &S);
void publishSharedBuffers(ExecutorSession &S);
void publishStockServices(ExecutorSession &S);
void publishThreadLocals(ExecutorSession &S);
void publishThunks(ExecutorSession &S);
void publishUnwindTable(ExecutorSession &S);

} // namespace outboard

#endif // OUTBOARD_EXECUTOR_SERVER_EXECUTORSESSION_H
