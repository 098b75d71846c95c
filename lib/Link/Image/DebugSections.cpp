//===- DebugSections.cpp - A program's names, for a sanitizer -------------===//

#include "Link/Image/DebugSections.h"

#include "llvm/Object/Decompressor.h"

using namespace llvm;
using namespace llvm::ELF;

namespace outboard {

/// Of any one output section. DWARF's offsets have 32 bits.
static constexpr uint64_t MaxDebugBytes = 1 << 30;

namespace {
/// Adds one object.
class DebugLinker {
public:
  DebugLinker(const ObjectInGraph &Object, uint64_t Image, DebugSections &Out)
      : Object(Object), File(*Object.File), Image(Image), Out(Out),
        Places(File.sections().size()) {}

  void run();

private:
  std::optional<uint64_t> valueOf(uint32_t Symbol) const;
  void addSymbol(uint32_t Index);
  std::string *append(uint32_t Section);
  void relocate(uint32_t Section, MutableArrayRef<char> Bytes) const;

  const ObjectInGraph &Object;
  const ObjectFile &File;
  const uint64_t Image;
  DebugSections &Out;
  /// Each section's address, or its offset in its debug section.
  std::vector<std::optional<uint64_t>> Places;
};
} // namespace

/// Nothing if its section was discarded.
std::optional<uint64_t> DebugLinker::valueOf(uint32_t Symbol) const {
  if (Symbol >= File.symbols().size())
    return std::nullopt;
  if (const jitlink::Symbol *Linked = Object.Symbols[Symbol];
      Linked && Symbol >= File.firstGlobal() && Linked->isDefined())
    return Image + Linked->getAddress().getValue();
  if (Object.Symbols[Symbol] && File.isThreadLocal(Symbol))
    return Object.Symbols[Symbol]->getAddress().getValue();
  if (std::optional<uint64_t> Place = Places[File.sectionOf(Symbol)])
    return *Place + File.symbols()[Symbol].st_value;
  return std::nullopt;
}

void DebugLinker::addSymbol(uint32_t Index) {
  const ELFSymbol &Raw = File.symbols()[Index];
  std::optional<uint64_t> Place = Places[File.sectionOf(Index)];
  if (!Place || !is_contained({STT_FUNC, STT_OBJECT}, Raw.getType()) ||
      Out.SymbolNames.size() > MaxDebugBytes)
    return;
  Elf64_Sym &Symbol = Out.Symbols.emplace_back();
  Symbol.st_name = Out.SymbolNames.size();
  Symbol.setBindingAndType(STB_LOCAL, Raw.getType());
  Symbol.st_shndx = 1;
  Symbol.st_value = *Place + Raw.st_value;
  Symbol.st_size = Raw.st_size;
  Out.SymbolNames.append(File.symbolName(Index)).push_back('\0');
}

/// Gives the output section that it now ends, or null.
std::string *DebugLinker::append(uint32_t Section) {
  const ELFSection &Header = File.sections()[Section];
  StringRef Name = File.sectionName(Section), Bytes = File.contents(Header);
  SmallString<0> Expanded;
  if (Header.sh_flags & SHF_COMPRESSED) {
    auto Codec = expectedToOptional(object::Decompressor::create(
        Name, Bytes, /*IsLE=*/true, /*Is64Bit=*/true));
    if (!Codec || Codec->getDecompressedSize() > MaxDebugBytes ||
        errorToBool(Codec->resizeAndDecompress(Expanded)))
      return nullptr;
    Bytes = Expanded;
  }
  std::string &Output = Out.DWARF[Name.str()];
  if (Output.size() + Bytes.size() > MaxDebugBytes)
    return nullptr;
  Places[Section] = Output.size();
  return &Output.append(Bytes);
}

void DebugLinker::relocate(uint32_t Section,
                           MutableArrayRef<char> Bytes) const {
  // In these two, a pair of zeros would end the list.
  uint64_t Discarded =
      is_contained({".debug_ranges", ".debug_loc"}, File.sectionName(Section));
  for (const ELFRelocation &Relocation : File.relocations(Section)) {
    size_t Size = File.target().describe(Relocation.getType(false)).Size;
    std::optional<uint64_t> Base = valueOf(Relocation.getSymbol(false));
    support::ulittle64_t Value(Base ? *Base + Relocation.r_addend : Discarded);
    if (Size <= Bytes.size() && Relocation.r_offset <= Bytes.size() - Size)
      std::memcpy(Bytes.data() + Relocation.r_offset, &Value, Size);
  }
}

void DebugLinker::run() {
  Object.forEachPlacedSection([&](uint32_t Index, const jitlink::Block &B) {
    Places[Index] = Image + B.getAddress().getValue();
  });
  for (uint32_t Index = 1; Index < File.symbols().size(); ++Index)
    addSymbol(Index);

  std::vector<std::tuple<uint32_t, std::string *, size_t>> Added;
  for (auto [Index, Header] : enumerate(File.sections()))
    if (File.sectionName(Index).starts_with(".debug_") &&
        !(Header.sh_flags & (SHF_ALLOC | SHF_EXCLUDE)))
      if (std::string *Output = append(Index))
        Added.emplace_back(Index, Output, Output->size());
  for (auto [Index, Output, End] : Added)
    relocate(Index, MutableArrayRef(Output->data(), End)
                        .drop_front(Places[Index].value_or(End)));
}

DebugSections linkDebugSections(ArrayRef<ObjectInGraph> Objects,
                                uint64_t Image) {
  DebugSections Result;
  for (const ObjectInGraph &Object : Objects)
    DebugLinker(Object, Image, Result).run();
  return Result;
}

} // namespace outboard
