//===- ObjectFile.cpp - A validated relocatable object --------------------===//

#include "Link/Input/ObjectFile.h"

#include "Link/Input/InputFile.h"
#include "Support/Demangle.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;
using namespace llvm::ELF;

namespace outboard {

static bool isValidAlignment(uint64_t Alignment) {
  return Alignment == 0 || isPowerOf2_64(Alignment);
}

static Error checkLimits(const ObjectFile &Object, const Twine &What,
                         uint64_t Size, uint64_t Alignment) {
  if (!isValidAlignment(Alignment))
    return Object.corrupt("the alignment of " + What + " is no power of two");
  if (Alignment > ObjectFile::MaxAlignment)
    return inputError(Object.buffer(),
                      What + " exceeds the alignment limit of 1 GiB");
  if (Size > ObjectFile::MaxSize)
    return inputError(Object.buffer(),
                      What + " exceeds the size limit of 1 TiB");
  return Error::success();
}

Expected<std::unique_ptr<ObjectFile>> ObjectFile::parse(MemoryBufferRef File) {
  Expected<InputKind> Kind = identifyInput(File);
  if (!Kind)
    return Kind.takeError();
  if (*Kind == InputKind::IR)
    return inputError(File,
                      "is LLVM bitcode or IR, not machine code; compile it "
                      "with `clang -c`, without -flto or -emit-llvm");
  if (*Kind != InputKind::Object)
    return inputError(File, "not a relocatable object file");

  std::unique_ptr<ObjectFile> Object(new ObjectFile(File));
  if (Error Err = Object->readSectionTable())
    return Err;
  uint32_t NamesIndex = Object->header().e_shstrndx;
  if (NamesIndex == SHN_XINDEX)
    NamesIndex = Object->sections()[0].sh_link;
  if (Error Err = Object->readStringTable(NamesIndex, Object->SectionNames))
    return Err;
  if (Error Err = Object->readSymbols())
    return Err;

  Object->RelocationSections.resize(Object->sections().size());
  for (uint32_t Index = 1; Index < Object->sections().size(); ++Index)
    if (Error Err = Object->readSection(Index))
      return Err;
  return Object;
}

Error ObjectFile::readSymbols() {
  const ELFSection *Table = findSection(SHT_SYMTAB);
  if (!Table)
    return Error::success();
  if (Error Err = readStringTable(Table->sh_link, SymbolNames))
    return Err;
  prefetch(contents(sections()[Table->sh_link]));
  Symbols = recordsIn<ELFSymbol>(contents(*Table));
  FirstGlobal = Table->sh_info;
  if (Table->sh_entsize != sizeof(ELFSymbol) || FirstGlobal == 0 ||
      FirstGlobal > Symbols.size())
    return corrupt("the symbol table's header is invalid");
  if (const ELFSection *Indices = findSection(SHT_SYMTAB_SHNDX))
    ExtendedSectionIndices = recordsIn<ELFWord>(contents(*Indices));

  for (uint32_t Index = 0; Index < Symbols.size(); ++Index)
    if (Error Err = checkSymbol(Index))
      return Err;
  return Error::success();
}

Error ObjectFile::checkSymbol(uint32_t Index) const {
  const ELFSymbol &Symbol = Symbols[Index];
  auto Bad = [&](const char *What) {
    return corrupt("symbol " + Twine(Index) + " " + What);
  };
  bool IsLocal = Index < FirstGlobal;
  if (!SymbolNames.contains(Symbol.st_name))
    return Bad("has a name outside the string table");
  if (IsLocal != (Symbol.getBinding() == STB_LOCAL))
    return Bad("has the wrong binding for its place in the table");

  if (Symbol.isUndefined() || Symbol.isAbsolute())
    return Error::success();
  if (isCommon(Index)) {
    if (IsLocal)
      return Bad("is both local and common");
    // GCC marks an object that has no machine code in this way.
    if (symbolName(Index) == "__gnu_lto_slim")
      return inputError(buffer(),
                        "was built with -flto and holds no machine code; "
                        "rebuild without -flto, or add -ffat-lto-objects");
    return checkLimits(*this, "common symbol " + symbolName(Index),
                       Symbol.st_size, Symbol.st_value);
  }

  if (Symbol.st_shndx == SHN_XINDEX ? Index >= ExtendedSectionIndices.size()
                                    : Symbol.st_shndx >= SHN_LORESERVE)
    return Bad("has an unknown section index");
  uint32_t Section = sectionOf(Index);
  if (Section == 0 || Section >= sections().size())
    return Bad("is in a section that doesn't exist");
  return Error::success();
}

Error ObjectFile::readSection(uint32_t Index) {
  const ELFSection &Section = sections()[Index];
  if (!SectionNames.contains(Section.sh_name))
    return corrupt("the name of section " + Twine(Index) +
                   " is outside the string table");
  StringRef Name = sectionName(Index);

  switch (Section.sh_type) {
  case SHT_GROUP:
    return readGroup(Section);
  case SHT_RELA:
    if (Section.sh_entsize != sizeof(ELFRelocation) ||
        Section.sh_size % sizeof(ELFRelocation) || Section.sh_info == 0 ||
        Section.sh_info >= sections().size() ||
        RelocationSections[Section.sh_info])
      return corrupt("the header of " + Name + " is invalid");
    RelocationSections[Section.sh_info] = Index;
    return Error::success();
  case SHT_REL:
  case SHT_CREL:
    return inputError(buffer(), Name +
                                    " holds relocations in a format other "
                                    "than RELA, which " +
                                    target().Name + " uses");
  default:
    break;
  }

  if (Name == ".note.GNU-stack" && (Section.sh_flags & SHF_EXECINSTR))
    NeedsExecutableStack = true;
  // The forerunner of COMDAT groups: the name is the signature.
  if (Name.starts_with(".gnu.linkonce.") && !(Section.sh_flags & SHF_GROUP))
    Comdats.push_back({Name, {Index}});
  if (!(Section.sh_flags & SHF_ALLOC))
    return Error::success();
  if (Section.sh_flags & SHF_COMPRESSED)
    return corrupt("section " + Name + " is both loaded and compressed");
  return checkLimits(*this, "section " + Name, Section.sh_size,
                     Section.sh_addralign);
}

Error ObjectFile::readGroup(const ELFSection &Group) {
  ArrayRef<ELFWord> Words = recordsIn<ELFWord>(contents(Group));
  if (Words.empty() || Group.sh_info >= Symbols.size())
    return corrupt("a section group's header is invalid");
  if (!(Words.front() & GRP_COMDAT))
    return Error::success();

  Comdat &Result = Comdats.emplace_back();
  Result.Signature = symbolName(Group.sh_info);
  for (uint32_t Member : Words.drop_front()) {
    if (Member == 0 || Member >= sections().size())
      return corrupt("a group holds a section that doesn't exist");
    Result.Sections.push_back(Member);
  }
  return Error::success();
}

StringRef ObjectFile::symbolName(uint32_t Index) const {
  if (Symbols[Index].getType() == STT_SECTION)
    return sectionName(sectionOf(Index));
  return SymbolNames[Symbols[Index].st_name];
}

bool ObjectFile::isCommon(uint32_t Index) const {
  uint16_t Section = Symbols[Index].st_shndx;
  return Section == SHN_COMMON || Section == target().LargeCommonIndex;
}

bool ObjectFile::isThreadLocal(uint32_t Index) const {
  if (uint32_t Section = sectionOf(Index))
    return sections()[Section].sh_flags & SHF_TLS;
  return Symbols[Index].getType() == STT_TLS;
}

ArrayRef<ELFRelocation> ObjectFile::relocations(uint32_t Section) const {
  return recordsIn<ELFRelocation>(
      contents(sections()[RelocationSections[Section]]));
}

bool ObjectFile::isFromClang() const {
  for (auto [Index, Section] : enumerate(sections()))
    if (sectionName(Index) == ".comment")
      return contents(Section).contains("clang version");
  return false;
}

std::string ObjectFile::describe(uint32_t Section, uint64_t Offset) const {
  for (uint32_t Index = 0; Index < Symbols.size(); ++Index) {
    const ELFSymbol &Symbol = Symbols[Index];
    if (sectionOf(Index) != Section || Offset < Symbol.st_value ||
        Offset - Symbol.st_value >= Symbol.st_size)
      continue;
    bool IsCode = sections()[Section].sh_flags & SHF_EXECINSTR;
    return (name() + (IsCode ? ": function " : ": variable ") +
            displayName(symbolName(Index)))
        .str();
  }
  return (name() + ": " + abbreviate(sectionName(Section)) + "+0x" +
          utohexstr(Offset, /*LowerCase=*/true))
      .str();
}

} // namespace outboard
