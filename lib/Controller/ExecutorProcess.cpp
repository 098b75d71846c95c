//===- ExecutorProcess.cpp - One process, with its channel ----------------===//

#include "Controller/ExecutorProcess.h"
#include "Protocol/Services.h"
#include "Support/Error.h"
#include "System/Time.h"
#include "outboard/Errors.h"

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

ExecutorProcess::ExecutorProcess(Connection &Route,
                                 std::shared_ptr<SessionState> State,
                                 const SessionOptions &Options,
                                 const ProcessOptions &Limits, Purpose Use)
    : Use(Use), MaxFrameBytes(Options.MaxFrameBytes),
      Ring(std::move(Route.Ring)), RequiresRing(Route.RequiresRing),
      CapturesStdout(Route.OnStdout), MergesOutput(Route.MergesOutput),
      CatchesExceptions(Options.CatchExceptions),
      MustBeConfined(Limits.Sandbox),
      FirstMonitor(std::make_shared<ProcessMonitor>(
          std::move(Route.Watcher), std::move(State), Options, Limits)),
      Monitor(FirstMonitor.get()),
      TheChannel(Role::Controller, std::move(Route.Wire), *this, Options,
                 stallLimit(Options)) {}

Error ExecutorProcess::start(Connection &Route,
                             ProcessMonitor::EndHandler OnEnd) {
  if (Error Err = monitor().forwardOutput(Route))
    return Err;
  return monitor().start(&TheChannel, std::move(OnEnd));
}

void ExecutorProcess::hangUp() {
  monitor().hangingUp();
  TheChannel.hangUp();
}

bool ExecutorProcess::handOver(std::shared_ptr<ProcessMonitor> Own,
                               ProcessMonitor::EventSink Sink) {
  std::lock_guard Lock(HandOverMutex);
  if (!FirstMonitor->handOver(std::move(Sink)))
    return false;
  SecondMonitor = std::move(Own);
  Monitor = SecondMonitor.get();
  return true;
}

void ExecutorProcess::handleClose(const CloseReason &Why) {
  std::lock_guard Lock(HandOverMutex);
  monitor().channelClosed(Why);
}

bool ExecutorProcess::isUsersCall(uint64_t Tag) const {
  using namespace service;
  auto Found = find_if(setup().Symbols, [&](const auto &Symbol) {
    return Symbol.second.getValue() == Tag;
  });
  return Found == setup().Symbols.end() ||
         (!Found->first().starts_with("__outboard_") &&
          !Found->first().starts_with("__llvm_orc_") &&
          !Found->first().starts_with("orc_rt_")) ||
         entersUsersCode(Found->first());
}

bool ExecutorProcess::isRunningUsersCall() {
  return TheChannel.isCalling([&](uint64_t Tag) { return isUsersCall(Tag); });
}

void ExecutorProcess::interrupt() {
  std::lock_guard Lock(HandOverMutex);
  if (TheChannel.abandonIf([&](uint64_t Tag) { return isUsersCall(Tag); }))
    monitor().interrupt();
}

void ExecutorProcess::join() {
  monitor().join();
  TheChannel.join();
}

FrameReader::StallLimit
ExecutorProcess::stallLimit(const SessionOptions &Options) const {
  Duration Limit = Options.ConnectTimeout;
  // A relay tells a silent network from a silent executor, so let it speak
  // first. A program's executor sends only small frames, each in one write.
  if (monitor().isFar())
    Limit = std::max(Limit, 2 * Options.HeartbeatTimeout.value_or(10s));
  else if (Use == Purpose::OneProgram)
    Limit = std::min<Duration>(Limit, 1s);
  // An embedder may suspend its executor at any moment, for as long as it
  // likes.
  return {Limit,
          [this] { return Use == Purpose::JIT && monitor().stopSignal(); }};
}

Expected<SetupInfo> ExecutorProcess::awaitSetup() {
  if (Error Err = TheChannel.prepareToServe())
    return Err;
  Channel::Reply Payload = TheChannel.awaitSetup();
  if (!Payload)
    return Payload.takeError();
  Expected<SetupInfo> Setup = SetupInfo::decode(bytesOf(*Payload));
  if (!Setup) {
    std::string Problem = toString(Setup.takeError());
    TheChannel.reject(Problem);
    return makeError(Problem);
  }
  monitor().gotSetup();
  return Setup;
}

