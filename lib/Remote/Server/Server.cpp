//===- Server.cpp - `executor --listen` -----------------------------------===//

#include "Remote/Server/Server.h"
#include "Remote/Relay/Relay.h"
#include "Remote/Server/TLS.h"
#include "Support/ByteQueue.h"
#include "Support/Error.h"
#include "Support/SPS.h"
#include "Support/Units.h"
#include "System/Limits.h"
#include "System/Signals.h"

#include "llvm/ADT/StringExtras.h"

#include <list>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace llvm;

namespace outboard::relay {

static constexpr Duration HandshakeTime = 5s;
static constexpr size_t MaxHandshakes = 128;
/// Few enough that a flood can't push a newcomer out before it has been read.
static constexpr unsigned MaxAcceptsInARow = 8;
/// How long to leave the port alone when descriptors or memory have run out.
static constexpr Duration AcceptRest = 100ms;
/// How long relays get to end their sessions when the server stops.
static constexpr Duration WindDownTime = 3s;
static constexpr size_t MaxLogBacklogBytes = 1 << 20;

namespace {
/// Standard error. A reader that stalls loses lines, rather than stop the
/// server.
class Log {
public:
  explicit Log(PolledFile File) : File(std::move(File)) {}

  void line(const Twine &Text) {
    if (Backlog.size() > MaxLogBacklogBytes) {
      ++LinesLost;
      return;
    }
    if (LinesLost)
      Backlog.append(utostr(std::exchange(LinesLost, 0)) +
                     " lines were lost\n");
    Backlog.append((Text + "\n").str());
    flush();
  }

  void flush() {
    while (!Backlog.empty()) {
      Transfer Sent = expectedToOptional(File.write(Backlog.bytes()))
                          .value_or(Transfer::closed());
      if (!Sent.Closed && !Sent.Bytes)
        return;
      Backlog.drop(Sent.Closed ? Backlog.size() : Sent.Bytes);
    }
  }

  pollfd watch() const {
    return {Backlog.empty() ? -1 : File.fd(), POLLOUT, 0};
  }

private:
  PolledFile File;
  ByteQueue Backlog;
  uint64_t LinesLost = 0;
};

struct Handshake {
  std::unique_ptr<TLSStream> Secured;
  Endpoint Peer;
  Deadline GiveUpAt = HandshakeTime;
  short Awaited = POLLIN;
};

struct RelayProcess {
  /// Such as "session 7 from 10.0.0.2:40112".
  std::string Name;
  Deadline::Clock::time_point Began = Deadline::Clock::now();
  /// Whether it counts against MaxSessions. Its relay may last a little longer.
  bool IsLive = true;
};

class Server {
public:
  Server(const ServerOptions &Options, Ceiling Imposed,
         std::unique_ptr<TLSContext> TLS, Listener Port, Descriptor Signals,
         SocketPair Endings, Log &Lines)
      : Options(Options), Imposed(std::move(Imposed)), TLS(std::move(TLS)),
        Port(std::move(Port)), Signals(std::move(Signals)),
        Endings(std::move(Endings)), Lines(Lines) {}

  void run();

private:
  void step();
  void acceptSome();
  void makeRoom();
  bool advance(Handshake &Pending);
  void drop(const Handshake &Pending, const Twine &Why);
  void startSession(Handshake &Done);
  [[noreturn]] void becomeRelay(std::unique_ptr<TLSStream> Secured,
                                pid_t Parent, std::string Refusal);
  void takeEndings();
  void endSession(RelayProcess &Over, const Twine &How);
  void takeSignals();
  void stop();
  void signalRelays(int Signal);

  const ServerOptions &Options;
  const Ceiling Imposed;
  std::unique_ptr<TLSContext> TLS;
  /// Unset once the server is stopping.
  std::optional<Listener> Port;
  Descriptor Signals;
  /// Each relay sends its pid and its session's ending to Far.
  SocketPair Endings;
  Log &Lines;

