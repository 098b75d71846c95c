//===- TargetChoice.cpp - Which architecture a link is for ----------------===//

#include "Link/Resolve/TargetChoice.h"

#include "Link/Input/Archive.h"
#include "Link/Input/SearchPath.h"

using namespace llvm;

namespace outboard {

/// What \p Input names, or if that is an archive, its first member.
static std::optional<MemoryBufferRef>
sampleOf(const LinkInput &Input, const LinkOptions &Options, FileStore &Files) {
  std::optional<std::string> Path;
  if (Input.What == LinkInput::File)
    Path = Input.Name;
  // The other directories depend on the answer.
  else if (Input.What == LinkInput::Library)
    Path = SearchPath(Options.LibraryDirectories).findLibrary(Input.Name);
  if (!Path)
    return std::nullopt;
  std::optional<MemoryBufferRef> File = expectedToOptional(Files.open(*Path));
  if (!File || expectedToOptional(identifyInput(*File)) != InputKind::Archive)
    return File;
  std::optional<Archive> Whole =
      expectedToOptional(Archive::parse(*File, Files));
  auto Members = Whole ? expectedToOptional(Whole->members()) : std::nullopt;
  if (!Members || Members->empty())
    return std::nullopt;
  return expectedToOptional(Whole->open(Members->front()));
}

TargetChoice chooseTarget(const LinkOptions &Options, FileStore &Files,
                          CodeGenerator &Compiler) {
  std::optional<MemoryBufferRef> FirstIR;
  for (const LinkInput &Input : Options.Inputs) {
    std::optional<MemoryBufferRef> File = sampleOf(Input, Options, Files);
    if (!File)
      continue;
    if (const Target *Arch = targetOf(*File))
      return {Arch, File->getBufferIdentifier().str()};
    if (!FirstIR && expectedToOptional(identifyInput(*File)) == InputKind::IR)
      FirstIR = File;
  }
  if (FirstIR)
    if (auto Object = expectedToOptional(Compiler.objectOf(*FirstIR)))
      return {&(*Object)->target(), FirstIR->getBufferIdentifier().str(), true};
  return {&Target::host(), "this machine"};
}

} // namespace outboard
