//===- ToolFormats.cpp - A loaded object, for gdb and for perf ------------===//

#include "Symbolize/ToolFormats.h"
#include "Support/Demangle.h"
#include "Symbolize/Names.h"
#include "outboard/Deadline.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Object/ELFObjectFile.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;
using namespace llvm::object;

namespace outboard {

Expected<std::string> debuggerImageOf(const LoadedObject &Object) {
  std::string Image = Object.Bytes.getBuffer().str();
  Expected<ELF64LEFile> File = ELF64LEFile::create(Image);
  if (!File)
    return File.takeError();
  for (const LoadedSection &Section : Object.Sections) {
    Expected<const ELF64LE::Shdr *> Header = File->getSection(Section.Index);
    if (!Header)
      return Header.takeError();
    const_cast<ELF64LE::Shdr *>(*Header)->sh_addr = Section.Address;
  }
  return Image;
}

Expected<std::string> perfMapOf(const LoadedObject &Object) {
  Expected<ELF64LEObjectFile> File = ELF64LEObjectFile::create(Object.Bytes);
  if (!File)
    return File.takeError();
  DenseMap<uint64_t, uint64_t> Addresses;
  for (const LoadedSection &Section : Object.Sections)
    Addresses[Section.Index] = Section.Address;

  // Many symbols can share one long name, so the map can dwarf the object.
  constexpr size_t MaxBytes = 64 << 20;
  struct Function {
    uint64_t Address, Size;
    std::string Name;
  };
  std::vector<Function> Functions;
  size_t Bytes = 0;
  Deadline GiveUp(std::chrono::seconds(3));
  for (ELFSymbolRef Symbol : File->symbols()) {
    if (Symbol.getELFType() != ELF::STT_FUNC || Symbol.getSize() == 0)
      continue;
    auto Section = expectedToOptional(Symbol.getSection());
    auto Offset = expectedToOptional(Symbol.getValue());
    auto Name = expectedToOptional(Symbol.getName());
    if (!Section || !Offset || !Name || *Section == File->section_end())
      continue;
    if (uint64_t Base = Addresses.lookup((*Section)->getIndex())) {
      Functions.push_back(
          {Base + *Offset, Symbol.getSize(), displayName(*Name)});
      Bytes += Functions.back().Name.size();
    }
    if (Bytes > MaxBytes || GiveUp.hasPassed())
      break;
  }
  demangleRustAndD(
      map_to_vector(Functions, [](Function &F) { return &F.Name; }));

  std::string Lines;
  for (const auto &[Address, Size, Name] : Functions)
    Lines += formatv("{0:x-} {1:x-} {2}\n", Address, Size, Name);
  return Lines;
}

} // namespace outboard
