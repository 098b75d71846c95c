//===- InputFile.cpp - Opening and recognising inputs ---------------------===//

#include "Link/Input/InputFile.h"

#include "Link/Target/Target.h"
#include "Support/Demangle.h"
#include "Support/Error.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/BinaryFormat/ELF.h"
#include "llvm/BinaryFormat/Magic.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/FileSystem.h"

#include <cstddef>

using namespace llvm;
using namespace llvm::ELF;

namespace outboard {

Error inputError(MemoryBufferRef File, const Twine &Cause) {
  // Either may quote a name from the file.
  return makeError(abbreviate(File.getBufferIdentifier()) + ": " +
                   abbreviate(Cause.str(), 4 * MaxDisplayBytes));
}

static std::string architectureName(uint16_t Machine) {
  switch (Machine) {
  case EM_386:
    return "i386 (32-bit x86)";
  case EM_X86_64:
    return "x32 (x86-64 with 32-bit pointers)";
  case EM_AARCH64:
    return "AArch64 (aarch64)";
  case EM_RISCV:
    return "RISC-V (riscv)";
  default:
    StringRef Name = convertEMachineToArchName(Machine);
    return Name == "None" ? "ELF machine " + utostr(Machine) : Name.str();
  }
}

static Expected<InputKind> identifyELF(MemoryBufferRef File) {
  StringRef Bytes = File.getBuffer();
  if (Bytes.size() < sizeof(Elf32_Ehdr))
    return inputError(File, "truncated file: it ends inside the ELF header");

  // The type and the machine are at the same offsets in both classes.
  uint8_t Class = Bytes[EI_CLASS];
  uint8_t Order = Bytes[EI_DATA];
  auto Half = [&](size_t Offset) {
    return support::endian::read16(Bytes.data() + Offset,
                                   Order == ELFDATA2MSB ? endianness::big
                                                        : endianness::little);
  };
  uint16_t Machine = Half(offsetof(Elf64_Ehdr, e_machine));
  if ((Class != ELFCLASS32 && Class != ELFCLASS64) ||
      (Order != ELFDATA2LSB && Order != ELFDATA2MSB))
    return inputError(File, "corrupt file: unknown ELF class or byte order");
  if (!Target::find(Machine) || Class != ELFCLASS64 || Order != ELFDATA2LSB)
    return inputError(File, "built for the architecture " +
                                architectureName(Machine) + ", but only " +
                                Target::host().Name + " can run here");

  switch (Half(offsetof(Elf64_Ehdr, e_type))) {
  case ET_REL:
    return InputKind::Object;
  case ET_DYN:
    return InputKind::SharedLibrary;
  case ET_EXEC:
    return inputError(File, "is an executable, not an object file; pass the "
                            "objects that it was linked from");
  case ET_CORE:
    return inputError(File, "is a core dump, not an object file");
  default:
    return inputError(File, "corrupt file: unknown ELF file type");
  }
}

static bool isText(StringRef Bytes) {
  return all_of(Bytes.take_front(4096),
                [](char C) { return isPrint(C) || isSpace(C) || !isASCII(C); });
}

Expected<InputKind> identifyInput(MemoryBufferRef File) {
  StringRef Bytes = File.getBuffer();
  if (Bytes.empty())
    return inputError(File, "the file is empty");
  if (Bytes.starts_with(ElfMagic))
    return identifyELF(File);
  if (Bytes.starts_with("!<arch>\n") || Bytes.starts_with("!<thin>\n"))
    return InputKind::Archive;
  if (isText(Bytes))
    return InputKind::Text;

  switch (identify_magic(Bytes)) {
  case file_magic::bitcode:
    return inputError(File, "is LLVM bitcode, not machine code; compile it "
                            "with `clang -c`, without -flto or -emit-llvm");
  case file_magic::macho_object:
  case file_magic::macho_universal_binary:
    return inputError(File,
                      "is a Mach-O file; only ELF for Linux can run here");
  case file_magic::coff_object:
  case file_magic::pecoff_executable:
    return inputError(File, "is a COFF file; only ELF for Linux can run here");
  default:
    return inputError(File, "not an ELF object file, an archive or a shared "
                            "library, or corrupt");
  }
}

Expected<MemoryBufferRef> FileStore::open(StringRef Path) {
  std::unique_ptr<MemoryBuffer> &File = Files[Path];
  if (File)
    return File->getMemBufferRef();

  // Ask before opening: a FIFO would block, and a device may never end.
  sys::fs::file_status Status;
  if (std::error_code EC = sys::fs::status(Path, Status))
    return makeError("cannot open " + Path + ": " + EC.message());
  if (is_directory(Status))
    return makeError(Path + ": is a directory, not an object file");
  if (!is_regular_file(Status))
    return makeError(Path + ": not a regular file");

  auto Opened = MemoryBuffer::getFile(Path, /*IsText=*/false,
                                      /*RequiresNullTerminator=*/false);
  if (!Opened)
    return makeError("cannot open " + Path + ": " +
                     Opened.getError().message());
  File = std::move(*Opened);
  return File->getMemBufferRef();
}

StringRef FileStore::save(const Twine &Text) {
  return Strings.emplace_back(Text.str());
}

} // namespace outboard
