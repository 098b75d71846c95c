//===- Standalone.cpp - A process that is nothing but an executor ---------===//

#include "Executor/Server/Standalone.h"
#include "Executor/Glibc/Exit.h"
#include "Executor/Server/CrashCapture.h"
#include "Executor/Server/ExecutorSession.h"
#include "Transport/DescriptorTransport.h"
#include "Transport/RingTransport.h"

#include <cstdio>
#include <unistd.h>

#if LLVM_ADDRESS_SANITIZER_BUILD
#include <sanitizer/lsan_interface.h>
#endif

using namespace llvm;

namespace outboard {

// Never destroyed: JIT'd code may use them until the process is gone.
static ExecutorSession *TheSession;
static DescriptorTransport *Descriptors;
static pid_t ServingProcess;

/// Registered before any JIT'd code runs, and so called after all its handlers.
static void hangUpAtExit() {
  if (::getpid() == ServingProcess &&
      (TheSession->usesRing() || Descriptors->isIntact()))
    TheSession->hangUpForExit();
}

/// exit() would run handlers whose code the controller may have freed.
[[noreturn]] static void exitNow(const Outcome &Ending) {
  bool IsNormal = Ending.Kind == OutcomeKind::Exited;
  // An Outboard controller has either said this itself, or is gone.
  if (!IsNormal &&
      !(Ending.Kind == OutcomeKind::PeerError && TheSession->peerIsOutboard()))
    errs() << "executor: error: " + Ending.Message + "\n";
#if LLVM_ADDRESS_SANITIZER_BUILD
  // It is one of exit()'s handlers.
  __lsan_do_leak_check();
#endif
  flushStreamsWithoutLocking();
  ::_exit(IsNormal ? 0 : 1);
}

Error serveAndExit(StandaloneOptions Given) {
  if (Given.Capture)
    installCrashCapture(*Given.Capture);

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

  Descriptors = Wire.get();
  ServingProcess = ::getpid();
  TheSession = new ExecutorSession(std::move(Wire), Options, std::move(Ring));
  std::atexit(hangUpAtExit);
  ::pthread_atfork(nullptr, nullptr, [] { TheSession->forked(); });
  return TheSession->run();
}

} // namespace outboard
