//===- Hostile.cpp - A session whose executor lies ------------------------===//
///
/// \file
/// A real JIT drives a real, confined executor, so that every kind of message
/// comes up. On their way into the ring the executor's frames are changed, and
/// then the ring is, under its reader. $OUTBOARD_EXECUTOR must have no
/// sanitizer.
///
//===----------------------------------------------------------------------===//

#include "Launch/Routes.h"
#include "Orc/ExecutorAccess.h"
#include "Protocol/FrameDecoder.h"
#include "System/Time.h"
#include "Transport/RingTransport.h"
#include "outboard/Buffers.h"
#include "outboard/LLJIT.h"

#include "llvm/Support/TargetSelect.h"

#include <fcntl.h>
#include <fuzzer/FuzzedDataProvider.h>
#include <thread>

using namespace llvm;
using namespace outboard;

namespace {
struct Lie {
  enum Kind {
    Overwrite,
    Resize,
    InHeader,
    Repeat,
    AsCall,
    Drop,
    Scribble,
    kMaxValue = Scribble
  };

  Kind What;
  /// Which of the executor's frames it is about.
  unsigned Frame;
  size_t Offset;
  std::string Bytes;
};

/// Passes frames between a real executor and the ring that the session reads.
class Impostor {
public:
  Impostor(ring::Region &Shared, std::unique_ptr<Transport> Real,
           std::vector<Lie> Lies)
      : Shared(Shared), Ring(Shared, RingTransport::Executor),
        Real(std::move(Real)), Lies(std::move(Lies)) {}
  ~Impostor() {
    Ring.shutdown();
    Real->shutdown();
    Inward.join();
    Outward.join();
  }

private:
  static size_t take(Transport &From, MutableArrayRef<char> Space) {
    return expectedToOptional(From.read(Space, Deadline::never()))
        .value_or(Transfer())
        .Bytes;
  }
  static void give(Transport &To, StringRef Bytes) {
    for (size_t Count = 1; Count && !Bytes.empty();
         Bytes = Bytes.drop_front(Count))
      Count = expectedToOptional(
                  To.write({Bytes.data(), Bytes.size()}, Deadline::never()))
                  .value_or(Transfer())
                  .Bytes;
  }

  void passOutward() {
    char Space[4096];
    while (size_t Count = take(Ring, Space))
      give(*Real, {Space, Count});
  }
  void passInward();
  void tell(unsigned Number, const Frame &True);
  void scribble(const Lie &Each);

  ring::Region &Shared;
  RingTransport Ring;
  const std::unique_ptr<Transport> Real;
  const std::vector<Lie> Lies;
  std::thread Inward{&Impostor::passInward, this},
      Outward{&Impostor::passOutward, this};
};
} // namespace

static void overwrite(MutableArrayRef<char> Bytes, const Lie &Each) {
  if (!Bytes.empty())
    for (auto [From, To] :
         zip(Each.Bytes, Bytes.drop_front(Each.Offset % Bytes.size())))
      To ^= From;
}

/// The session is reading meanwhile, most likely these very cells.
void Impostor::scribble(const Lie &Each) {
  ring::Lane &Lane = Shared.ToController;
  if (Each.Offset % 4 == 0)
    return overwrite({reinterpret_cast<char *>(&Shared.ToExecutor.Consumed), 8},
                     Each);
  if (Each.Offset % 4 == 1)
    return overwrite({Lane.Bulk, 16384}, Each);
  overwrite(
      {reinterpret_cast<char *>(&Lane.Cells[Each.Frame + Each.Offset % 2]),
       sizeof(ring::Cell)},
      {.Offset = Each.Offset / 4, .Bytes = Each.Bytes});
}

void Impostor::tell(unsigned Number, const Frame &True) {
  auto Mine = make_filter_range(
      Lies, [&](const Lie &Each) { return Each.Frame == Number; });
  FrameHeader Header = True;
  MutableArrayRef<char> HeaderBytes(reinterpret_cast<char *>(&Header),
                                    sizeof(Header));
  std::string Payload(True.Payload.data(), True.Payload.size());
  size_t Copies = 1;
  for (const Lie &Each : Mine) {
    if (Each.What == Lie::Overwrite)
      overwrite({Payload.data(), Payload.size()}, Each);
    if (Each.What == Lie::Resize)
      Payload = Payload.substr(0, Each.Offset) + Each.Bytes;
    Header.Size = sizeof(Header) + Payload.size();
    if (Each.What == Lie::InHeader)
      overwrite(HeaderBytes, Each);
    if (Each.What == Lie::Repeat || Each.What == Lie::Drop)
      Copies = Each.What == Lie::Drop ? 0 : Each.Offset % 64;
    if (Each.What == Lie::AsCall) {
      FrameHeader Call{sizeof(Call) + Each.Bytes.size(), Opcode::CallWrapper,
                       1000 + Number, Each.Offset % 8};
      give(Ring, std::string(reinterpret_cast<char *>(&Call), sizeof(Call)) +
                     Each.Bytes);
    }
  }
  while (Copies--)
    give(Ring, std::string(HeaderBytes.begin(), HeaderBytes.end()) + Payload);
  for (const Lie &Each : Mine)
    if (Each.What == Lie::Scribble)
      scribble(Each);
}

