//===- ExecutorProcess.cpp - One process, with its channel ----------------===//

#include "Controller/ExecutorProcess.h"
#include "Protocol/Services.h"
#include "Support/Error.h"
#include "System/Time.h"

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

ExecutorProcess::ExecutorProcess(Connection &Route,
                                 std::shared_ptr<SessionState> State,
                                 const SessionOptions &Options,
                                 const ProcessOptions &Limits, Purpose Use)
    : Use(Use), MaxFrameBytes(Options.MaxFrameBytes),
      Ring(std::move(Route.Ring)), RequiresRing(Route.RequiresRing),
      CapturesStdout(Route.OnStdout),
      Monitor(std::make_shared<ProcessMonitor>(
          std::move(Route.Watcher), std::move(State), Options, Limits)),
      TheChannel(Role::Controller, std::move(Route.Wire), *this, Options,
                 stallLimit(Options)) {}

Error ExecutorProcess::start(Connection &Route,
                             ProcessMonitor::EndHandler OnEnd) {
  if (Error Err = Monitor->forwardOutput(Route))
    return Err;
  return Monitor->start(&TheChannel, std::move(OnEnd));
}

void ExecutorProcess::hangUp() {
  Monitor->hangingUp();
  TheChannel.hangUp();
}

void ExecutorProcess::join() {
  Monitor->join();
  TheChannel.join();
}

FrameReader::StallLimit
ExecutorProcess::stallLimit(const SessionOptions &Options) const {
  Duration Limit = Options.ConnectTimeout;
  // A relay tells a silent network from a silent executor, so let it speak
  // first. A program's executor sends only small frames, each in one write.
  if (Monitor->isFar())
    Limit = std::max(Limit, 2 * Options.HeartbeatTimeout.value_or(10s));
  else if (Use == Purpose::OneProgram)
    Limit = std::min<Duration>(Limit, 1s);
  // An embedder may suspend its executor at any moment, for as long as it
  // likes.
  return {Limit,
          [this] { return Use == Purpose::JIT && Monitor->stopSignal(); }};
}

Error ExecutorProcess::handshake() {
  Channel::Reply Payload = TheChannel.awaitSetup();
  if (!Payload)
    return Payload.takeError();
  if (Error Err = SetupInfo::decode(bytesOf(*Payload)).moveInto(Setup)) {
    std::string Problem = toString(std::move(Err));
    TheChannel.reject(Problem);
    return makeError(Problem);
  }
  Monitor->gotSetup();
  CallFunctionService = Setup.Symbols.lookup(service::CallFunction);

  IsOutboardPeer = Setup.number(service::VersionKey) &&
                   Setup.Symbols.contains(service::Accept);
  // Outboard's executor has both sets, and the wire between its halves is
  // fixed.
  HasLLVM23Names =
      !IsOutboardPeer && Setup.Symbols.contains(service::LookupSymbols);
  bool UsesRing = Ring && IsOutboardPeer &&
                  Setup.number(service::RingKey) == service::RingVersion;
  if (RequiresRing && !UsesRing)
    return makeError("the executor does not offer the shared-memory transport; "
                     "choose auto, socket or pipe");
  if (IsOutboardPeer) {
    TheChannel.peerIsOutboard();
    uint64_t Flags =
        (UsesRing ? service::UseRing : uint64_t(0)) |
        (CapturesStdout ? service::BufferLines : uint64_t(0)) |
        (Use == Purpose::OneProgram ? service::OneProgram : uint64_t(0));
    if (Error Err = call<service::AcceptSignature, ExecutorAddrRange>(
                        service::Accept, service::Version, Flags, MaxFrameBytes)
                        .moveInto(Arena))
      return Err;
  }
  if (UsesRing)
    TheChannel.replaceTransport(std::move(Ring));
  Ring.reset();

  Monitor->running(Setup.number(service::PidKey));
  return TheChannel.serveInBackground();
}

Expected<ExecutorAddr> ExecutorProcess::bootstrapSymbol(StringRef Name) const {
  if (ExecutorAddr Found = Setup.Symbols.lookup(Name))
    return Found;
  return makeError("the executor does not offer " + Name +
                   (IsOutboardPeer || !Name.starts_with("__outboard")
                        ? ""
                        : "; this needs Outboard's own executor"));
}

Error ExecutorProcess::rejectResult(StringRef Name) {
  std::string Problem = ("the result of " + Name +
                         " is malformed: it is cut short, or has a count that "
                         "doesn't fit its payload")
                            .str();
  TheChannel.reject(Problem);
  return makeError("protocol error: " + Problem);
}

void ExecutorProcess::handleCall(Frame Call) {
  if (CallHandler *To = Handler)
    return To->handleCall(std::move(Call));
  TheChannel.sendResult(Call, WrapperBuffer::createOutOfBandError(
                                  "this controller takes no calls"));
}

bool ExecutorProcess::runsInline(uint64_t Tag) {
  CallHandler *To = Handler;
  return !To || To->runsInline(Tag);
}

} // namespace outboard
