//===- Server.cpp - What writing 64 MiB to a server costs -----------------===//

#include "Harness.h"
#include "Process/ChildProcess.h"
#include "System/Socket.h"

#include "llvm/Support/FileSystem.h"

#include <fcntl.h>
#include <random>
#include <thread>
#include <unistd.h>

using namespace llvm;
using namespace llvm::orc;
using namespace outboard;
using namespace outboard::bench;

namespace {
/// `executor --listen`, on loopback and with a key of its own.
class LoopbackServer {
public:
  LoopbackServer() {
    Must(errorCodeToError(sys::fs::createUniqueDirectory("outboard", Home)));
    Route.KeyFile = (Home + "/key").str();
    SpawnRequest Request{.Arguments = {OUTBOARD_EXECUTOR,
                                       "--listen=127.0.0.1:0",
                                       "--key-file=" + Route.KeyFile},
                         .Streams = {0, 1, Log.Write.get()}};
    Process = Must(ChildProcess::start(Request));
    Log.Write.reset();
    std::string Said;
    auto Rest = [&] { return StringRef(Said).split("listening on ").second; };
    for (char Byte = 0; !Rest().ends_with("\n"); Said += Byte)
      if (::read(Log.Read.get(), &Byte, 1) != 1)
        Must(createStringError("the server did not start: " + Said));
    Route.Connect = Rest().trim();
  }
  ~LoopbackServer() { std::ignore = sys::fs::remove_directories(Home); }

  outboard::LaunchOptions Route;

private:
  SmallString<128> Home;
  outboard::Pipe Log = Must(outboard::Pipe::create());
  std::unique_ptr<ChildProcess> Process;
};

/// A connection whose other end fills a buffer, and then answers with a byte.
class PlainTCP {
public:
  explicit PlainTCP(size_t Size) {
    Endpoint Where{"127.0.0.1"};
    Listener Port = Must(Listener::open(Where, Must(resolve(Where))));
    Where.Port = Port.port();
    Near = Must(connectToAny(Must(resolve(Where)), -1));
    Reader = std::jthread([Far = Must(Port.accept()).Socket, Size] {
      makeBlocking(Far);
      std::vector<char> To(Size);
      while (::recv(Far.get(), To.data(), Size, MSG_WAITALL) == ssize_t(Size))
        ::send(Far.get(), "", 1, 0);
    });
    makeBlocking(Near);
  }

  void write(ArrayRef<char> Bytes) const {
    char Answer = 0;
    if (::send(Near.get(), Bytes.data(), Bytes.size(), 0) !=
            ssize_t(Bytes.size()) ||
        ::recv(Near.get(), &Answer, 1, 0) != 1)
      Must(createStringError("the plain connection failed"));
  }

private:
  static void makeBlocking(const Descriptor &Socket) {
    ::fcntl(Socket.get(), F_SETFL, 0);
  }

  std::jthread Reader;
  Descriptor Near;
};
} // namespace

static void writeToServer(benchmark::State &S) {
  std::vector<char> Noise(64 << 20);
  std::generate(Noise.begin(), Noise.end(),
                std::mt19937(std::random_device()()));
  LoopbackServer Server;
  std::unique_ptr<RemoteExecutor> Remote = Must(launch(Server.Route));
  tpctypes::BufferWrite Write(kernel(*Remote, "LargeBuffer"), Noise);
  std::shared_ptr<MemoryAccess> Memory = memoryOf(*Remote);
  PlainTCP Plain(Noise.size());
  compare(
      S, "ours", [&] { Must(Memory->writeBuffers(Write)); }, "tcp",
      [&] { Plain.write(Noise); }, 1);
  Must(Remote->disconnect());
}
BENCHMARK(writeToServer)->Name("server")->Iterations(5);
