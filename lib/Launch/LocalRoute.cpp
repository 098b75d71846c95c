//===- LocalRoute.cpp - An executor on this machine -----------------------===//

#include "Launch/Routes.h"
#include "Process/LocalSupervisor.h"
#include "Process/Spawn.h"
#include "Transport/DescriptorTransport.h"
#include "Transport/RingTransport.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"

#include <sys/socket.h>

using namespace llvm;

/// Defined, in the embedder's own build, by the CMake package.
extern "C" [[gnu::weak]] const char OutboardPackagedExecutor[];

namespace outboard {

namespace {
class ExecutorNotFound : public ErrorInfo<ExecutorNotFound, ExecFailed> {
public:
  static char ID;
  explicit ExecutorNotFound(std::string Places)
      : ErrorInfo("", ENOENT), Places(std::move(Places)) {}
  void log(raw_ostream &OS) const override {
    OS << "no executor was found; looked for:" << Places;
  }

private:
  std::string Places;
};
char ExecutorNotFound::ID;
} // namespace

Expected<std::string> findExecutor() {
  // Whoever sets the variable wants that executor or an error, not another.
  if (const char *Chosen = std::getenv("OUTBOARD_EXECUTOR"); Chosen && *Chosen)
    return Chosen;

  std::string Program = sys::fs::getMainExecutable("", nullptr);
  std::string Beside = sys::path::parent_path(Program).str();
  std::vector<std::string> Candidates = {Beside + "/outboard-executor",
                                         Beside + "/executor"};
  if (OutboardPackagedExecutor)
    Candidates.emplace_back(OutboardPackagedExecutor);

  std::string Places = "\n  $OUTBOARD_EXECUTOR, which is not set";
  for (const std::string &Path : Candidates) {
    if (Path != Program && sys::fs::can_execute(Path))
      return Path;
    Places += "\n  " + Path;
  }
  if (ErrorOr<std::string> OnPath = sys::findProgramByName("outboard-executor"))
    return *OnPath;
  return make_error<ExecutorNotFound>(Places + "\n  outboard-executor on PATH");
}

namespace {
struct ChannelEnds {
  /// An Out is unset where the In beside it is a socket.
  Descriptor OurIn, OurOut, TheirIn, TheirOut;
};
} // namespace

static Expected<ChannelEnds> createChannel(TransportKind Kind) {
  if (Kind == TransportKind::Socket) {
    Expected<SocketPair> Ends = SocketPair::create(SOCK_STREAM);
    if (!Ends)
      return Ends.takeError();
    return ChannelEnds{.OurIn = std::move(Ends->Near),
                       .TheirIn = std::move(Ends->Far)};
  }
  Expected<Pipe> Up = Pipe::create();
  if (!Up)
    return Up.takeError();
  Expected<Pipe> Down = Pipe::create();
  if (!Down)
    return Down.takeError();
  return ChannelEnds{std::move(Up->Read), std::move(Down->Write),
                     std::move(Down->Read), std::move(Up->Write)};
}

static Expected<Descriptor> addRing(Connection &Route) {
  Expected<Descriptor> Memory = RingTransport::createMemory();
  if (!Memory)
    return Memory;
  if (Error Err = RingTransport::create(*Memory, RingTransport::Controller)
                      .moveInto(Route.Ring))
    return Err;
  return Memory;
}

Expected<Connection> openLocalRoute(const LaunchOptions &Given) {
  LaunchOptions Options = Given;
  if (Options.ExecutorPath.empty())
    if (Error Err = findExecutor().moveInto(Options.ExecutorPath))
      return Err;

  // A bare name is a file here if there is one, and is otherwise sought on
  // PATH.
  if (!StringRef(Options.ExecutorPath).contains('/') &&
      sys::fs::can_execute(Options.ExecutorPath))
    Options.ExecutorPath.insert(0, "./");

  Connection Route;
  Route.RequiresRing = Options.Transport == TransportKind::SharedMemory;
  Descriptor Ring;
  if (Route.RequiresRing || Options.Transport == TransportKind::Auto) {
    Error Err = addRing(Route).moveInto(Ring);
    if (Err && Route.RequiresRing)
      return Err;
    consumeError(std::move(Err));
  }

  Expected<ChannelEnds> Ends = createChannel(Options.Transport);
  if (!Ends)
    return Ends.takeError();
  if (Error Err = DescriptorTransport::create(std::move(Ends->OurIn),
                                              std::move(Ends->OurOut))
                      .moveInto(Route.Frames))
    return Err;
  int TheirOut = Ends->TheirOut ? Ends->TheirOut.get() : Ends->TheirIn.get();
  if (Error Err = startLocalExecutor(Options, Ends->TheirIn.get(), TheirOut,
                                     std::move(Ring))
                      .moveInto(Route.Watcher))
    return Err;
  return Route;
}

} // namespace outboard
