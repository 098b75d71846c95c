//===- ToolFormats.cpp - A loaded object, for gdb and for perf ------------===//

#include "Symbolize/ToolFormats.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/Demangle/Demangle.h"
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

  std::string Lines;
  for (ELFSymbolRef Symbol : File->symbols()) {
    if (Symbol.getELFType() != ELF::STT_FUNC || Symbol.getSize() == 0)
      continue;
    auto Section = expectedToOptional(Symbol.getSection());
    auto Offset = expectedToOptional(Symbol.getValue());
    auto Name = expectedToOptional(Symbol.getName());
    if (!Section || !Offset || !Name || *Section == File->section_end())
      continue;
    if (uint64_t Base = Addresses.lookup((*Section)->getIndex()))
      Lines += formatv("{0:x-} {1:x-} {2}\n", Base + *Offset, Symbol.getSize(),
                       demangle(*Name));
  }
  return Lines;
}

} // namespace outboard
