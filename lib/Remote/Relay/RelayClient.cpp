//===- RelayClient.cpp - The controller's end of a relay ------------------===//
///
/// \file
/// Two threads share the work. The connection's own runs the Pump, and waits
/// for nothing but poll(), so heartbeats go on whatever the host is doing. The
/// one that calls next() runs the host's output callbacks, which may be slow.
/// They share only the mailboxes between them. Frames pass through a pair of
/// pipes, as they would to a local executor.
///
//===----------------------------------------------------------------------===//

#include "Remote/Relay/RelayClient.h"
#include "Remote/Relay/ProgramStreams.h"
#include "Remote/Relay/StreamPump.h"
#include "Support/Error.h"
#include "System/MessageQueue.h"
#include "System/Signals.h"
#include "System/Thread.h"
#include "Transport/DescriptorTransport.h"

#include <unistd.h>

using namespace llvm;

namespace outboard::relay {

/// How long a relay gets to confirm a SIGKILL.
static constexpr Duration ConfirmTime = 1s;
/// How long a reader may hold up an ending that somebody is waiting for.
static constexpr Duration StallTime = 1s;
/// How long aboutToSuspend() may take.
static constexpr Duration AnnounceTime = 250ms;

namespace {
struct Suspension {};
using Order = std::variant<ProcessCommand, Suspension>;

struct Output {
  Stream From;
  std::string Bytes;
};
using News = std::variant<ProcessEvent, Output>;

/// What the two threads share.
struct Exchange {
  Mailbox<Order> ToPump;
  Mailbox<News> FromPump;
  /// Rung for good by the first order that ends an executor yet to start.
  Doorbell Cancelled;
  /// Rung when a Suspension has left, or no longer matters.
  Doorbell Announced;
  /// Whether an Output is still with its callback. One at a time is the
  /// back-pressure.
  std::atomic<bool> HasOutput{false};
};

class Pump {
public:
  Pump(Exchange &Shared, Carrier &Way) : Shared(Shared), Way(Way) {}

  /// On the host's thread, while its descriptors are sure to be open.
  Error prepare(const LaunchOptions &Options, Descriptor FramesOut,
                Descriptor FramesIn);
  void run();

private:
  Error prepareStreams(const LaunchOptions &Options);
  Parting converse();
  void obey(const Order &Next);
  void obey(const ProcessCommand &Command);
  void hear(Message Letter);
  void beginWhenReady();
  void handOverOutput(bool Everything);
  std::optional<Parting> findParting();
  ProcessEvent ownEnding(const Twine &Why) const;
  ProcessEvent explain(const LinkFailure &Failure) const;
  void deliverTheRest();
  void accountForLostOutput();

  Exchange &Shared;
  Carrier &Way;
  Link Line{Side::Controller};
  StartRequest Request;
  /// The streams that go to callbacks.
  SmallVector<Stream, 2> Captured;
  /// Until the executor is up.
  std::optional<PolledFile> Input;

  bool IsGreeted = false, IsWelcomed = false, IsAnnouncing = false;
  /// The relay's last event, and in the end whatever stands in for it.
  std::optional<ProcessEvent> Ending;
  /// When to stop waiting for the relay to confirm an ending.
  Deadline GiveUpAt;
  /// Set once somebody wants the ending more than the rest of the output.
  std::optional<Deadline::Clock::time_point> ImpatientSince;
  bool SentFatalSignal = false;
};

class FarSupervisor final : public Supervisor {
public:
  FarSupervisor(std::unique_ptr<Carrier> Way, MutableArrayRef<Doorbell> Bells,
                const LaunchOptions &Options)
      : Shared{Mailbox<Order>(std::move(Bells[0])),
               Mailbox<News>(std::move(Bells[1])), std::move(Bells[2]),
               std::move(Bells[3])},
        Way(std::move(Way)), OnStdout(Options.OnStdout),
        OnStderr(Options.OnStderr) {}
  ~FarSupervisor() override { send({ProcessCommand::Kill}); }

  Error start(const LaunchOptions &Options, Descriptor FramesOut,
              Descriptor FramesIn);

