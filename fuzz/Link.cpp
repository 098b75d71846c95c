//===- Link.cpp - Any bytes as a linker's input ---------------------------===//
///
/// \file
/// An object, archive or shared library goes through a whole link, to its
/// fix-ups. Scripts and thin archives name other files, so they are only
/// parsed.
///
//===----------------------------------------------------------------------===//

#include "Link/Image/ProgramImage.h"
#include "Link/Image/StubLibrary.h"
#include "Link/Input/LinkerScript.h"
#include "Link/Passes/GraphBuilder.h"
#include "System/Descriptor.h"

#include <sys/mman.h>
#include <unistd.h>

using namespace llvm;
using namespace outboard;

static void linkWhole(StringRef Bytes) {
  Descriptor File(::memfd_create("input", MFD_CLOEXEC));
  if (::write(File.get(), Bytes.data(), Bytes.size()) != ssize_t(Bytes.size()))
    std::abort();
  LinkOptions Options;
  Options.Inputs = {
      {LinkInput::File, "/proc/self/fd/" + std::to_string(File.get())}};
  Expected<std::unique_ptr<ProgramImage>> Image = ProgramImage::link(Options);
  if (!Image)
    return consumeError(Image.takeError());

  const ImagePlan &Plan = (*Image)->plan();
  constexpr uint64_t Base = uint64_t(1) << 44;
  std::vector<uint64_t> Relocated(
      Plan.Imports.size() + (Plan.ThreadLocalSize != 0), Base - 8);
  (*Image)->debugSections(0);
  Placement Place = *StubLibrary(**Image, Base)
                         .placement(Plan.FixedAddress ? 0 : Base, Relocated);
  consumeError((*Image)->fixUp(Place, [](uint64_t, ArrayRef<char>) {}));
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *Data, size_t Size) {
  MemoryBufferRef Input(StringRef(reinterpret_cast<const char *>(Data), Size),
                        "input");
  Expected<InputKind> Kind = identifyInput(Input);
  if (!Kind) {
    consumeError(Kind.takeError());
  } else if (*Kind == InputKind::Text) {
    consumeError(parseLinkerScript(Input).takeError());
  } else if (Input.getBuffer().starts_with("!<thin>")) {
    FileStore Files;
    Expected<Archive> Thin = Archive::parse(Input, Files);
    consumeError(Thin ? Thin->members().takeError() : Thin.takeError());
  } else if (*Kind != InputKind::IR) {
    consumeError(
        readObjectGraph(Input, std::make_shared<orc::SymbolStringPool>())
            .takeError());
    linkWhole(Input.getBuffer());
  }
  return 0;
}
