//===- StubLibrary.cpp - Telling the loader about a program ---------------===//

#include "Link/Image/StubLibrary.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Object/ELF.h"

using namespace llvm;
using namespace llvm::ELF;
using object::hashSysV;
using orc::MemProt;

namespace outboard {

namespace {
/// Elf64_Verneed: a library, which its versions follow.
struct VersionedLibrary {
  uint16_t Revision, VersionCount;
  uint32_t Name, ToFirstVersion, ToNext = 0;
};

/// Elf64_Vernaux.
struct NeededVersion {
  uint32_t Hash;
  uint16_t Flags, Number;
  uint32_t Name, ToNext;
};

/// Writes the file, which is one segment, and then any sections. Each table
/// follows those that it points to, except that the exports' values are known
/// only when the size of the whole is. Addresses are the file's own, to which
/// the loader adds nothing if the program's is fixed.
class StubWriter {
public:
  StubWriter(const ImagePlan &Plan, std::string &File)
      : Plan(Plan), File(File) {}

  void write(uint64_t Constructor);
  void addSections(const DebugSections &Debug);

  uint64_t ImageAddress = 0;
  uint64_t DynamicAddress = 0;

private:
  template <typename T> uint64_t append(ArrayRef<T> Records) {
    File.resize(alignTo(File.size(), 8));
    uint64_t Address = Origin + File.size();
    File.append(reinterpret_cast<const char *>(Records.data()),
                Records.size() * sizeof(T));
    return Address;
  }
  template <typename T> void overwrite(uint64_t Address, ArrayRef<T> Records) {
    std::memcpy(File.data() + (Address - Origin), Records.data(),
                Records.size() * sizeof(T));
  }
  void addDynamic(int64_t Tag, uint64_t Value) {
    Dynamic.push_back({Tag, {Value}});
  }
  uint32_t addString(StringRef Text);

  void addLibraries();
  void addSymbols();
  void addHashTable();
  void addVersions();
  void addRelocations();
  std::vector<Elf64_Phdr> programHeaders() const;
  void writeHeaders();

