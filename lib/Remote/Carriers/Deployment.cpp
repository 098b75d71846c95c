//===- Deployment.cpp - Putting the executor on a far machine -------------===//

#include "Remote/Carriers/Deployment.h"
#include "Support/Error.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/BinaryFormat/ELF.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/SHA256.h"

#include <unistd.h>

using namespace llvm;

namespace outboard {

namespace {
class FarShell {
public:
  FarShell(relay::ByteStream &Wire, function_ref<Error(pollfd)> Await)
      : Wire(Wire), Await(Await) {}

  Error send(StringRef Bytes);
  /// What the script says next.
  Expected<std::string> hear();

private:
  relay::ByteStream &Wire;
  function_ref<Error(pollfd)> Await;
};
} // namespace

static Error shellEnded() { return makeError("the shell ended"); }

Error FarShell::send(StringRef Bytes) {
  while (!Bytes.empty()) {
    if (Error Err = Await({Wire.writeFD(), POLLOUT, 0}))
      return Err;
    Expected<Transfer> Sent = Wire.write(Bytes);
    if (!Sent)
      return Sent.takeError();
    if (Sent->Closed)
      return shellEnded();
    Bytes = Bytes.drop_front(Sent->Bytes);
  }
  return Error::success();
}

Expected<std::string> FarShell::hear() {
  constexpr size_t MaxBannerBytes = 64 << 10;
  constexpr StringRef Mark = "outboard-deploy: ";
  // A byte at a time, since the relay's greeting follows the last line.
  for (std::string Text; Text.size() != MaxBannerBytes;) {
    char Byte = 0;
    Expected<Transfer> Got = Wire.read(Byte);
    if (!Got)
      return Got.takeError();
    if (Got->Closed)
      return shellEnded();
    if (!Got->Bytes) {
      if (Error Err = Await({Wire.readFD(), POLLIN, 0}))
        return Err;
      continue;
    }
    // A login may print anything before it.
    if (StringRef Said =
            Byte == '\n' ? StringRef(Text).rsplit(Mark).second : "";
        !Said.empty())
      return Said.take_while(isPrint).take_front(64).str();
    Text += Byte;
  }
  return makeError("it doesn't answer as a shell would");
}

/// As `uname -m` would put it, or empty.
static std::string machineOf(StringRef File) {
  constexpr size_t At = offsetof(ELF::Elf64_Ehdr, e_machine);
  if (!File.starts_with(ELF::ElfMagic) || File.size() < sizeof(ELF::Elf64_Ehdr))
    return "";
  return ELF::convertEMachineToArchName(
             support::endian::read16le(&File.data()[At]))
      .lower();
}

static Expected<std::unique_ptr<MemoryBuffer>>
readExecutorFor(const std::string &Machine, const std::string &Path) {
  auto Read = [](const Twine &Name) {
    // Not mapped: a rebuild may cut the file short while it is being sent.
    return MemoryBuffer::getFile(Name, /*IsText=*/false,
                                 /*RequiresNullTerminator=*/true,
                                 /*IsVolatile=*/true);
  };
  auto Given = Read(Path);
  if (!Given)
    return makeError("cannot read '" + Path +
                     "': " + Given.getError().message());
  std::string Own = machineOf((*Given)->getBuffer());
  if (Own.empty())
    return makeError("'" + Path + "' is not an ELF program");
  if (Own == Machine)
    return std::move(*Given);
  if (!is_contained({"aarch64", "x86_64"}, Machine))
    return makeError("that machine is " + Machine +
                     ", and an executor runs only on x86_64 and aarch64");
  SmallString<128> Real(Path);
  if (sys::fs::is_symlink_file(Path))
    std::ignore = sys::fs::real_path(Path, Real);
  std::string OtherPath = (Real + "-" + Machine).str();
  if (auto Other = Read(OtherPath);
      Other && machineOf((*Other)->getBuffer()) == Machine)
    return std::move(*Other);
  return makeError("that machine is " + Machine + ", but '" + Path +
                   "' is for " + Own + "; build one for it, and put that at '" +
                   OtherPath + "' or name it with --exec");
}

Error deployExecutor(relay::ByteStream &Wire, const std::string &Executor,
                     function_ref<Error(pollfd)> Await) {
  static constexpr char Script[] = {
#include "Deploy.inc"
  };
  FarShell Shell(Wire, Await);
  std::string Answer;
  auto Exchange = [&](StringRef Bytes) {
    Error Err = Shell.send(Bytes);
    return Err ? std::move(Err) : Shell.hear().moveInto(Answer);
  };
  if (Error Err = Exchange({Script, sizeof(Script)}))
    return Err;
  std::unique_ptr<MemoryBuffer> File;
  if (Error Err = readExecutorFor(Answer, Executor).moveInto(File))
    return Err;

  // Machines that share a cache may have the same process numbers.
  std::array<uint8_t, 8> Token;
  if (::getentropy(Token.data(), Token.size()) != 0)
    return systemError("cannot name the copy");
  StringRef Bytes = File->getBuffer();
  if (Error Err =
          Exchange(toHex(SHA256::hash(arrayRefFromStringRef(Bytes)),
                         /*LowerCase=*/true) +
                   " " + utostr(Bytes.size()) + " " + toHex(Token) + "\n"))
    return Err;
  return Answer == "send" ? Exchange(Bytes) : Error::success();
}

} // namespace outboard
