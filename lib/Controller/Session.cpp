//===- Session.cpp - The controller's end of a session --------------------===//

#include "Controller/Session.h"
#include "Protocol/Services.h"
#include "Support/Error.h"
#include "System/Time.h"
#include "outboard/Errors.h"

using namespace llvm;
using namespace llvm::orc;

namespace outboard::detail {

Session::Session(Connection &Route, const SessionOptions &Options,
                 const ProcessOptions &Process, Purpose Use)
    : Options(Options), Use(Use), Ring(std::move(Route.Ring)),
      RequiresRing(Route.RequiresRing), CapturesStdout(Route.CapturesStdout),
      Life(std::make_shared<Lifecycle>(std::move(Route.Watcher), Options,
                                       Process)),
      Calls(Role::Controller, std::move(Route.Frames), *this, Options,
            stallLimit()) {}

Expected<std::unique_ptr<Session>>
Session::create(Connection Route, const SessionOptions &Options,
                const ProcessOptions &Process, Purpose Use) {
  std::unique_ptr<Session> New(new Session(Route, Options, Process, Use));
  if (Error Err = New->Life->start(&New->Calls))
    return Err;
  New->IsSupervised = true;
  return New;
}

Session::~Session() {
  if (IsSupervised)
    consumeError(disconnect());
  else
    Calls.finish({});
}

FrameReader::StallLimit Session::stallLimit() const {
  Duration Limit = Options.ConnectTimeout;
  // A relay tells a silent network from a silent executor, so let it speak
  // first. A program's executor sends only small frames, each in one write.
  if (Life->isFar())
    Limit = std::max(Limit, 2 * Options.HeartbeatTimeout.value_or(10s));
  else if (Use == Purpose::OneProgram)
    Limit = std::min<Duration>(Limit, 1s);
  // An embedder may suspend its executor at any moment, for as long as it
  // likes.
  return {Limit, [this] { return Use == Purpose::JIT && Life->stopSignal(); }};
}

Error Session::ended() { return make_error<SessionEnded>(*handle().wait()); }

Error Session::negotiate() {
  Channel::Reply Payload = Calls.awaitSetup();
  if (!Payload)
    return Payload.takeError();
  if (Error Err = SetupInfo::decode(bytesOf(*Payload)).moveInto(Setup)) {
    Calls.reject(toString(std::move(Err)));
    return ended();
  }
  Life->gotSetup();
  CallFunctionService = Setup.Symbols.lookup(service::CallFunction);

  IsOutboardPeer = Setup.number(service::VersionKey) &&
                   Setup.Symbols.contains(service::Accept);
  bool UsesRing = Ring && IsOutboardPeer &&
                  Setup.number(service::RingKey) == service::RingVersion;
  if (RequiresRing && !UsesRing)
    return makeError("the executor does not offer the shared-memory transport; "
                     "choose auto, socket or pipe");
  if (IsOutboardPeer) {
    Calls.peerIsOutboard();
    uint64_t Flags =
        (UsesRing ? service::UseRing : uint64_t(0)) |
        (CapturesStdout ? service::BufferLines : uint64_t(0)) |
        (Use == Purpose::OneProgram ? service::OneProgram : uint64_t(0));
    if (Error Err =
            call<service::AcceptSignature, ExecutorAddrRange>(
                service::Accept, service::Version, Flags, Options.MaxFrameBytes)
                .moveInto(Arena))
      return Err;
  }
  if (UsesRing)
    Calls.replaceTransport(std::move(Ring));
  Ring.reset();

  Life->running(Setup.number(service::PidKey));
  return Calls.serveInBackground();
}

Error Session::handshake() {
  Error Err = negotiate();
  if (!Err || Err.isA<SessionEnded>())
    return Err;
  Life->fail(OutcomeKind::LaunchError, toString(std::move(Err)));
  Calls.hangUp();
  return ended();
}

Expected<ExecutorAddr> Session::bootstrapSymbol(StringRef Name) const {
  if (ExecutorAddr Found = Setup.Symbols.lookup(Name))
    return Found;
  return makeError("the executor does not offer " + Name +
                   (IsOutboardPeer || !Name.starts_with("__outboard")
                        ? ""
                        : "; this needs Outboard's own executor"));
}

Error Session::rejectResult(StringRef Name) {
  std::string Problem = ("the result of " + Name +
                         " is malformed: it is cut short, or has a count that "
                         "doesn't fit its payload")
                            .str();
  Calls.reject(Problem);
  return makeError("protocol error: " + Problem);
}

void Session::handleCall(Frame Call) {
  if (CallHandler *To = Handler)
    return To->handleCall(std::move(Call));
  Calls.sendResult(Call.Sequence, WrapperBuffer::createOutOfBandError(
                                      "this controller takes no calls"));
}

bool Session::runsInline(uint64_t Tag) {
  CallHandler *To = Handler;
  return !To || To->runsInline(Tag);
}

bool Session::isOnOwnThread() const {
  return Life->isOnMonitor() || Calls.isOnWorker();
}

Error Session::disconnect() {
  bool IsFirst = !HasDisconnected.exchange(true);
  Life->dismiss();
  Calls.hangUp();
  // The monitor can't wait for itself, and will finish what is left.
  if (Life->isOnMonitor())
    return Error::success();

  Outcome Ending = *handle().wait();
  if (!Calls.isOnWorker()) {
    std::lock_guard Lock(JoinMutex);
    Life->join();
    Calls.join();
  }
  bool IsClean =
      Ending.Requested || (Ending.Kind == OutcomeKind::Exited &&
                           Ending.Orderly && !Ending.ExitCode.value_or(0));
  if (IsClean || !IsFirst)
    return Error::success();
  return make_error<SessionEnded>(std::move(Ending));
}

} // namespace outboard::detail
