//===- Standalone.cpp - A process that is nothing but an executor ---------===//

#include "Executor/Server/Standalone.h"
#include "Executor/Arch/Arch.h"
#include "Executor/Glibc/Exit.h"
#include "Executor/Server/CrashCapture.h"
#include "Executor/Server/ExecutorSession.h"
#include "Executor/Server/Parking.h"
#include "Transport/DescriptorTransport.h"
#include "Transport/RingTransport.h"

#include <cstdio>
#include <unistd.h>

#if LLVM_ADDRESS_SANITIZER_BUILD
#include <sanitizer/lsan_interface.h>
#include <sys/mman.h>
#endif

using namespace llvm;

namespace outboard {

// Never destroyed: JIT'd code may use them until the process is gone. The
// session owns the transports, and keeps the one that it uses.
static ExecutorSession *TheSession;
static DescriptorTransport *Descriptors;
static RingTransport *TheRing;
static pid_t ServingProcess;
static bool IsFromCheckpoint;
/// What they alone pointed to would look like a leak.
[[maybe_unused]] static bool HasLostThreads;

/// Registered before any JIT'd code runs, and so called after all its handlers.
static void hangUpAtExit() {
  if (::getpid() == ServingProcess &&
      (TheSession->usesRing() || Descriptors->isIntact()))
    TheSession->hangUpForExit();
}

/// exit() would run handlers whose code the controller may have freed.
[[noreturn]] static void exitNow(const Outcome &Ending) {
  bool IsNormal = Ending.Kind == OutcomeKind::Exited;
  // An Outboard controller has either said this itself, or is gone. It may drop
  // a fork without a word, if the session ends just then.
  if (!IsNormal &&
      !(Ending.Kind == OutcomeKind::Disconnected && IsFromCheckpoint) &&
      !(Ending.Kind == OutcomeKind::PeerError && TheSession->peerIsOutboard()))
    errs() << "executor: error: " + Ending.Message + "\n";
  if (IsNormal) {
    ServingProcess = 0;
    TheSession->services().finishLibraries();
  }
#if LLVM_ADDRESS_SANITIZER_BUILD
  // It is one of exit()'s handlers.
  if (!HasLostThreads)
    __lsan_do_leak_check();
#endif
  flushStreamsWithoutLocking();
  ::_exit(IsNormal ? 0 : 1);
}

namespace {
/// Moves the session from one process to the next.
class CheckpointHost final : public ExecutorSession::Host, Parking::Delegate {
public:
  CheckpointHost(Descriptor Lifeline, int (*SetApart)())
      : Lot(std::move(Lifeline), *this, SetApart) {}

  Expected<bool> park(uint64_t Checkpoint, bool AllowThreads) override;
  void becomeProgram() override { Lot.dropLifeline(); }

private:
  void beforeFork() override { TheSession->services().beforeFork(); }
  void afterFork(bool IsChild) override {
    TheSession->services().afterFork(IsChild);
  }
  void parked(bool HadOtherThreads) override {
    TheSession->usesRing() ? TheRing->disown() : Descriptors->disown();
    TheSession->dropChannel(HadOtherThreads);
    HasLostThreads |= HadOtherThreads;
  }
  void redirectOutput(Descriptor Out, Descriptor Err) override {
    TheSession->services().streams().redirect(std::move(Out), std::move(Err));
  }
  void limitMemory(uint64_t Bytes) override {
    TheSession->services().limitMemory(Bytes);
  }

  Parking Lot;
};
} // namespace

static Expected<std::unique_ptr<Transport>> openTransport(MemberFiles &Files) {
  if (Files[MemberFiles::Ring]) {
    auto Ring = RingTransport::create(Files[MemberFiles::Ring],
                                      RingTransport::Executor);
    TheRing = Ring ? Ring->get() : nullptr;
    return Ring;
  }
  auto Pipes =
      DescriptorTransport::create(std::move(Files[MemberFiles::FramesIn]),
                                  std::move(Files[MemberFiles::FramesOut]));
  if (Pipes)
    (Descriptors = Pipes->get())->moveOutOfTheWay();
  return Pipes;
}

Expected<bool> CheckpointHost::park(uint64_t Checkpoint, bool AllowThreads) {
  std::optional<MemberFiles> Files;
  if (Error Err = Lot.park(Checkpoint, AllowThreads).moveInto(Files))
    return Err;
  if (!Files)
    return false;

  // There is no channel yet to report on, so the status must do.
  auto Need = [](Error Err) {
    if (!Err)
      return;
    errs() << "executor: error: " + toString(std::move(Err)) + "\n";
    ::_exit(1);
  };
  ServingProcess = ::getpid();
  IsFromCheckpoint = true;
  Need(moveCrashCapture((*Files)[MemberFiles::Record]));
  bool IsRing = bool((*Files)[MemberFiles::Ring]);
  std::unique_ptr<Transport> Wire;
  Need(openTransport(*Files).moveInto(Wire));
  TheSession->reconnect(std::move(Wire), IsRing);
  return true;
}

Error serveAndExit(StandaloneOptions Given) {
  if (Given.Record)
    installCrashCapture(std::move(Given.Record));

  std::unique_ptr<DescriptorTransport> Wire;
  if (Error Err =
          DescriptorTransport::create(std::move(Given.In), std::move(Given.Out))
              .moveInto(Wire))
    return Err;
  std::unique_ptr<RingTransport> Ring;
  if (Given.Ring)
    consumeError(RingTransport::create(Given.Ring, RingTransport::Executor)
                     .moveInto(Ring));
  Given.Ring.reset();
  Wire->moveOutOfTheWay();

  ServeOptions Options;
  Options.OnEnd = exitNow;
  for (const char *Name : service::CPUFeatureSymbols)
    if (void *Found = arch::findCPUFeatureSymbol(Name))
      Options.BootstrapSymbols[Name] = Found;

  Descriptors = Wire.get();
  TheRing = Ring.get();
  ServingProcess = ::getpid();
  TheSession = new ExecutorSession(std::move(Wire), Options, std::move(Ring));
  TheSession->offerLibraries();
  if (Given.SetApart)
    TheSession->declareConfined();
  std::atexit(hangUpAtExit);
  ::pthread_atfork(nullptr, nullptr, [] { TheSession->forked(); });
  std::optional<CheckpointHost> Checkpoints;
  if (Given.Lifeline)
    TheSession->offerCheckpoints(
        Checkpoints.emplace(std::move(Given.Lifeline), Given.SetApart));
  return TheSession->run();
}

} // namespace outboard
