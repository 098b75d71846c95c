//===- OutboardLoader.cpp - Loading into our own executor -----------------===//

#include "Link/Image/StubLibrary.h"
#include "Program/Loader.h"
#include "Protocol/ProgramServices.h"

using namespace llvm;
using orc::ExecutorAddr;

namespace outboard {

namespace {
class OutboardLoader final : public Loader {
public:
  OutboardLoader(ExecutorProcess &Process, const ProgramImage &Image)
      : Process(Process), Image(Image) {}

  Expected<Placement> open() override;
  void write(uint64_t Address, ArrayRef<char> Bytes) override;
  Error complete(const Placement &Place) override;
  Error start(const Placement &Place, ArrayRef<std::string> Argv) override;

private:
  /// Small enough for the buffers at both ends to be reused while still cached.
  static constexpr size_t PieceSize = 64 << 10;
  /// Well below what a session lets queue up.
  static constexpr size_t MaxPiecesInFlight = (256 << 20) / PieceSize;

  /// Doesn't wait: if the call fails, so does the next one that is waited for.
  template <typename Signature, typename... Ts>
  void sendPiece(StringRef Name, const Ts &...Arguments) {
    if (++PiecesSent % MaxPiecesInFlight)
      Process.callAsync<Signature>(Name, consumeError, Arguments...);
    else
      consumeError(Process.call<Signature>(Name, Arguments...));
  }

  ExecutorProcess &Process;
  const ProgramImage &Image;
  const ImagePlan &Plan = Image.plan();
  /// Guards these two while there are several writers.
  std::mutex Mutex;
  size_t PiecesSent = 0;
  uint64_t BytesSent = 0;
};
} // namespace

Expected<Placement> OutboardLoader::open() {
  Expected<ExecutorAddr> Constructor =
      Process.bootstrapSymbol(service::StubConstructor);
  if (!Constructor)
    return Constructor.takeError();
  StubLibrary Stub(Image, Constructor->getValue());
  for (size_t Offset = 0; Offset < Stub.bytes().size(); Offset += PieceSize)
    sendPiece<service::AppendStubSignature>(
        service::AppendStub, asBytes(Stub.bytes().substr(Offset, PieceSize)));

  auto Words =
      Process.call<service::OpenProgramSignature, std::vector<uint64_t>>(
          service::OpenProgram, Plan.Overrides);
  if (!Words)
    return Words.takeError();
  if (!Words->empty())
    if (auto Place =
            Stub.placement(Words->front(), ArrayRef(*Words).drop_front()))
      return std::move(*Place);
  return Process.rejectResult(service::OpenProgram);
}

void OutboardLoader::write(uint64_t Address, ArrayRef<char> Bytes) {
  if (Bytes.size() > PieceSize &&
      Process.directMemory().write(ExecutorAddr(Address), Bytes))
    return;
  std::lock_guard Lock(Mutex);
  for (size_t Offset = 0; Offset < Bytes.size(); Offset += PieceSize)
    sendPiece<service::WriteProgramSignature>(
        service::WriteProgram, ExecutorAddr(Address + Offset),
        Bytes.drop_front(Offset).take_front(PieceSize));
  BytesSent += Bytes.size();
}

Error OutboardLoader::complete(const Placement &Place) {
  std::vector<service::CopiedVariable> Variables;
  Variables.reserve(Plan.Copies.size());
  for (const auto &[From, To] : Plan.Copies)
    Variables.emplace_back(
        From.Library->Name, From.Name, From.Version,
        orc::ExecutorAddrRange(ExecutorAddr(Place.Image + To.Offset), To.Size));
  return Variables.empty() ? Error::success()
                           : Process.call<service::CopyVariablesSignature>(
                                 service::CopyVariables, Variables);
}

Error OutboardLoader::start(const Placement &Place,
                            ArrayRef<std::string> Argv) {
  return Process.call<service::StartProgramSignature>(
      service::StartProgram,
      ExecutorAddr(Place.Image + Plan.StartWithLibraries), BytesSent, Argv);
}

std::unique_ptr<Loader> createOutboardLoader(ExecutorProcess &Process,
                                             const ProgramImage &Image) {
  return std::make_unique<OutboardLoader>(Process, Image);
}

} // namespace outboard
