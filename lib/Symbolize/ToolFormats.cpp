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

/// Any but 0 will do.
static constexpr uint64_t ThreadLocalSectionAddress = 0x1000;

/// LLVM reads an object in place, and this one is a copy.
template <typename T> static MutableArrayRef<T> editable(ArrayRef<T> Records) {
  return {const_cast<T *>(Records.data()), Records.size()};
}

/// gdb ignores what lies at address 0 only if no section does.
static void placeSections(MutableArrayRef<ELF64LE::Shdr> Headers,
                          ArrayRef<LoadedSection> Loaded) {
  for (ELF64LE::Shdr &Header : Headers)
    Header.sh_addr =
        Header.sh_flags & ELF::SHF_TLS ? ThreadLocalSectionAddress : 0;
  for (const LoadedSection &Section : Loaded)
    Headers[Section.Index].sh_addr = Section.Address;
  for (ELF64LE::Shdr &Header : Headers)
    if (!Header.sh_addr)
      Header.sh_flags &= ~uint64_t(ELF::SHF_ALLOC | ELF::SHF_EXECINSTR);
}

/// gdb takes a thread-local variable of an object that the loader doesn't know
/// for one of the executable's, so it is given its offset from those.
static void placeSymbols(MutableArrayRef<ELF64LE::Sym> Symbols,
                         ArrayRef<LoadedSymbol> Loaded,
                         int64_t ExecutableBlock) {
  for (auto [Index, Value] : Loaded) {
    ELF64LE::Sym &Symbol = Symbols[Index];
    if (Symbol.getType() == ELF::STT_TLS) {
      Symbol.st_value = Value - ExecutableBlock - ThreadLocalSectionAddress;
    } else {
      Symbol.st_value = Value;
      Symbol.st_shndx = ELF::SHN_ABS;
    }
  }
}

/// Such an offset may be negative, and GCC relocates only its low half.
static void widenThreadLocalOffsets(MutableArrayRef<ELF64LE::Rela> Relocations,
                                    ArrayRef<ELF64LE::Sym> Symbols,
                                    uint32_t Wide) {
  for (ELF64LE::Rela &Each : Relocations)
    if (uint32_t Index = Each.getSymbol(false);
        Index < Symbols.size() && Symbols[Index].getType() == ELF::STT_TLS)
      Each.setType(Wide, false);
}

Expected<std::string> debuggerImageOf(const LoadedObject &Object,
                                      int64_t ExecutableBlock) {
  std::string Image = Object.Bytes.getBuffer().str();
  Expected<ELF64LEFile> File = ELF64LEFile::create(Image);
  if (!File)
    return File.takeError();
  Expected<ArrayRef<ELF64LE::Shdr>> Headers = File->sections();
  if (!Headers)
    return Headers.takeError();
  const auto *Table = find_if(*Headers, [](const ELF64LE::Shdr &Header) {
    return Header.sh_type == ELF::SHT_SYMTAB;
  });
  Expected<ArrayRef<ELF64LE::Sym>> Symbols =
      File->symbols(Table == Headers->end() ? nullptr : Table);
  if (!Symbols)
    return Symbols.takeError();

  // All is read before anything changes, since tables may overlap.
  std::vector<ArrayRef<ELF64LE::Rela>> Relocations;
  for (const ELF64LE::Shdr &Header : *Headers)
    if (Header.sh_type == ELF::SHT_RELA && Header.sh_info < Headers->size() &&
        !((*Headers)[Header.sh_info].sh_flags & ELF::SHF_ALLOC))
      if (auto Entries = expectedToOptional(File->relas(Header)))
        Relocations.push_back(*Entries);

  placeSections(editable(*Headers), Object.Sections);
  placeSymbols(editable(*Symbols), Object.Symbols, ExecutableBlock);
  for (ArrayRef<ELF64LE::Rela> Each : Relocations)
    widenThreadLocalOffsets(editable(Each), *Symbols, Object.PointerRelocation);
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
