//===- LocalRoute.cpp - An executor on this machine -----------------------===//

#include "Launch/Routes.h"
#include "Process/LocalSupervisor.h"
#include "Process/PipedOutput.h"
#include "Process/Spawn.h"
#include "Transport/DescriptorTransport.h"
#include "Transport/RingTransport.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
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

/// Running a stranger's program to ask would be the very harm, so this looks
/// for the start of what --version prints.
static bool isOutboardExecutor(const std::string &Path) {
  auto File = MemoryBuffer::getFile(Path, /*IsText=*/false,
                                    /*RequiresNullTerminator=*/false);
  constexpr StringRef Mark = "Outboard executor ";
  for (StringRef Rest = File ? (*File)->getBuffer() : ""; !Rest.empty();) {
    Rest = Rest.split(Mark).second;
    // A host holds the mark too, here, but with no version after it.
    if (!Rest.empty() && isDigit(Rest.front()))
      return true;
  }
  return false;
}

Expected<std::string> findExecutor() {
  // Whoever sets the variable wants that executor or an error, not another.
  if (const char *Chosen = std::getenv("OUTBOARD_EXECUTOR"); Chosen && *Chosen)
    return Chosen;

  std::string Program = sys::fs::getMainExecutable("", nullptr);
  std::string Beside = sys::path::parent_path(Program).str();
  std::string Bare = Beside + "/executor";
  std::vector<std::string> Candidates = {Beside + "/outboard-executor", Bare};
  if (OutboardPackagedExecutor)
    Candidates.emplace_back(OutboardPackagedExecutor);

  std::string Places = "\n  $OUTBOARD_EXECUTOR, which is not set";
  for (const std::string &Path : Candidates) {
    bool CanRun = Path != Program && sys::fs::can_execute(Path);
    if (CanRun && (Path != Bare || isOutboardExecutor(Path)))
      return Path;
    Places += "\n  " + Path + (CanRun ? ", which is not Outboard's" : "");
  }
  if (ErrorOr<std::string> OnPath = sys::findProgramByName("outboard-executor"))
    return *OnPath;
  return make_error<ExecutorNotFound>(Places + "\n  outboard-executor on PATH");
}

std::optional<std::string> locateOwnExecutor(const std::string &Given) {
  std::string Path =
      Given.empty() ? expectedToOptional(findExecutor()).value_or("") : Given;
  // A bare name may stand for another file, and a FIFO would block.
  if (StringRef(Path).contains('/') && sys::fs::can_execute(Path) &&
      isOutboardExecutor(Path))
    return Path;
  return std::nullopt;
}

/// A socket serves both directions, and leaves each Out unset.
static Expected<PipePair> createChannel(TransportKind Kind) {
  if (Kind != TransportKind::Socket)
    return PipePair::create();
  Expected<SocketPair> Ends = SocketPair::create(SOCK_STREAM);
  if (!Ends)
    return Ends.takeError();
  return PipePair{{std::move(Ends->Near)}, {std::move(Ends->Far)}};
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

  Expected<PipePair> Ends = createChannel(Options.Transport);
  if (!Ends)
    return Ends.takeError();
  if (Error Err = DescriptorTransport::create(std::move(Ends->Near.In),
                                              std::move(Ends->Near.Out))
                      .moveInto(Route.Wire))
    return Err;
  Expected<std::unique_ptr<PipedOutput>> Output =
      PipedOutput::redirect(Options);
  if (!Output)
    return Output.takeError();
  int TheirOut = Ends->Far.Out ? Ends->Far.Out.get() : Ends->Far.In.get();
  if (Error Err = startLocalExecutor(Options, Ends->Far.In.get(), TheirOut,
                                     std::move(Ring))
                      .moveInto(Route.Watcher))
    return Err;
  if (*Output)
    (*Output)->closeWriteEnds();
  Route.Output = std::move(*Output);
  return Route;
}

} // namespace outboard
