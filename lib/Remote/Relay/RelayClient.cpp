//===- RelayClient.cpp - The controller's end of a relay ------------------===//
///
/// \file
/// Three threads share the work. The connection's own runs the RelayClient, and
/// waits for nothing but poll(), so heartbeats go on whatever the host is
/// doing. One takes events from next(), and one takes output for the host's
/// callbacks, which may be slow. They share only the queues between them.
/// Frames pass through a pair of pipes, as they would to a local executor.
///
//===----------------------------------------------------------------------===//

#include "Remote/Relay/RelayClient.h"
#include "Remote/Relay/ProgramStreams.h"
#include "Remote/Relay/StreamPump.h"
#include "Support/Demangle.h"
#include "Support/Error.h"
#include "System/MessageQueue.h"
#include "System/Signals.h"
#include "System/Thread.h"
#include "Transport/DescriptorTransport.h"

#include <map>
#include <unistd.h>

using namespace llvm;

namespace outboard::relay {

/// How long a relay gets to confirm a SIGKILL.
static constexpr Duration ConfirmTime = 1s;
/// How long a reader may hold up an ending that somebody is waiting for.
static constexpr Duration StallTime = 1s;
/// How long the relay may, with output that may never stop.
static constexpr Duration LastOutputTime = 5s;
/// How long aboutToSuspend() may take.
static constexpr Duration AnnounceTime = 250ms;

/// Past this many, an event for a stop or a continuation replaces the last.
static constexpr size_t MaxUnreadEvents = 4096;

namespace {
struct Suspension {};
struct ForkRequest {
  ProcessCommand Command;
  MemberFiles Files;
};
using ClientRequest = std::variant<ProcessCommand, Suspension, ForkRequest>;

/// What the threads share.
struct ClientQueues {
  MessageQueue<ClientRequest> Requests;
  MessageQueue<ProcessEvent> Events;
  /// Set for good by the first request that ends an executor yet to start.
  EventFD Cancelled;
  /// Set when a Suspension has left, or no longer matters.
  EventFD Announced;
  /// The captured streams, and then nothing, for their end.
  MessageQueue<std::optional<OutputSource::Chunk>> Output;
  /// Whether some of that is still with its callback. One lot at a time is the
  /// back-pressure.
  std::atomic<bool> HasOutput{false};
  std::atomic<bool> RelayHasMembers{false};
};

class FarOutput final : public OutputSource {
public:
  explicit FarOutput(std::shared_ptr<ClientQueues> Shared)
      : Shared(std::move(Shared)) {}

  std::optional<Chunk> read() override;
  void mark(uint64_t Number) override {
    Shared->Output.post({{false, {}, Number}});
  }
  void finish() override { Shared->Output.post(std::nullopt); }

private:
  const std::shared_ptr<ClientQueues> Shared;
  std::deque<std::optional<Chunk>> Unread;
};

class RelayClient {
public:
  RelayClient(ClientQueues &Shared, Carrier &Way) : Shared(Shared), Way(Way) {}

  /// On the host's thread, while its descriptors are sure to be open.
  Error prepare(const LaunchOptions &Options, Descriptor FramesOut,
                Descriptor FramesIn);
  void run();

private:
  Error prepareStreams(const LaunchOptions &Options);
  Shutdown exchange();
  void handle(ClientRequest &Next);
  void fork(ForkRequest &Fork);
  void receiveForMember(ProcessEvent Event);
  Deadline reportEndedMembers();
  void reportFlushes();
  void handle(const ProcessCommand &Command);
  void receive(Message Received);
  void beginWhenReady();
  void handOverOutput(bool Everything);
  std::optional<Shutdown> findShutdown();
  ProcessEvent ownEnding(const Twine &Why) const;
  ProcessEvent explain(const PumpFailure &Failure) const;
  void deliverTheRest();
  void accountForLostOutput();

  ClientQueues &Shared;
  Carrier &Way;
  StreamPump Pump{Side::Controller};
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
  std::optional<Deadline::Clock::time_point> EndRequestedAt;
  bool SentFatalSignal = false;

  struct Member {
    /// Held back until its streams have been delivered.
    std::optional<ProcessEvent> Ending;
    /// If somebody wants the ending, that is only for a while.
    bool IsEndWanted = false;
    Deadline StopWaitingAt;
  };
  std::map<MemberID, Member> Members = {{FirstMember, {}}};