  /// Oldest first.
  std::list<Handshake> Handshakes;
  std::map<pid_t, RelayProcess> Relays;
  uint64_t SessionCount = 0;
  Deadline AcceptAt = Deadline::immediate(), KillAt;
};
} // namespace

//===----------------------------------------------------------------------===//
// Strangers
//===----------------------------------------------------------------------===//

void Server::drop(const Handshake &Pending, const Twine &Why) {
  Lines.line("dropped a connection from " + Pending.Peer.str() + ": " + Why);
}

/// Turning newcomers away would let idle connections keep everyone out. So one
/// of those goes instead: a stray if there is any, from the host that has most.
void Server::makeRoom() {
  std::map<std::string, unsigned> FromHost;
  for (const Handshake &Pending : Handshakes)
    ++FromHost[Pending.Peer.Host];
  auto Rank = [&](const Handshake &Pending) {
    return std::pair(FromHost[Pending.Peer.Host],
                     !Pending.Secured->wasOfferedKey());
  };
  auto Worst =
      max_element(Handshakes, [&](const Handshake &L, const Handshake &R) {
        return Rank(L) < Rank(R);
      });
  drop(*Worst, "too many have yet to finish their handshakes");
  Handshakes.erase(Worst);
}

void Server::acceptSome() {
  size_t Limit =
      std::clamp<size_t>(softLimit(RLIMIT_NOFILE) / 2, 1, MaxHandshakes);

  for (unsigned Count = 0; Count != MaxAcceptsInARow; ++Count) {
    Expected<AcceptedSocket> New = Port->accept();
    if (!New) {
      Lines.line(toString(New.takeError()));
      AcceptAt = AcceptRest;
      if (!Handshakes.empty())
        makeRoom();
      return;
    }
    if (!New->Socket)
      return;
    Handshake Pending{.Peer = New->Peer.endpoint()};
    if (Error Err =
            TLS->wrap(std::move(New->Socket)).moveInto(Pending.Secured)) {
      drop(Pending, toString(std::move(Err)));
      continue;
    }
    if (Handshakes.size() >= Limit)
      makeRoom();
    Handshakes.push_back(std::move(Pending));
  }
}

/// False once the handshake is over, one way or the other.
bool Server::advance(Handshake &Pending) {
  if (Error Err = Pending.Secured->handshake().moveInto(Pending.Awaited)) {
    drop(Pending, toString(std::move(Err)));
    return false;
  }
  if (!Pending.Awaited)
    startSession(Pending);
  return Pending.Awaited;
}

//===----------------------------------------------------------------------===//
// Sessions
//===----------------------------------------------------------------------===//

/// Heartbeats rest while a controller is suspended, but its kernel still
/// answers.
static void keepAlive(int Socket) {
  auto Set = [&](int Level, int Option, int Value) {
    ::setsockopt(Socket, Level, Option, &Value, sizeof(Value));
  };
  Set(SOL_SOCKET, SO_KEEPALIVE, true);
  Set(IPPROTO_TCP, TCP_KEEPIDLE, 60);
  Set(IPPROTO_TCP, TCP_KEEPINTVL, 10);
  Set(IPPROTO_TCP, TCP_KEEPCNT, 6);
}

static std::string describeEnding(const ProcessEvent &Event) {
  if (Event.What == ProcessEvent::Exited)
    return "exited with status " + itostr(Event.Value);
  if (!Event.Syscall.empty())
    return "made a forbidden system call: " + Event.Syscall;
  if (Event.What == ProcessEvent::Signaled)
    return "killed by " + signalName(Event.Value);
  // It may quote what the controller sent.
  std::string Printable;
  raw_string_ostream(Printable).write_escaped(
      StringRef(Event.Text).take_front(500));
  return Printable;
}

void Server::becomeRelay(std::unique_ptr<TLSStream> Secured, pid_t Parent,
                         std::string Refusal) {
  ::prctl(PR_SET_PDEATHSIG, SIGTERM);
  if (::getppid() != Parent)
    ::_exit(1);
  ::prctl(PR_SET_NAME, "outboard-relay");
  // Copies would keep the port taken, and dropped connections open.
  Port.reset();
  Handshakes.clear();
  Signals.reset();
  Endings.Near.reset();
  keepAlive(Secured->readFD());

  auto ReportEnding = [this](const ProcessEvent &Event) {
    std::string Packet =
        encodeSPS<int32_t, sps::SPSString>(::getpid(), describeEnding(Event));
    ::send(Endings.Far.get(), Packet.data(), Packet.size(),
           MSG_NOSIGNAL | MSG_DONTWAIT);
  };
  runRelay(std::move(Secured), {.ExecutorPath = Options.ExecutorPath,
                                .SessionTimeout = Options.SessionTimeout,
                                .Refusal = std::move(Refusal),
                                .IsInServer = true,
                                .Job = Options.Job,
                                .Imposed = Imposed,
                                .OnEnd = ReportEnding});
  ::_exit(0);
}

void Server::startSession(Handshake &Done) {
  // This controller may have waited for the session that is in here to end.
  takeEndings();
  size_t Live =
      count_if(Relays, [](const auto &Entry) { return Entry.second.IsLive; });
  std::string Refusal;
  if (Options.MaxSessions && Live >= *Options.MaxSessions)
    Refusal = "the server is full: it has as many sessions as --max-sessions=" +
              utostr(*Options.MaxSessions) + " allows; try again later";

  pid_t Self = ::getpid(), Pid = ::fork();
  if (Pid == 0)
    becomeRelay(std::move(Done.Secured), Self, Refusal);
  if (Pid < 0)
    return drop(Done, toString(systemError("cannot start a relay")));
  RelayProcess &New = Relays[Pid];
  New.Name = "session " + utostr(++SessionCount) + " from " + Done.Peer.str();
  New.IsLive = Refusal.empty();
  if (New.IsLive)
    Lines.line(New.Name + " started");
  else
    Lines.line(New.Name + " refused: " + Refusal);
}

void Server::endSession(RelayProcess &Over, const Twine &How) {
  if (!std::exchange(Over.IsLive, false))
    return;
  Duration Lasted = std::chrono::round<std::chrono::milliseconds>(
      Deadline::Clock::now() - Over.Began);
  Lines.line(Over.Name + " ended after " + formatDuration(Lasted) + ": " + How);
}

void Server::takeEndings() {
  char Packet[4096];
  for (ssize_t Size; (Size = ::recv(Endings.Near.get(), Packet, sizeof(Packet),
                                    MSG_DONTWAIT)) > 0;) {
    int32_t Pid = 0;
    std::string How;
    if (decodeSPS<int32_t, sps::SPSString>(ArrayRef(Packet, Size), Pid, How) &&
        Relays.count(Pid))
      endSession(Relays[Pid], How);
  }
}

//===----------------------------------------------------------------------===//
// The loop
//===----------------------------------------------------------------------===//

void Server::signalRelays(int Signal) {
  for (pid_t Pid : make_first_range(Relays))
    ::kill(Pid, Signal);
}

void Server::stop() {
  Port.reset();
  Handshakes.clear();
  signalRelays(SIGTERM);
  KillAt = WindDownTime;
}

void Server::takeSignals() {
  while (int Signal = nextSignal(Signals))
    if (Signal != SIGCHLD && Port) {
      Lines.line("stopping on " + signalName(Signal));
      stop();
    }
  int Status = 0;
  for (pid_t Pid; (Pid = ::waitpid(-1, &Status, WNOHANG)) > 0;) {
    takeEndings();
    // As a container's first process, the server also inherits orphans.
    if (auto Gone = Relays.extract(Pid))
      endSession(Gone.mapped(),
                 WIFSIGNALED(Status)
                     ? "its relay was killed by " + signalName(WTERMSIG(Status))
                     : "its relay did not say how");
  }
}

void Server::step() {
  std::vector<pollfd> Watched;
  Watched.reserve(Handshakes.size());
  for (const Handshake &Pending : Handshakes)
    Watched.push_back({Pending.Secured->readFD(), Pending.Awaited, 0});
  append_values(Watched, pollfd{Signals.get(), POLLIN, 0},
                pollfd{Endings.Near.get(), POLLIN, 0}, Lines.watch());
  bool Accepts = AcceptAt.hasPassed();
  if (Port && Accepts)
    Port->watch(Watched);
  Deadline Until = Accepts ? KillAt : std::min(KillAt, AcceptAt);
  pollUntil(Watched, Handshakes.empty()
                         ? Until
                         : std::min(Until, Handshakes.front().GiveUpAt));

  const pollfd *Polled = Watched.data();
  for (auto Pending = Handshakes.begin(); Pending != Handshakes.end();
       ++Polled) {
    bool GoesOn = !Polled->revents || advance(*Pending);
    if (GoesOn && Pending->GiveUpAt.hasPassed()) {
      drop(*Pending, "no handshake within " + formatDuration(HandshakeTime));
      GoesOn = false;
    }
    Pending = GoesOn ? std::next(Pending) : Handshakes.erase(Pending);
  }
  takeEndings();
  takeSignals();
  if (Port && Accepts)
    acceptSome();
  if (KillAt.hasPassed()) {
    signalRelays(SIGKILL);
    KillAt = Deadline::never();
  }
  Lines.flush();
}

void Server::run() {
  while (Port || !Relays.empty())
    step();
}

static Expected<Descriptor> takeServerSignals() {
  ::signal(SIGCHLD, SIG_DFL);
  sigset_t Wanted = signalSet({SIGCHLD, SIGTERM, SIGPIPE});
  ::pthread_sigmask(SIG_BLOCK, &Wanted, nullptr);
  sigdelset(&Wanted, SIGPIPE);
  // Under nohup, for one, these are meant to go unheard.
  for (int Signal : {SIGHUP, SIGINT}) {
    struct sigaction Inherited = {};
    if (::sigaction(Signal, nullptr, &Inherited) == 0 &&
        Inherited.sa_handler != SIG_IGN)
      sigaddset(&Wanted, Signal);
  }
  return takeSignals(Wanted);
}

static Expected<Listener> listenAt(const Endpoint &Where) {
  Expected<std::vector<SocketAddress>> Addresses = resolve(Where);
  if (!Addresses)
    return Addresses.takeError();
  return Listener::open(Where, *Addresses);
}

Error runServer(const ServerOptions &Options) {
  Expected<Descriptor> Signals = takeServerSignals();
  if (!Signals)
    return Signals.takeError();
  Expected<PolledFile> LogFile =
      PolledFile::borrow(STDERR_FILENO, PolledFile::Writing);
  if (!LogFile)
    return LogFile.takeError();
  bool IsNewKey = false;
  Expected<Key> Secret = Key::readOrCreate(Options.KeyFile, IsNewKey);
  if (!Secret)
    return Secret.takeError();
  Ceiling Imposed{Options.Sandbox, Secret->Path};
  if (Error Err = Options.Settle(Imposed))
    return Err;
  Expected<std::unique_ptr<TLSContext>> TLS =
      TLSContext::create(Side::Relay, *Secret);
  if (!TLS)
    return TLS.takeError();
  Expected<SocketPair> Endings = SocketPair::create(SOCK_SEQPACKET);
  if (!Endings)
    return Endings.takeError();
  Expected<Listener> Port = listenAt(Options.Address);
  if (!Port)
    return Port.takeError();

  // Scripts wait for this line, so it comes first.
  Log Lines(std::move(*LogFile));
  Lines.line("listening on " +
             Endpoint{Options.Address.Host, Port->port()}.str());
  if (IsNewKey)
    Lines.line("created the key file " + Secret->Path +
               "; copy it to each controller's machine");
  Server(Options, std::move(Imposed), std::move(*TLS), std::move(*Port),
         std::move(*Signals), std::move(*Endings), Lines)
      .run();
  return Error::success();
}

} // namespace outboard::relay