void Impostor::passInward() {
  FrameDecoder Decoder(1 << 20);
  unsigned Number = 0;
  for (Frame Next;;) {
    std::optional<bool> IsWhole = expectedToOptional(Decoder.next(Next));
    if (IsWhole == true)
      tell(Number++, Next);
    else if (size_t Count = IsWhole ? take(*Real, Decoder.space()) : 0)
      Decoder.commit(Count);
    else
      return Ring.shutdown();
  }
}

/// What an embedder does. It goes on after a failure.
static Error useJIT(std::unique_ptr<RemoteExecutor> Owned) {
  static constexpr char Guest[] = {
#include "Guest.inc"
  };
  RemoteExecutor &Remote = *Owned;
  orc::LLJITBuilder Builder;
  if (Error Err = configure(Builder, std::move(Owned)))
    return Err;
  auto Made = Builder.create();
  if (!Made)
    return Made.takeError();
  orc::LLJIT &JIT = **Made;
  JIT.getExecutionSession().setErrorReporter(consumeError);
  orc::ResourceTrackerSP Code = JIT.getMainJITDylib().createResourceTracker();
  Error Failures = Error::success();
  auto Try = [&](Error Err) {
    Failures = joinErrors(std::move(Failures), std::move(Err));
  };
  Try(expose(JIT, "twice", [](unsigned Number) { return 2 * Number; }));
  Try(expose(JIT, "measure",
             [](StringRef Text) { return int(Text.count('e')); }));
  Try(JIT.addObjectFile(
      Code, MemoryBuffer::getMemBufferCopy({Guest, sizeof(Guest)})));
  Try(JIT.initialize(JIT.getMainJITDylib()));

  std::vector<char> Bytes(64);
  auto Work = lookup<int(char *, const char *)>(JIT, "work");
  Try(Work ? (*Work)(out(MutableArrayRef(Bytes)), in("text")).takeError()
           : Work.takeError());
  Expected<RemoteBuffer> Far = allocate(Remote, Bytes.size());
  Try(Far ? Far->write(0, Bytes) : Far.takeError());
  Try(Far ? Far->read(0, Bytes) : Error::success());
  Try(SharedBuffer::create(Remote, Bytes.size()).takeError());
  Try(Remote.flushOutput());
  Try(JIT.deinitialize(JIT.getMainJITDylib()));
  Try(Code->remove());
  return Failures;
}

static Error runSession(std::vector<Lie> Lies, outboard::Duration Patience) {
  LaunchOptions Options;
  Options.Sandbox.emplace();
  Options.Transport = TransportKind::Pipe;
  Options.CatchExceptions = true;
  Options.MaxFrameBytes = 1 << 20;
  Options.Timeout = Options.ConnectTimeout = Options.KillAfter = Patience;
  static const Descriptor Null(::open("/dev/null", O_RDWR | O_CLOEXEC));
  Options.StdinFD = Options.StdoutFD = Options.StderrFD = Null.get();

  Expected<Connection> Route = openLocalRoute(Options);
  if (!Route)
    return Route.takeError();
  auto Shared = std::make_unique<ring::Region>();
  Impostor Between(*Shared, std::move(Route->Wire), std::move(Lies));
  Route->Wire =
      std::make_unique<RingTransport>(*Shared, RingTransport::Controller);
  auto New = Session::create(std::move(*Route), Options, Options, Purpose::JIT);
  if (!New)
    return New.takeError();
  if (Error Err = (*New)->handshake())
    return Err;
  auto Remote = ExecutorAccess::wrap(std::move(*New), Options);
  return useJIT(std::move(Remote));
}

extern "C" int LLVMFuzzerInitialize(int *, char ***) {
  InitializeNativeTarget();
  InitializeNativeTargetAsmPrinter();
  ExitOnError("with no lie, the session fails: ")(runSession({}, 30s));
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *Data, size_t Size) {
  constexpr unsigned FramesInASession = 40;
  FuzzedDataProvider Input(Data, Size);
  std::vector<Lie> Lies;
  while (Input.remaining_bytes() && Lies.size() != 4)
    Lies.push_back({Input.ConsumeEnum<Lie::Kind>(),
                    Input.ConsumeIntegralInRange(0U, FramesInASession),
                    Input.ConsumeIntegral<uint16_t>(),
                    Input.ConsumeRandomLengthString(64)});
  consumeError(runSession(std::move(Lies), 150ms));
  return 0;
}
