//===- Lifetime.cpp - Launching and ending an executor, from C ------------===//

#include "C/Executor.h"
#include "C/Options.h"
#include "Orc/ExecutorAccess.h"
#include "Protocol/Services.h"
#include "outboard/Launch.h"

#include "llvm/Support/BuryPointer.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <dlfcn.h>

using namespace llvm;
using namespace outboard;
using namespace outboard::capi;

/// Found as the library is loaded: its path may be relative to the working
/// directory of that moment.
static const std::string LibraryDirectory = [] {
  Dl_info Library{};
  SmallString<128> Path;
  if (!::dladdr(&LibraryDirectory, &Library) ||
      sys::fs::real_path(Library.dli_fname, Path))
    return std::string();
  return sys::path::parent_path(Path).str();
}();

/// Gives nothing, to leave the search to launch().
static std::string findOwnExecutor() {
  if (const char *Chosen = std::getenv("OUTBOARD_EXECUTOR"); Chosen && *Chosen)
    return "";
  for (const char *Relative :
       {"outboard-executor", OUTBOARD_INSTALLED_EXECUTOR})
    if (std::string Path = LibraryDirectory + "/" + Relative;
        sys::fs::can_execute(Path))
      return Path;
  return "";
}

static Expected<std::unique_ptr<RemoteExecutor>>
launchUnlessInterrupted(const outboard_options &Options) {
  if (!Options.ShouldInterrupt)
    return launch(Options.Launch);
  Expected<PendingExecutor> Pending = start(Options.Launch);
  if (!Pending)
    return Pending.takeError();
  while (Pending->handle().waitFor(ExecutorState::Running, CheckInterval) <
         ExecutorState::Running) {
    if (!Options.ShouldInterrupt())
      continue;
    return make_error<SessionEnded>(
        Outcome{.Kind = OutcomeKind::Interrupted,
                .Message = "the launch was interrupted"});
  }
  return Pending->get();
}

static Expected<std::shared_ptr<LiveExecutor>>
launchWithJIT(outboard_options Options, const std::shared_ptr<CallGate> &Gate) {
  for (auto *Sink : {&Options.Launch.OnStdout, &Options.Launch.OnStderr})
    if (*Sink)
      *Sink = [Gate, Output = *Sink](StringRef Bytes) {
        if (CallGate::Pass Admitted(*Gate); Admitted)
          Output(Bytes);
      };
  if (Options.Launch.ExecutorPath.empty())
    Options.Launch.ExecutorPath = findOwnExecutor();
  std::unique_ptr<RemoteExecutor> Remote;
  if (Error Err = launchUnlessInterrupted(Options).moveInto(Remote))
    return Err;

  // So a call's output is in the pipes when it returns, or when it crashes.
  std::shared_ptr<Session> TheSession = ExecutorAccess::session(*Remote);
  bool CapturesOutput = bool(Options.Launch.OnStdout);
  if (Error Err =
          TheSession->launched().require(service::UnbufferOutput, "the C API"))
    return Err;
  if (CapturesOutput)
    if (Error Err =
            TheSession->launched().call<void()>(service::UnbufferOutput))
      return Err;

  auto TheCode = Code::create(std::move(Remote), Options.Optimization);
  if (!TheCode)
    return TheCode.takeError();
  return std::shared_ptr<LiveExecutor>(
      new LiveExecutor{std::move(*TheCode), TheSession, CapturesOutput,
                       Options.Launch.KillAfter, Options.ShouldInterrupt});
}

const char *outboard_version() { return OUTBOARD_VERSION; }

outboard_error *outboard_launch(const outboard_options *Options,
                                outboard_executor **Executor) {
  clear(Executor);
  OUTBOARD_REQUIRE(Executor, "executor");
  auto Gate = std::make_shared<CallGate>();
  auto Live = launchWithJIT(Options ? *Options : outboard_options(), Gate);
  if (Live)
    *Executor = new outboard_executor{ExecutorRef(*Live), Gate, *Live};
  return report(Live.takeError());
}

outboard_error *outboard_status(const outboard_executor *Executor) {
  OUTBOARD_REQUIRE(Executor, "executor");
  return report(Executor->Ref.status());
}

int outboard_pid(const outboard_executor *Executor) {
  return Executor ? Executor->Ref.handle().pid().value_or(0) : 0;
}

void outboard_interrupt(outboard_executor *Executor) {
  if (Executor)
    Executor->Ref.handle().interrupt();
}

void outboard_kill(outboard_executor *Executor) {
  if (Executor)
    Executor->Ref.handle().kill();
}

static bool isInCallback() {
  return ExecutorAccess::callOrigin() || OutputForwarder::isInSink();
}

static void hangUp(LiveExecutor &Live, const ExecutorHandle &Handle) {
  if (Handle.state() == ExecutorState::Running &&
      !Live.TheSession->isOnOwnThread() &&
      !Live.TheSession->current()->isRunningUsersCall()) {
    Interrupter Watch(Handle, Live.KillAfter, Live.ShouldInterrupt);
    consumeError(Live.TheCode->deinitialize());
  }
  // Not disconnect(), which would wait for a callback that is blocked.
  Live.TheSession->hangUp();
}

void outboard_close(outboard_executor *Executor) {
  if (!Executor || Executor->Ref.isInherited())
    return;
  std::shared_ptr<LiveExecutor> Live;
  if (!Executor->IsClosed.test_and_set()) {
    Live = std::move(Executor->Owner);
    hangUp(*Live, Executor->Ref.handle());
  }
  if (!isInCallback())
    Executor->Ref.handle().wait();
}

void outboard_executor_free(outboard_executor *Executor) {
  if (!Executor)
    return;
  // A forked child has none of its threads, and may have copied a held lock.
  if (Executor->Ref.isInherited())
    return BuryPointer(Executor);
  outboard_close(Executor);
  if (!isInCallback())
    Executor->Callbacks->close();
  delete Executor;
}