Error ExecutorProcess::beginServing(const SetupInfo &Own) {
  if (isConfined()) {
    Pid = monitor().awaitPid();
  } else {
    Pid = Own.number(service::PidKey);
    // A far peer must not be able to point us at a process of this machine.
    if (monitor().isLocal())
      Direct = DirectMemory(Own, setup());
  }
  monitor().running(Pid);
  return TheChannel.serveInBackground();
}

Error ExecutorProcess::resume(const ExecutorProcess &Origin, Deadline Until) {
  Peer = Origin.Peer;
  TheChannel.peerIsOutboard();
  ProcessMonitor &Watching = monitor();
  std::optional<TimerQueue::ID> Timer;
  if (!Until.isNever())
    Timer = Watching.at(Until, [&Watching] { Watching.kill(); });
  Expected<SetupInfo> Own = awaitSetup();
  if (Timer)
    Watching.cancelTimer(*Timer);
  if (Until.hasPassed()) {
    consumeError(Own.takeError());
    return make_error<TimedOut>();
  }
  return Own ? beginServing(*Own) : Own.takeError();
}

Error ExecutorProcess::handshake() {
  auto &[Setup, IsOutboardPeer, HasLLVM23Names, UsesRing, IsConfined, Arena,
         CallFunctionService, CallDynamicService] = *Peer;
  if (Error Err = awaitSetup().moveInto(Setup))
    return Err;
  CallFunctionService = Setup.Symbols.lookup(service::CallFunction);
  CallDynamicService = Setup.Symbols.lookup(service::CallDynamic);

  IsOutboardPeer = Setup.number(service::VersionKey) &&
                   Setup.Symbols.contains(service::Accept);
  // Outboard's executor has both sets, and the wire between its halves is
  // fixed.
  HasLLVM23Names =
      !IsOutboardPeer && Setup.Symbols.contains(service::LookupSymbols);
  UsesRing = Ring && IsOutboardPeer &&
             Setup.number(service::RingKey) == service::RingVersion;
  IsConfined = Setup.number(service::ConfinedKey).has_value();
  if (MustBeConfined && !IsConfined)
    return unsupported("a sandbox");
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

  if (CatchesExceptions)
    if (Error Err = turnOn(service::CatchExceptions, "CatchExceptions"))
      return Err;
  if (MergesOutput)
    if (Error Err = turnOn(service::MergeOutput, "MergeOutput"))
      return Err;
  return beginServing(Setup);
}

void ExecutorProcess::share(uint64_t Segment, bool IsWritable) {
  if (isConfined())
    FirstMonitor->send({ProcessCommand::Share, 2 * Segment + IsWritable});
}

Error ExecutorProcess::turnOn(StringRef Service, StringRef Option) {
  if (Error Err = require(Service, Option))
    return Err;
  return call<void()>(Service);
}

Error ExecutorProcess::require(StringRef Service, StringRef Feature) const {
  return offers(Service) ? Error::success() : unsupported(Feature);
}

Error ExecutorProcess::unsupported(StringRef Feature) const {
  return makeError("this executor does not support " + Feature + ": " +
                   (isOutboardPeer() ? "it is from an older release"
                                     : "that needs Outboard's own executor"));
}

Expected<ExecutorAddr> ExecutorProcess::bootstrapSymbol(StringRef Name) const {
  if (ExecutorAddr Found = setup().Symbols.lookup(Name))
    return Found;
  return makeError("the executor does not offer " + Name +
                   (isOutboardPeer() || !Name.starts_with("__outboard")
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
    return To->handleCall(*this, std::move(Call));
  TheChannel.sendResult(Call, WrapperBuffer::createOutOfBandError(
                                  "this controller takes no calls"));
}

bool ExecutorProcess::runsInline(uint64_t Tag) {
  CallHandler *To = Handler;
  return !To || To->runsInline(Tag);
}

} // namespace outboard
