// An executor of one's own, on a transport of one's own. The program forks: the
// child serves, and offers a function of its own to the parent's JIT.

#include <outboard/LLJIT.h>
#include <outboard/Serve.h>

#include <llvm/AsmParser/Parser.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/TargetSelect.h>

#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace llvm;
using outboard::Deadline;
using outboard::Transfer;

static const ExitOnError Check("own-executor: ");

namespace {
class SocketTransport final : public outboard::Transport {
public:
  explicit SocketTransport(int Socket) : Socket(Socket) {}
  ~SocketTransport() override { ::close(Socket); }

  Expected<Transfer> read(MutableArrayRef<char> To, Deadline Until) override {
    return transfer(POLLIN, Until, [&] {
      return ::recv(Socket, To.data(), To.size(), MSG_DONTWAIT);
    });
  }
  Expected<Transfer> write(ArrayRef<char> From, Deadline Until) override {
    return transfer(POLLOUT, Until, [&] {
      return ::send(Socket, From.data(), From.size(),
                    MSG_DONTWAIT | MSG_NOSIGNAL);
    });
  }
  // Unlike close(), this wakes a thread that is in poll().
  void shutdown() override { ::shutdown(Socket, SHUT_RDWR); }

private:
  Expected<Transfer> transfer(short Event, Deadline Until,
                              function_ref<ssize_t()> Try) {
    for (;;) {
      ssize_t Bytes = Try();
      if (Bytes > 0)
        return Transfer::moved(Bytes);
      if (Bytes == 0 || errno == EPIPE || errno == ECONNRESET)
        return Transfer::closed();
      if (errno != EAGAIN && errno != EINTR)
        return errorCodeToError(errnoAsErrorCode());
      if (Until.hasPassed())
        return Transfer::timedOut();
      int64_t Left = Until.remaining().count();
      timespec Timeout{Left / 1'000'000'000, Left % 1'000'000'000};
      pollfd Wanted{Socket, Event, 0};
      ::ppoll(&Wanted, 1, Until.isNever() ? nullptr : &Timeout, nullptr);
    }
  }

  const int Socket;
};
} // namespace

static double readSensor(int Channel) { return 20.5 + Channel; }

static void runExecutor(int Socket) {
  outboard::ServeOptions Options;
  Options.BootstrapSymbols["sensor"] = reinterpret_cast<void *>(readSensor);
  Check(outboard::serve(std::make_unique<SocketTransport>(Socket), Options));
}

static constexpr char Source[] = R"(
  @reads = thread_local global i32 0
  define double @next(ptr %sensor) {
    %channel = atomicrmw add ptr @reads, i32 1 monotonic
    %value = call double %sensor(i32 %channel)
    ret double %value
  })";

static void runController(int Socket) {
  InitializeNativeTarget();
  InitializeNativeTargetAsmPrinter();
  auto Remote =
      Check(outboard::connect(std::make_unique<SocketTransport>(Socket)));
  orc::ExecutorAddr Sensor;
  Check(Remote->getBootstrapSymbols({{Sensor, "sensor"}}));

  orc::LLJITBuilder Builder;
  Check(outboard::configure(Builder, std::move(Remote)));
  auto JIT = Check(Builder.create());
  auto Context = std::make_unique<LLVMContext>();
  SMDiagnostic Problem;
  auto Module = parseAssemblyString(Source, Problem, *Context);
  Check(JIT->addIRModule({std::move(Module), std::move(Context)}));

  auto Next = Check(outboard::lookup<double(void *)>(*JIT, "next"));
  for (int I = 0; I != 2; ++I)
    std::printf("the sensor reads %.1f\n", Check(Next(Sensor)));
}

int main() {
  int Sockets[2];
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, Sockets) != 0)
    Check(errorCodeToError(errnoAsErrorCode()));
  pid_t Child = ::fork();
  if (Child < 0)
    Check(errorCodeToError(errnoAsErrorCode()));
  if (Child == 0) {
    ::close(Sockets[0]);
    runExecutor(Sockets[1]);
    return 0;
  }
  ::close(Sockets[1]);
  runController(Sockets[0]);
  int Status = 0;
  return ::waitpid(Child, &Status, 0) == Child && Status == 0 ? 0 : 1;
}