  const ImagePlan &Plan;
  const uint64_t Origin = Plan.FixedAddress;
  std::string &File;
  Elf64_Ehdr Header = {};
  std::string Strings = std::string(1, '\0');
  /// The null symbol, the imports, and the exports.
  std::vector<Elf64_Sym> Symbols;
  std::vector<Elf64_Dyn> Dynamic;
};
} // namespace

uint32_t StubWriter::addString(StringRef Text) {
  uint32_t Offset = Strings.size();
  Strings.append(Text).push_back('\0');
  return Offset;
}

void StubWriter::addLibraries() {
  SetVector<StringRef> Directories(from_range, Plan.RunPath);
  for (const NeededLibrary &Library : Plan.Libraries) {
    addDynamic(DT_NEEDED, addString(Library.Name));
    if (!Library.Directory.empty())
      Directories.insert(Library.Directory);
  }
  if (!Directories.empty())
    addDynamic(DT_RUNPATH, addString(join(Directories, ":")));
}

void StubWriter::addSymbols() {
  Symbols.reserve(1 + Plan.Imports.size() + Plan.Exports.size());
  size_t NameBytes = 0;
  for (const Export &Offered : Plan.Exports)
    NameBytes += Offered.Name.size() + 1;
  // With room to spare for the rest, these are never moved.
  Strings.reserve(2 * NameBytes);
  File.reserve(2 * (NameBytes + Symbols.capacity() * sizeof(Elf64_Sym)));

  Symbols.emplace_back();
  for (const Import &Wanted : Plan.Imports) {
    Elf64_Sym &Symbol = Symbols.emplace_back();
    Symbol.st_name = addString(Wanted.Name);
    // Weak, so that the controller can report all that are missing at once.
    Symbol.setBindingAndType(STB_WEAK,
                             Wanted.IsThreadLocal ? STT_TLS : STT_NOTYPE);
    // Undefined but with a value, it serves every lookup except a call's.
    if (Wanted.StandIn) {
      Symbol.setType(STT_FUNC);
      Symbol.st_value = *Wanted.StandIn;
    }
  }
  for (const Export &Offered : Plan.Exports) {
    Elf64_Sym &Symbol = Symbols.emplace_back();
    Symbol.st_name = addString(Offered.Name);
    Symbol.setBindingAndType(STB_GLOBAL, Offered.Type);
    // There are no sections, but any index other than 0 means "defined".
    Symbol.st_shndx = Offered.IsAbsolute ? SHN_ABS : 1;
    Symbol.st_value = Offered.Value;
    Symbol.st_size = Offered.Size;
  }
}

static bool hasValue(const Elf64_Sym &Symbol) {
  return Symbol.st_shndx != SHN_UNDEF || Symbol.getType() == STT_FUNC;
}

void StubWriter::addHashTable() {
  // The number of buckets, the number of chain links, and then both.
  uint32_t BucketCount = Plan.Exports.size() | 1;
  std::vector<uint32_t> Table(2 + BucketCount + Symbols.size());
  Table[0] = BucketCount;
  Table[1] = Symbols.size();
  for (auto [Index, Symbol] : enumerate(Symbols)) {
    if (!hasValue(Symbol))
      continue;
    uint32_t &Bucket =
        Table[2 + hashSysV(Strings.data() + Symbol.st_name) % BucketCount];
    Table[2 + BucketCount + Index] = std::exchange(Bucket, Index);
  }
  addDynamic(DT_HASH, append<uint32_t>(Table));
}

void StubWriter::addVersions() {
  MapVector<const NeededLibrary *, MapVector<StringRef, uint16_t>> Needs;
  std::vector<uint16_t> Numbers(Symbols.size(), VER_NDX_GLOBAL);
  uint16_t LastNumber = VER_NDX_GLOBAL;
  for (auto [Index, Wanted] : enumerate(Plan.Imports)) {
    if (Wanted.Version.empty())
      continue;
    uint16_t &Number = Needs[Wanted.Library][Wanted.Version];
    if (!Number)
      Number = ++LastNumber;
    Numbers[1 + Index] = Number;
  }
  if (Needs.empty())
    return;
  addDynamic(DT_VERSYM, append<uint16_t>(Numbers));
  addDynamic(DT_VERNEEDNUM, Needs.size());

  // Two levels of linked list, whose nodes are all the same size.
  constexpr uint32_t NodeSize = sizeof(VersionedLibrary);
  for (auto &[Library, Versions] : Needs) {
    VersionedLibrary Need = {VER_NEED_CURRENT, uint16_t(Versions.size()),
                             addString(Library->Name), NodeSize};
    if (Library != Needs.back().first)
      Need.ToNext = NodeSize * (1 + Versions.size());
    uint64_t Address = append<VersionedLibrary>(Need);
    if (Library == Needs.front().first)
      addDynamic(DT_VERNEED, Address);
    for (auto [Version, Number] : Versions)
      append<NeededVersion>(
          NeededVersion{hashSysV(Version), 0, Number, addString(Version),
                        Number == Versions.back().second ? 0 : NodeSize});
  }
}

void StubWriter::addRelocations() {
  std::vector<Elf64_Rela> Relocations;
  const Target &Arch = *Plan.Arch;
  auto Add = [&](uint32_t Symbol, uint32_t Type) {
    Elf64_Rela &Relocation = Relocations.emplace_back();
    Relocation.r_offset = append<uint64_t>(uint64_t(0));
    Relocation.setSymbolAndType(Symbol, Type);
  };
  for (auto [Index, Wanted] : enumerate(Plan.Imports))
    Add(1 + Index, Wanted.IsThreadLocal ? Arch.ThreadLocalImportRelocation
                   : Wanted.StandIn     ? Arch.CallImportRelocation
                                        : Arch.ImportRelocation);
  if (Plan.ThreadLocalSize)
    Add(0, Arch.ThreadLocalImportRelocation);
  addDynamic(DT_RELA, append<Elf64_Rela>(Relocations));
  addDynamic(DT_RELASZ, Relocations.size() * sizeof(Elf64_Rela));
  addDynamic(DT_RELAENT, sizeof(Elf64_Rela));
}

static uint32_t flagsOf(MemProt Protection) {
  auto Flag = [&](MemProt Bit, uint32_t Value) {
    return (Protection & Bit) == Bit ? Value : 0;
  };
  return PF_R | Flag(MemProt::Write, PF_W) | Flag(MemProt::Exec, PF_X);
}

std::vector<Elf64_Phdr> StubWriter::programHeaders() const {
  std::vector<Elf64_Phdr> Headers;
  auto Add = [&](uint32_t Type, uint32_t Flags, uint64_t Address,
                 uint64_t FileSize, uint64_t MemorySize, uint64_t Alignment) {
    uint64_t Offset = Address < ImageAddress ? Address - Origin : 0;
    Headers.push_back({Type, Flags, Offset, Address, Address, FileSize,
                       MemorySize, Alignment});
  };
  Add(PT_LOAD, PF_R | PF_W, Origin, File.size(), File.size(), Plan.Alignment);
  // With smaller pages, the loader would leave a hole, which can't be written.
  for (const Segment &Part : Plan.Segments)
    Add(PT_LOAD, flagsOf(Part.Protection), ImageAddress + Part.Offset, 0,
        alignTo(Part.Size, Plan.Arch->PageSize), Plan.Arch->PageSize);
  uint64_t DynamicSize = Dynamic.size() * sizeof(Elf64_Dyn);
  Add(PT_DYNAMIC, PF_R | PF_W, DynamicAddress, DynamicSize, DynamicSize, 8);
  Add(PT_GNU_EH_FRAME, PF_R, ImageAddress + Plan.UnwindIndex.Offset, 0,
      Plan.UnwindIndex.Size, 4);
  Add(PT_GNU_STACK,
      Plan.Needs.NeedsExecutableStack ? PF_R | PF_W | PF_X : PF_R | PF_W, 0, 0,
      0, 16);
  if (Plan.ThreadLocalSize)
    Add(PT_TLS, PF_R, ImageAddress + Plan.ThreadLocalImage.Offset,
        Plan.ThreadLocalImage.Size, Plan.ThreadLocalSize,
        Plan.ThreadLocalAlignment);
  return Headers;
}

void StubWriter::writeHeaders() {
  std::vector<Elf64_Phdr> Headers = programHeaders();
  copy(StringRef(ElfMagic), Header.e_ident);
  Header.e_ident[EI_CLASS] = ELFCLASS64;
  Header.e_ident[EI_DATA] = ELFDATA2LSB;
  Header.e_ident[EI_VERSION] = Header.e_version = EV_CURRENT;
  Header.e_type = ET_DYN;
  Header.e_machine = Plan.Arch->Machine;
  Header.e_ehsize = Header.e_phoff = sizeof(Header);
  Header.e_phentsize = sizeof(Elf64_Phdr);
  Header.e_phnum = Headers.size();
  overwrite<Elf64_Ehdr>(Origin, Header);
  overwrite<Elf64_Phdr>(Origin + sizeof(Header), Headers);
}

void StubWriter::addSections(const DebugSections &Debug) {
  std::vector<Elf64_Shdr> Sections(1);
  std::string Names(1, '\0');
  auto Add = [&](StringRef Name, uint32_t Type) -> Elf64_Shdr & {
    Sections.push_back({uint32_t(Names.size()), Type});
    Names.append(Name).push_back('\0');
    return Sections.back();
  };
  auto Fill = [&](Elf64_Shdr &Section, const auto &Records) {
    Section.sh_offset =
        append(ArrayRef(Records.data(), Records.size())) - Origin;
    Section.sh_size = File.size() - Section.sh_offset;
  };

  Elf64_Shdr &Image = Add(".text", SHT_NOBITS);
  Image.sh_flags = SHF_ALLOC | SHF_EXECINSTR;
  Image.sh_addr = ImageAddress;
  Image.sh_size = Plan.Size;
  Elf64_Shdr &Table = Add(".symtab", SHT_SYMTAB);
  Table.sh_link = Sections.size();
  Table.sh_info = Debug.Symbols.size();
  Table.sh_entsize = sizeof(Elf64_Sym);
  Fill(Table, Debug.Symbols);
  Fill(Add(".strtab", SHT_STRTAB), Debug.SymbolNames);
  for (const auto &[Name, Bytes] : Debug.DWARF)
    Fill(Add(Name, SHT_PROGBITS), Bytes);
  Header.e_shstrndx = Sections.size();
  Fill(Add(".shstrtab", SHT_STRTAB), Names);

  Header.e_shoff = append<Elf64_Shdr>(Sections) - Origin;
  Header.e_shentsize = sizeof(Elf64_Shdr);
  Header.e_shnum = Sections.size();
  overwrite<Elf64_Ehdr>(Origin, Header);
}

void StubWriter::write(uint64_t Constructor) {
  File.resize(sizeof(Elf64_Ehdr) +
              programHeaders().size() * sizeof(Elf64_Phdr));
  addLibraries();
  addSymbols();
  addHashTable();
  addVersions();
  addRelocations();
  addDynamic(DT_INIT_ARRAY, append<uint64_t>(Constructor));
  addDynamic(DT_INIT_ARRAYSZ, sizeof(Constructor));
  addDynamic(DT_FLAGS_1, DF_1_INITFIRST | DF_1_NODELETE);

  uint64_t SymbolsAddress = append<Elf64_Sym>(Symbols);
  addDynamic(DT_SYMTAB, SymbolsAddress);
  addDynamic(DT_SYMENT, sizeof(Elf64_Sym));
  addDynamic(DT_STRTAB, append<char>({Strings.data(), Strings.size()}));
  addDynamic(DT_STRSZ, Strings.size());
  addDynamic(DT_NULL, 0);
  DynamicAddress = append<Elf64_Dyn>(Dynamic);

  ImageAddress = Origin + alignTo(File.size(), Plan.Alignment);
  for (Elf64_Sym &Symbol : Symbols)
    if (hasValue(Symbol) && Symbol.st_shndx != SHN_ABS &&
        Symbol.getType() != STT_TLS)
      Symbol.st_value += ImageAddress;
  overwrite<Elf64_Sym>(SymbolsAddress, Symbols);
  writeHeaders();
}

StubLibrary::StubLibrary(const ProgramImage &Image, uint64_t Constructor)
    : Plan(Image.plan()) {
  StubWriter Writer(Plan, Bytes);
  Writer.write(Constructor);
  if (Plan.IsSanitized)
    Writer.addSections(Image.debugSections(Writer.ImageAddress));
  ImageAddress = Writer.ImageAddress;
  DynamicAddress = Writer.DynamicAddress;
}

std::optional<Placement>
StubLibrary::placement(uint64_t Base, ArrayRef<uint64_t> Relocated) const {
  size_t ImportCount = Plan.Imports.size();
  bool HasThreadLocals = Plan.ThreadLocalSize;
  if (Relocated.size() != ImportCount + HasThreadLocals)
    return std::nullopt;
  return Placement{Base + ImageAddress, Base + Plan.FixedAddress,
                   Base + DynamicAddress,
                   HasThreadLocals ? int64_t(Relocated.back()) : 0,
                   Relocated.take_front(ImportCount)};
}

} // namespace outboard