  std::optional<ProcessEvent> next(Deadline Until) override;
  void interrupt() override { Shared.FromPump.wake(); }
  void send(ProcessCommand Command) override;
  std::string id() const override { return Way->id(); }
  bool isFar() const override { return true; }
  void aboutToSuspend() override;

private:
  Exchange Shared;
  const std::unique_ptr<Carrier> Way;
  const std::function<void(StringRef)> OnStdout, OnStderr;
  std::deque<News> Unread;
  Thread Pumping;
};
} // namespace

/// Whether a process that has set up no handler would end.
static bool isFatal(const ProcessCommand &Command) {
  if (Command.What != ProcessCommand::Signal)
    return Command.What == ProcessCommand::Terminate ||
           Command.What == ProcessCommand::Kill;
  return !is_contained({0, SIGCHLD, SIGCONT, SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU,
                        SIGURG, SIGWINCH},
                       int(Command.Value));
}

//===----------------------------------------------------------------------===//
// Pump
//===----------------------------------------------------------------------===//

Error Pump::prepareStreams(const LaunchOptions &Options) {
  Request.Streams = describeStreams(Options);
  // A local executor that isn't in the foreground can't read the terminal, and
  // a far one mustn't take the host's typing either.
  bool TakesInput = Options.Foreground || !::isatty(Options.StdinFD);
  if (Error Err = PolledFile::borrow(TakesInput ? Options.StdinFD : -1,
                                     PolledFile::Reading)
                      .moveInto(Input))
    return Err;

  for (auto [S, FD, IsCaptured] :
       {std::tuple(Stdout, Options.StdoutFD, bool(Options.OnStdout)),
        std::tuple(Stderr, Options.StderrFD, bool(Options.OnStderr))}) {
    if (IsCaptured) {
      Captured.push_back(S);
      continue;
    }
    Expected<PolledFile> File = PolledFile::borrow(FD, PolledFile::Writing);
    if (!File)
      return File.takeError();
    Line.attach(S, std::move(*File));
  }
  return Error::success();
}

Error Pump::prepare(const LaunchOptions &Options, Descriptor FramesOut,
                    Descriptor FramesIn) {
  Request.Process = Options;
  Request.HeartbeatTimeout =
      std::max(Options.HeartbeatTimeout.value_or(DefaultHeartbeatTimeout),
               LeastHeartbeatTimeout);
  if (Options.Compress != Compression::None) {
    Error Err = Line.mux().acceptCompression();
    if (Err && Options.Compress == Compression::Zstd)
      return Err;
    if (!errorToBool(std::move(Err)))
      Request.Compress = Options.Compress;
  }
  Line.attach(ToExecutor, PolledFile(std::move(FramesOut)));
  Line.attach(FromExecutor, PolledFile(std::move(FramesIn)));
  if (Error Err = prepareStreams(Options))
    return Err;
  // It follows the greeting without waiting for the relay's.
  Line.mux().post(Request);
  return Error::success();
}

/// For an ending that the relay had no say in.
ProcessEvent Pump::ownEnding(const Twine &Why) const {
  return {IsWelcomed ? ProcessEvent::Lost : ProcessEvent::FailedToStart, 0,
          Why.str()};
}

void Pump::obey(const ProcessCommand &Command) {
  if (!Ending)
    Line.mux().post(Command);
  if (!isFatal(Command))
    return;
  bool IsSignal = Command.What == ProcessCommand::Signal;
  SentFatalSignal |= IsSignal;
  if ((!IsSignal || Ending) && !ImpatientSince)
    ImpatientSince = Deadline::Clock::now();

  if (!IsGreeted) {
    GiveUpAt = Deadline::immediate();
  } else if (!IsSignal) {
    Duration Grace(Command.What == ProcessCommand::Terminate ? Command.Value
                                                             : 0);
    GiveUpAt = std::min(
        GiveUpAt,
        Deadline(std::min(Grace, Duration::max() - ConfirmTime) + ConfirmTime));
  }
}

void Pump::obey(const Order &Next) {
  if (const auto *Command = std::get_if<ProcessCommand>(&Next))
    return obey(*Command);
  Line.announceSuspension();
  IsAnnouncing = true;
}

void Pump::hear(Message Letter) {
  if (const auto *Reply = std::get_if<Welcome>(&Letter)) {
    IsWelcomed = true;
    if (Reply->Compresses)
      Line.mux().compress(Request.Compress);
    return Way.welcomed(*Reply, [&](ProcessEvent Event) {
      Shared.FromPump.post(std::move(Event));
    });
  }
  auto &Event = std::get<ProcessEvent>(Letter);
  // Only a carrier knows of queues.
  if (Ending || Event.What < ProcessEvent::Started)
    return;
  if (!Event.isLast())
    return Shared.FromPump.post(std::move(Event));
  if (!Event.Text.empty())
    Event.Text = Way.name() + ": " + Event.Text;
  if (SentFatalSignal && Event.What == ProcessEvent::Signaled &&
      !ImpatientSince)
    ImpatientSince = Deadline::Clock::now();
  Ending = std::move(Event);
}

void Pump::beginWhenReady() {
  // Before that, the time is the carrier's: a login, or a wait in a queue.
  if (Line.mux().isGreeted() && !std::exchange(IsGreeted, true))
    Line.startHeartbeats(Request.HeartbeatTimeout);
  // A launch that fails leaves standard input unread.
  if (!Input || Line.mux().received(FromExecutor).empty())
    return;
  if (Request.Streams.Stdin == StreamKind::Terminal)
    Line.attachKeyboard(std::move(*Input));
  else
    Line.attach(Stdin, std::move(*Input));
  Input.reset();
}

void Pump::handOverOutput(bool Everything) {
  if (Shared.HasOutput && !Everything)
    return;
  for (Stream S : Captured) {
    StringRef Bytes = Line.mux().received(S);
    if (Bytes.empty())
      continue;
    Shared.HasOutput = true;
    Shared.FromPump.post(Output{S, Bytes.str()});
    Line.mux().consume(S, Bytes.size());
  }
}

ProcessEvent Pump::explain(const LinkFailure &Failure) const {
  if (Failure.What != LinkFailure::Garbled)
    return ownEnding("lost the connection to " + Way.name() + ": " +
                     Failure.Why);
  if (!IsGreeted)
    return ownEnding(Way.name() + ": " + Failure.Why);
  return {ProcessEvent::BrokeProtocol, 0,
          "protocol error on the connection to " + Way.name() + ": " +
              Failure.Why};
}

std::optional<Parting> Pump::findParting() {
  if (Ending && Line.hasReceivedAll())
    return Parting::Reported;
  if (const std::optional<LinkFailure> &Failure = Line.failure()) {
    // A status would claim that all the output has arrived.
    if (!Ending || Ending->Text.empty())
      Ending = explain(*Failure);
    return Failure->What == LinkFailure::Cut ? Parting::Cut
                                             : Parting::Abandoned;
  }
  if (Ending && ImpatientSince)
    GiveUpAt = std::max(*ImpatientSince, Line.lastDelivery()) + StallTime;
  if (!GiveUpAt.hasPassed())
    return std::nullopt;
  if (!Ending)
    Ending = ownEnding(Way.name() + (IsGreeted
                                         ? " did not confirm the executor's end"
                                         : " had not answered"));
  return Parting::Abandoned;
}

Parting Pump::converse() {
  for (std::vector<pollfd> Watched;; Watched.clear()) {
    beginWhenReady();
    while (std::optional<Message> Letter = Line.mux().takeMessage())
      hear(std::move(*Letter));
    for (const Order &Next : Shared.ToPump.takeAll())
      obey(Next);
    handOverOutput(/*Everything=*/false);
    Line.flush();
    if (Line.mux().outgoing().empty() && std::exchange(IsAnnouncing, false))
      Shared.Announced.ring();

    Expected<Deadline> Due = Way.serve(Watched, [&](ProcessEvent Event) {
      Shared.FromPump.post(std::move(Event));
    });
    if (!Due) {
      Ending = ownEnding(toString(Due.takeError()));
      return Parting::Abandoned;
    }
    if (std::optional<Parting> How = findParting())
      return *How;
    Watched.push_back({Shared.ToPump.fd(), POLLIN, 0});
    Line.wait(Watched, std::min(*Due, GiveUpAt));
  }
}

/// A slow reader of the program's output may take as long as it likes, as it
/// could natively, unless somebody is waiting for the end.
void Pump::deliverTheRest() {
  handOverOutput(/*Everything=*/true);
  Deadline::Clock::time_point Began = Deadline::Clock::now();
  for (;;) {
    for (const Order &Next : Shared.ToPump.takeAll())
      obey(Next);
    Line.flush();
    bool HasOutput = Line.isDelivering(Stdout) || Line.isDelivering(Stderr);
    if (!HasOutput && !Line.isDelivering(FromExecutor))
      return;
    Deadline Until;
    if (ImpatientSince || !HasOutput || Ending->What == ProcessEvent::Lost)
      Until = std::max(ImpatientSince.value_or(Began), Line.lastDelivery()) +
              StallTime;
    if (Until.hasPassed())
      return;
    Line.wait({{Shared.ToPump.fd(), POLLIN, 0}}, Until);
  }
}

/// Natively the program's own write would have failed. Here it has succeeded,
/// so the program's status can't be the whole story.
void Pump::accountForLostOutput() {
  for (auto [S, Name] :
       {std::pair(Stdout, "output"), std::pair(Stderr, "error")})
    if (std::error_code Code = Line.sinkError(S))
      Ending =
          ProcessEvent{ProcessEvent::Lost, 0,
                       std::string("cannot write the program's standard ") +
                           Name + ": " + Code.message()};
}

void Pump::run() {
  if (Expected<std::unique_ptr<Wire>> Opened =
          Way.open(Shared.Cancelled.fd())) {
    Line.connect(std::move(*Opened));
    Parting How = converse();
    Line.disconnect();
    Ending = Way.close(std::move(*Ending), How);
    deliverTheRest();
    accountForLostOutput();
  } else {
    Ending = ownEnding(toString(Opened.takeError()));
  }
  Shared.FromPump.post(std::move(*Ending));
}

//===----------------------------------------------------------------------===//
// FarSupervisor
//===----------------------------------------------------------------------===//

Error FarSupervisor::start(const LaunchOptions &Options, Descriptor FramesOut,
                           Descriptor FramesIn) {
  auto Work = std::make_unique<Pump>(Shared, *Way);
  if (Error Err =
          Work->prepare(Options, std::move(FramesOut), std::move(FramesIn)))
    return Err;
  // The Pump goes when it is done, and its pipes with it: the end of the
  // frames.
  auto Body = [Work = std::move(Work)]() mutable {
    std::exchange(Work, nullptr)->run();
  };
  return Thread::start("outboard-relay", std::move(Body)).moveInto(Pumping);
}

std::optional<ProcessEvent> FarSupervisor::next(Deadline Until) {
  if (Unread.empty()) {
    pollfd Watched{Shared.FromPump.fd(), POLLIN, 0};
    pollUntil(Watched, Until);
    for (News &Item : Shared.FromPump.takeAll())
      Unread.push_back(std::move(Item));
  }
  if (Unread.empty())
    return std::nullopt;
  News First = std::move(Unread.front());
  Unread.pop_front();
  if (auto *Event = std::get_if<ProcessEvent>(&First))
    return std::move(*Event);

  const auto &Piece = std::get<Output>(First);
  (Piece.From == Stdout ? OnStdout : OnStderr)(Piece.Bytes);
  if (none_of(Unread, [](const News &Item) {
        return std::holds_alternative<Output>(Item);
      })) {
    Shared.HasOutput = false;
    Shared.ToPump.wake();
  }
  return std::nullopt;
}

void FarSupervisor::send(ProcessCommand Command) {
  Shared.ToPump.post(Command);
  if (isFatal(Command))
    Shared.Cancelled.ring();
}

void FarSupervisor::aboutToSuspend() {
  Shared.Announced.clear();
  Shared.ToPump.post(Suspension());
  pollfd Watched{Shared.Announced.fd(), POLLIN, 0};
  pollUntil(Watched, AnnounceTime);
}

Expected<Connection> connectToRelay(std::unique_ptr<Carrier> Way,
                                    const LaunchOptions &Options) {
  SmallVector<Doorbell, 4> Bells;
  while (Bells.size() != 4) {
    Expected<Doorbell> Bell = Doorbell::create();
    if (!Bell)
      return Bell.takeError();
    Bells.push_back(std::move(*Bell));
  }
  Expected<Pipe> Down = Pipe::create();
  if (!Down)
    return Down.takeError();
  Expected<Pipe> Up = Pipe::create();
  if (!Up)
    return Up.takeError();

  Connection Result;
  if (Error Err = DescriptorTransport::create(std::move(Up->Read),
                                              std::move(Down->Write))
                      .moveInto(Result.Frames))
    return Err;
  auto Watcher =
      std::make_unique<FarSupervisor>(std::move(Way), Bells, Options);
  if (Error Err =
          Watcher->start(Options, std::move(Down->Read), std::move(Up->Write)))
    return Err;
  Result.Watcher = std::move(Watcher);
  return Result;
}

} // namespace outboard::relay
