//===- ELFFile.cpp - Checked access to an ELF file ------------------------===//

#include "Link/Input/ELFFile.h"

#include "Link/Input/InputFile.h"

using namespace llvm;
using namespace llvm::ELF;

namespace outboard {

using ELFHeader = object::ELF64LE::Ehdr;

static bool hasContents(const ELFSection &Section) {
  return Section.sh_type != SHT_NOBITS && Section.sh_type != SHT_NULL;
}

StringRef ELFFile::contents(const ELFSection &Section) const {
  if (!hasContents(Section))
    return "";
  return Buffer.getBuffer().substr(Section.sh_offset, Section.sh_size);
}

Error ELFFile::corrupt(const Twine &Cause) const {
  return inputError(Buffer, "corrupt file: " + Cause);
}

const ELFHeader &ELFFile::header() const {
  return *recordAt<ELFHeader>(Buffer.getBuffer(), 0);
}

Error ELFFile::readSectionTable() {
  StringRef Bytes = Buffer.getBuffer();
  auto PastEnd = [&](const Twine &What) {
    return inputError(Buffer, "truncated or corrupt file: " + What +
                                  " lies past its end");
  };
  if (Bytes.size() < sizeof(ELFHeader))
    return PastEnd("the ELF header");
  Arch = Target::find(header().e_machine);
  if (!Arch)
    return corrupt("its machine is unknown");
  if (!header().e_shoff)
    return inputError(Buffer, "has no section table, so it can't be linked");
  if (header().e_shentsize != sizeof(ELFSection))
    return corrupt("section headers have the wrong size");

  Sections = recordsIn<ELFSection>(Bytes.substr(header().e_shoff));
  if (Sections.empty())
    return PastEnd("the section table");
  // A count that doesn't fit the header is kept in the null section.
  uint64_t Count = header().e_shnum;
  if (!Count)
    Count = Sections[0].sh_size;
  if (Count > Sections.size())
    return PastEnd("the section table");
  if (!Count || Sections[0].sh_type != SHT_NULL || Sections[0].sh_flags)
    return corrupt("the section table doesn't start with a null section");
  Sections = Sections.take_front(Count);

  for (auto [Index, Section] : enumerate(Sections))
    if (hasContents(Section) && contents(Section).size() != Section.sh_size)
      return PastEnd("section " + Twine(Index));
  return Error::success();
}

const ELFSection *ELFFile::findSection(uint32_t Type) const {
  for (const ELFSection &Section : Sections)
    if (Section.sh_type == Type)
      return &Section;
  return nullptr;
}

Error ELFFile::readStringTable(uint64_t Index, StringTable &Table) const {
  if (Index >= Sections.size() || Sections[Index].sh_type != SHT_STRTAB)
    return corrupt("section " + Twine(Index) + " should be a string table");
  StringRef Bytes = contents(Sections[Index]);
  if (!Bytes.ends_with('\0'))
    return corrupt("string table " + Twine(Index) + " is not terminated");
  Table = StringTable(Bytes);
  return Error::success();
}

} // namespace outboard
