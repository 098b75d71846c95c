//===- Routes.cpp - The ways to an executor -------------------------------===//

#include "Launch/Routes.h"
#include "Launch/FarRoutes.h"
#include "Process/Spawn.h"
#include "Support/Error.h"
#include "outboard/Errors.h"

#include "llvm/Support/Path.h"

using namespace llvm;

namespace outboard {

static Expected<Connection> openRoute(const LaunchOptions &Options) {
  unsigned FarRoutes = !Options.Connect.empty() + !Options.Via.empty() +
                       Options.Slurm.has_value();
  if (FarRoutes > 1)
    return makeError("only one of connect, via and slurm can be used");
  if (Options.Deploy && Options.Via.empty())
    return makeError("deploy can be used only with via");
  if (!FarRoutes)
    return openLocalRoute(Options);
  if (!Options.ExecutorPath.empty())
    return openFarRoute(Options);
  // Machines that work together tend to share their files, or to mirror them.
  LaunchOptions Located = Options;
  Located.ExecutorPath =
      expectedToOptional(findExecutor()).value_or("outboard-executor");
  return openFarRoute(Located);
}

static Error launchError(Error Cause) {
  Outcome Failure{.Kind = OutcomeKind::LaunchError};
  handleAllErrors(std::move(Cause), [&](const ErrorInfoBase &Info) {
    if (Info.isA<ExecFailed>())
      Failure.ExecError = Info.convertToErrorCode();
    Failure.Message = Info.message();
  });
  return make_error<SessionEnded>(std::move(Failure));
}

Expected<std::unique_ptr<Session>> startSession(const LaunchOptions &Options,
                                                Purpose Use) {
  // Which libraries a JIT will load, nobody knows yet. Another executor
  // might leave a thread's small stack with no room.
  constexpr uint64_t DefaultStaticTLSBytes = 256 << 10;
  LaunchOptions Fitted = Options;
  if (Use == Purpose::JIT && !Fitted.StaticTLSBytes &&
      is_contained({"", "executor", "outboard-executor"},
                   sys::path::filename(Options.ExecutorPath)))
    Fitted.StaticTLSBytes = DefaultStaticTLSBytes;
  Expected<Connection> Route = openRoute(Fitted);
  if (!Route)
    return launchError(Route.takeError());
  Route->OnStdout = Options.OnStdout;
  Route->OnStderr = Options.OnStderr;
  Route->MergesOutput = Options.MergeOutput;
  Expected<std::unique_ptr<Session>> New =
      Session::create(std::move(*Route), Options, Options, Use);
  if (!New)
    return launchError(New.takeError());
  return New;
}

} // namespace outboard
