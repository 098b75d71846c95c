//===- ExecutorSession.h - The executor's end of a session ------*- C++ -*-===//

#ifndef OUTBOARD_EXECUTOR_SERVER_EXECUTORSESSION_H
#define OUTBOARD_EXECUTOR_SERVER_EXECUTORSESSION_H

#include "Channel/Channel.h"
#include "Executor/Server/Services.h"
#include "Protocol/Payloads.h"
#include "outboard/Serve.h"

namespace outboard {

/// Offers services in Setup, and runs each call as the wrapper function at the
/// address that it names.
class ExecutorSession final : Channel::Delegate, ControllerPeer {
public:
  /// What a session needs of a process that it has to itself.
  class Host {
  public:
    /// Parks a fork of the process. True in each member that is forked from
    /// that, once reconnect() has been called.
    virtual llvm::Expected<bool> park(uint64_t Checkpoint,
                                      bool AllowThreads) = 0;
    /// It is to become one program, and so will never be asked to.
    virtual void becomeProgram() = 0;

  protected:
    ~Host() = default;
  };

  /// \p Ring, if given, is offered in Setup.
  ExecutorSession(std::unique_ptr<Transport> Wire, const ServeOptions &Options,
                  std::unique_ptr<Transport> Ring = nullptr);

  /// Call these before run().
  void offerCheckpoints(Host &Process);
  void offerLibraries();
  void declareConfined() { IsConfined = true; }

  /// See serve().
  llvm::Error run();

  /// The process is exiting: says so in a Hangup, without calling OnEnd.
  void hangUpForExit();
  /// To be called in the child after a fork, which shares the transport.
  void forked() { IsForkedChild = true; }

  /// \name For Host::park()
  /// @{
  Services &services() { return Offered; }
  /// Destroys the channel, unless a lost thread may have been using it.
  void dropChannel(bool HadOtherThreads);
  void reconnect(std::unique_ptr<Transport> Wire, bool IsRing);
  /// @}

  bool peerIsOutboard() const { return PeerIsOutboard; }
  bool usesRing() const { return UsesRing; }

private:
  SetupInfo describe() const;
  llvm::orc::ExecutorAddrRange accept(uint64_t Version, uint64_t Flags,
                                      uint64_t MaxFrameBytes);
  void completeHandshake();
  void becomeJIT() const;
  void catchExceptions() { CatchesExceptions = true; }
  WrapperBuffer runWrapper(const Frame &Call);
  void runAndAnswer(const Frame &Call);
  void takeCheckpoint(const Frame &Call);
  static ServiceTable::RawResult dispatch(void *Context, const void *Tag,
                                          const char *Arguments, size_t Size);

  /// Any thread may call the controller, but not a forked child.
  WrapperBuffer call(uint64_t Tag, llvm::ArrayRef<char> Arguments) override;
  void awaitWorkers() override { Controller->awaitWorkers(); }
  bool hasEnded() const override {
    return !IsForkedChild && Controller->isClosed();
  }

  void handleCall(Frame Call) override;
  bool runsAlone(uint64_t Tag) override { return Tag && Tag == CheckpointTag; }
  void handleClose(const CloseReason &Why) override;
  Outcome outcomeOf(const CloseReason &Why) const;

  const std::function<void(const Outcome &)> OnEnd;
  ChannelOptions Limits;
  Host *Process = nullptr;
  bool ProvidesDefaultLibraries = false, IsConfined = false;
  uint64_t Token = 0, CheckpointTag = 0;
  ServiceTable Table;
  Services Offered{Table, *this};
  std::unique_ptr<Transport> Ring;
  const pthread_t ServingThread = ::pthread_self();
  sigset_t InheritedMask;

  /// Settled by the first call, before there is a second thread.
  bool HasHadCall = false;
  bool PeerIsOutboard = false, IsOneProgram = false, UsesRing = false;

  bool IsForkedChild = false;
  std::atomic<bool> CatchesExceptions{false}, IsExiting{false};
  Outcome Ending;
  std::unique_ptr<Channel> Controller;
};

} // namespace outboard

#endif // OUTBOARD_EXECUTOR_SERVER_EXECUTORSESSION_H