  struct Flush {
    MemberID Member;
    /// Once the relay has answered, what must be delivered first.
    std::optional<StreamPump::Mark> Received;
  };
  std::map<int32_t, Flush> Flushes;
};

class FarSupervisor final : public Supervisor {
public:
  FarSupervisor(std::unique_ptr<Carrier> Way,
                std::shared_ptr<ClientQueues> Queues)
      : Queues(std::move(Queues)), Way(std::move(Way)) {}
  ~FarSupervisor() override { send({ProcessCommand::Kill}); }

  Error start(const LaunchOptions &Options, Descriptor FramesOut,
              Descriptor FramesIn);

  std::optional<ProcessEvent> next(Deadline Until) override;
  void interrupt() override { Shared.Events.wake(); }
  void send(ProcessCommand Command) override;
  bool canFork() const override { return Shared.RelayHasMembers; }
  void fork(ProcessCommand Command, MemberFiles Files) override {
    Shared.Requests.post(ForkRequest{Command, std::move(Files)});
  }
  std::string id() const override { return Way->id(); }
  bool isFar() const override { return true; }
  bool reportsPlace() const override { return true; }
  void aboutToSuspend() override;

private:
  const std::shared_ptr<ClientQueues> Queues;
  ClientQueues &Shared = *Queues;
  const std::unique_ptr<Carrier> Way;
  std::deque<ProcessEvent> Unread;
  Thread ClientThread;
};
} // namespace

/// Whether a process that has set up no handler would end.
static bool isFatal(const ProcessCommand &Command) {
  if (Command.Member)
    return false;
  if (Command.What != ProcessCommand::Signal)
    return Command.What == ProcessCommand::Terminate ||
           Command.What == ProcessCommand::Kill;
  return !is_contained({0, SIGCHLD, SIGCONT, SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU,
                        SIGURG, SIGWINCH},
                       int(Command.Value));
}

//===----------------------------------------------------------------------===//
// RelayClient
//===----------------------------------------------------------------------===//

Error RelayClient::prepareStreams(const LaunchOptions &Options) {
  Request.Streams = describeStreams(Options);
  // Input is sent ahead of any read, which would take the host's own typing.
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
    Pump.attach(S, std::move(*File));
  }
  return Error::success();
}

Error RelayClient::prepare(const LaunchOptions &Options, Descriptor FramesOut,
                           Descriptor FramesIn) {
  Request.Process = Options;
  Request.HeartbeatTimeout =
      std::max(Options.HeartbeatTimeout.value_or(DefaultHeartbeatTimeout),
               LeastHeartbeatTimeout);
  if (Options.Compress != Compression::None) {
    Error Err = Pump.mux().acceptCompression();
    if (Err && Options.Compress == Compression::Zstd)
      return Err;
    if (!errorToBool(std::move(Err)))
      Request.Compress = Options.Compress;
  }
  Pump.attach(ToExecutor, PolledFile(std::move(FramesOut)));
  Pump.attach(FromExecutor, PolledFile(std::move(FramesIn)));
  if (Error Err = prepareStreams(Options))
    return Err;
  // It follows the greeting without waiting for the relay's.
  Pump.mux().post(Request);
  return Error::success();
}

/// For an ending that the relay had no say in.
ProcessEvent RelayClient::ownEnding(const Twine &Why) const {
  return {IsWelcomed ? ProcessEvent::Lost : ProcessEvent::FailedToStart, 0,
          Why.str()};
}

void RelayClient::handle(const ProcessCommand &Command) {
  if (!Ending)
    Pump.mux().post(Command);
  if (Command.What == ProcessCommand::Flush)
    Flushes[int32_t(Command.Value)] = {Command.Member};
  if (auto Found = Members.find(Command.Member);
      Found != Members.end() && (Command.What == ProcessCommand::Kill ||
                                 Command.What == ProcessCommand::Terminate))
    Found->second.IsEndWanted = true;
  if (!isFatal(Command))
    return;
  bool IsSignal = Command.What == ProcessCommand::Signal;
  SentFatalSignal |= IsSignal;
  if ((!IsSignal || Ending) && !EndRequestedAt)
    EndRequestedAt = Deadline::Clock::now();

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

void RelayClient::fork(ForkRequest &Fork) {
  if (Ending)
    return;
  Fork.Command.Files = Fork.Files.mask();
  Pump.mux().post(Fork.Command);
  Members.try_emplace(Fork.Command.Member);
  for (auto [Kind, File] : MemberStreams)
    if (Fork.Files[File])
      Pump.attach({Kind, Fork.Command.Member},
                  PolledFile(std::move(Fork.Files[File])));
}

void RelayClient::receiveForMember(ProcessEvent Event) {
  auto Found = Members.find(Event.Member);
  if (Found == Members.end() || Found->second.Ending)
    return;
  if (!Event.isLast())
    return Shared.Events.post(
        {.What = Event.What, .Value = Event.Value, .Member = Event.Member},
        MaxUnreadEvents);
  Event.Text = abbreviate(Event.Text, 64 << 10);
  Found->second.Ending = std::move(Event);
}

/// Gives when to look again, at the latest.
Deadline RelayClient::reportEndedMembers() {
  Deadline Due;
  for (Member &Each : make_second_range(Members))
    if (Each.Ending && Each.IsEndWanted && Each.StopWaitingAt.isNever())
      Each.StopWaitingAt = StallTime;
  std::erase_if(Members, [&](const auto &Entry) {
    const auto &[ID, Each] = Entry;
    if (!Each.Ending)
      return false;
    if (!Pump.hasPassedOn(ID) && !Each.StopWaitingAt.hasPassed()) {
      Due = std::min(Due, Each.StopWaitingAt);
      return false;
    }
    Pump.close(ID);
    Shared.Events.post(*Each.Ending);
    return true;
  });
  return Due;
}

void RelayClient::reportFlushes() {
  std::erase_if(Flushes, [&](const auto &Entry) {
    const auto &[Number, Each] = Entry;
    bool IsDelivered = Each.Received && Pump.hasPassed(*Each.Received);
    if (IsDelivered)
      Shared.Events.post({ProcessEvent::Flushed, Number});
    return IsDelivered;
  });
}

void RelayClient::handle(ClientRequest &Next) {
  if (auto *Fork = std::get_if<ForkRequest>(&Next))
    return fork(*Fork);
  if (const auto *Command = std::get_if<ProcessCommand>(&Next))
    return handle(*Command);
  Pump.announceSuspension();
  IsAnnouncing = true;
}

void RelayClient::receive(Message Received) {
  if (const auto *Reply = std::get_if<Welcome>(&Received)) {
    IsWelcomed = true;
    if (Reply->Compresses)
      Pump.mux().compress(Request.Compress);
    return Way.welcomed(*Reply, [&](ProcessEvent Event) {
      Shared.Events.post(std::move(Event));
    });
  }
  auto &Event = std::get<ProcessEvent>(Received);
  if (Event.What == ProcessEvent::Flushed) {
    if (auto Found = Flushes.find(Event.Value); Found != Flushes.end())
      Found->second.Received = Pump.markOutput(Found->second.Member);
    return;
  }
  // Only a carrier knows of queues.
  if (Ending || Event.What < ProcessEvent::Started)
    return;
  if (Event.Member)
    return receiveForMember(std::move(Event));
  if (!Event.isLast())
    return Shared.Events.post({Event.What, Event.Value}, MaxUnreadEvents);
  if (!Event.Text.empty())
    Event.Text = Way.name() + ": " + abbreviate(Event.Text, 64 << 10);
  if (SentFatalSignal && Event.What == ProcessEvent::Signaled &&
      !EndRequestedAt)
    EndRequestedAt = Deadline::Clock::now();
  Ending = std::move(Event);
}

void RelayClient::beginWhenReady() {
  // Before that, the time is the carrier's: a login, or a wait in a queue.
  if (Pump.mux().isGreeted() && !std::exchange(IsGreeted, true)) {
    Pump.startHeartbeats(Request.HeartbeatTimeout);
    Shared.RelayHasMembers = Pump.mux().hasMembers();
  }
  // A launch that fails leaves standard input unread.
  if (!Input || Pump.mux().received(FromExecutor).empty())
    return;
  if (Request.Streams.Stdin == StreamKind::Terminal)
    Pump.attachKeyboard(std::move(*Input));
  else
    Pump.attach(Stdin, std::move(*Input));
  Input.reset();
}

void RelayClient::handOverOutput(bool Everything) {
  if (Shared.HasOutput && !Everything)
    return;
  for (Stream S : Captured) {
    StringRef Bytes = Pump.mux().received(S);
    if (Bytes.empty())
      continue;
    Shared.HasOutput = true;
    Shared.Output.post({{S == Stderr, Bytes.str()}});
    Pump.mux().consume(S, Bytes.size());
  }
}

ProcessEvent RelayClient::explain(const PumpFailure &Failure) const {
  if (Failure.What != PumpFailure::Garbled)
    return ownEnding("lost the connection to " + Way.name() + ": " +
                     Failure.Why);
  if (!IsGreeted)
    return ownEnding(Way.name() + ": " + Failure.Why);
  return {ProcessEvent::BrokeProtocol, 0,
          "protocol error on the connection to " + Way.name() + ": " +
              Failure.Why};
}

std::optional<Shutdown> RelayClient::findShutdown() {
  // The relay may have left before it heard of the latest Fork.
  if (Ending && Pump.hasReceivedAll(/*OfMembersToo=*/!Pump.failure()))
    return Shutdown::Reported;
  if (const std::optional<PumpFailure> &Failure = Pump.failure()) {
    // A status would claim that all the output has arrived.
    if (!Ending || Ending->Text.empty())
      Ending = explain(*Failure);
    return Failure->What == PumpFailure::Cut ? Shutdown::Cut
                                             : Shutdown::Abandoned;
  }
  if (Ending && EndRequestedAt)
    GiveUpAt =
        std::min(std::max(*EndRequestedAt, Pump.lastDelivery()) + StallTime,
                 *EndRequestedAt + LastOutputTime);
  if (!GiveUpAt.hasPassed())
    return std::nullopt;
  if (!Ending)
    Ending = ownEnding(Way.name() + (IsGreeted
                                         ? " did not confirm the executor's end"
                                         : " had not answered"));
  return Shutdown::Abandoned;
}

Shutdown RelayClient::exchange() {
  for (std::vector<pollfd> Watched;; Watched.clear()) {
    beginWhenReady();
    while (std::optional<Message> Received = Pump.mux().takeMessage())
      receive(std::move(*Received));
    for (ClientRequest &Next : Shared.Requests.takeAll())
      handle(Next);
    handOverOutput(/*Everything=*/false);
    Pump.flush();
    reportFlushes();
    Deadline MembersDue = reportEndedMembers();
    if (Pump.mux().outgoing().empty() && std::exchange(IsAnnouncing, false))
      Shared.Announced.set();

    Expected<Deadline> Due = Way.serve(Watched, [&](ProcessEvent Event) {
      Shared.Events.post(std::move(Event));
    });
    if (!Due) {
      Ending = ownEnding(toString(Due.takeError()));
      return Shutdown::Abandoned;
    }
    if (std::optional<Shutdown> How = findShutdown())
      return *How;
    Watched.push_back({Shared.Requests.fd(), POLLIN, 0});
    Pump.wait(Watched, std::min({*Due, MembersDue, GiveUpAt}));
  }
}

/// A slow reader of the program's output may take as long as it likes, as it
/// could natively, unless somebody is waiting for the end.
void RelayClient::deliverTheRest() {
  handOverOutput(/*Everything=*/true);
  Deadline::Clock::time_point Began = Deadline::Clock::now();
  for (;;) {
    for (ClientRequest &Next : Shared.Requests.takeAll())
      handle(Next);
    Pump.flush();
    reportEndedMembers();
    bool HasOutput = Pump.isDeliveringAny({Stdout, Stderr});
    if (!HasOutput && !Pump.isDeliveringAny({FromExecutor}))
      return;
    Deadline Until;
    if (EndRequestedAt || !HasOutput || Ending->What == ProcessEvent::Lost ||
        Ending->What == ProcessEvent::BrokeProtocol)
      Until = std::max(EndRequestedAt.value_or(Began), Pump.lastDelivery()) +
              StallTime;
    if (Until.hasPassed())
      return;
    Pump.wait({{Shared.Requests.fd(), POLLIN, 0}}, Until);
  }
}

/// Natively the program's own write would have failed. Here it has succeeded,
/// so the program's status can't be the whole story.
void RelayClient::accountForLostOutput() {
  for (auto [S, Name] :
       {std::pair(Stdout, "output"), std::pair(Stderr, "error")})
    if (std::error_code Code = Pump.sinkError(S))
      Ending =
          ProcessEvent{ProcessEvent::Lost, 0,
                       std::string("cannot write the program's standard ") +
                           Name + ": " + Code.message()};
}

void RelayClient::run() {
  if (Expected<std::unique_ptr<ByteStream>> Opened =
          Way.open(Shared.Cancelled.fd())) {
    Pump.connect(std::move(*Opened));
    Shutdown How = exchange();
    Pump.disconnect();
    Ending = Way.close(std::move(*Ending), How);
    deliverTheRest();
    accountForLostOutput();
  } else {
    Ending = ownEnding(toString(Opened.takeError()));
  }
  Shared.Events.post(std::move(*Ending));
}

//===----------------------------------------------------------------------===//
// FarSupervisor
//===----------------------------------------------------------------------===//

Error FarSupervisor::start(const LaunchOptions &Options, Descriptor FramesOut,
                           Descriptor FramesIn) {
  auto Work = std::make_unique<RelayClient>(Shared, *Way);
  if (Error Err =
          Work->prepare(Options, std::move(FramesOut), std::move(FramesIn)))
    return Err;
  // The RelayClient goes when it is done, and its pipes with it: the end of the
  // frames.
  auto Body = [Work = std::move(Work)]() mutable {
    std::exchange(Work, nullptr)->run();
  };
  return Thread::start("outboard-relay", std::move(Body))
      .moveInto(ClientThread);
}

std::optional<ProcessEvent> FarSupervisor::next(Deadline Until) {
  if (Unread.empty()) {
    pollfd Watched{Shared.Events.fd(), POLLIN, 0};
    pollUntil(Watched, Until);
    append_range(Unread, Shared.Events.takeAll());
  }
  if (Unread.empty())
    return std::nullopt;
  ProcessEvent First = std::move(Unread.front());
  Unread.pop_front();
  return First;
}

std::optional<OutputSource::Chunk> FarOutput::read() {
  while (Unread.empty()) {
    Shared->HasOutput = false;
    Shared->Requests.wake();
    pollfd Watched{Shared->Output.fd(), POLLIN, 0};
    pollUntil(Watched, Deadline::never());
    move(Shared->Output.takeAll(), std::back_inserter(Unread));
  }
  std::optional<Chunk> First = std::move(Unread.front());
  Unread.pop_front();
  return First;
}

void FarSupervisor::send(ProcessCommand Command) {
  Shared.Requests.post(Command);
  if (isFatal(Command))
    Shared.Cancelled.set();
}

void FarSupervisor::aboutToSuspend() {
  Shared.Announced.clear();
  Shared.Requests.post(Suspension());
  pollfd Watched{Shared.Announced.fd(), POLLIN, 0};
  pollUntil(Watched, AnnounceTime);
}

Expected<Connection> connectToRelay(std::unique_ptr<Carrier> Way,
                                    const LaunchOptions &Options) {
  SmallVector<EventFD, 5> Events;
  while (Events.size() != 5) {
    Expected<EventFD> Event = EventFD::create();
    if (!Event)
      return Event.takeError();
    Events.push_back(std::move(*Event));
  }
  Expected<PipePair> Pipes = PipePair::create(Pipe::createWide);
  if (!Pipes)
    return Pipes.takeError();

  Connection Result;
  if (Error Err = DescriptorTransport::create(std::move(Pipes->Near.In),
                                              std::move(Pipes->Near.Out))
                      .moveInto(Result.Wire))
    return Err;
  std::shared_ptr<ClientQueues> Queues(
      new ClientQueues{MessageQueue<ClientRequest>(std::move(Events[0])),
                       MessageQueue<ProcessEvent>(std::move(Events[1])),
                       std::move(Events[2]), std::move(Events[3]),
                       decltype(ClientQueues::Output)(std::move(Events[4]))});
  if (Options.OnStdout || Options.OnStderr)
    Result.Output = std::make_shared<FarOutput>(Queues);
  auto Watcher = std::make_unique<FarSupervisor>(std::move(Way), Queues);
  if (Error Err = Watcher->start(Options, std::move(Pipes->Far.In),
                                 std::move(Pipes->Far.Out)))
    return Err;
  Result.Watcher = std::move(Watcher);
  return Result;
}

} // namespace outboard::relay
