//===- InputFile.cpp - Opening and recognising inputs ---------------------===//

#include "Link/Input/InputFile.h"

#include "Support/Demangle.h"
#include "Support/Error.h"
#include "System/Descriptor.h"
#include "System/Parallel.h"
#include "System/Time.h"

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
    return "big-endian or 32-bit AArch64";
  case EM_RISCV:
    return "RISC-V (riscv)";
  default:
    StringRef Name = convertEMachineToArchName(Machine);
    return Name == "None" ? "ELF machine " + utostr(Machine) : Name.str();
  }
}

std::string supportedTargets() {
  return join(map_range(Target::all(), std::mem_fn(&Target::Name)), " and ");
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
                                supportedTargets() + " can run here");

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

StringRef withoutByteOrderMark(StringRef Text) {
  Text.consume_front("\xef\xbb\xbf");
  return Text;
}

/// Goes by how it starts, which is unlike a linker script or C.
static bool isTextualIR(StringRef Text) {
  Text = withoutByteOrderMark(Text).ltrim();
  while (Text.starts_with(";") || Text.starts_with("/*"))
    Text = Text.split(Text.front() == ';' ? "\n" : "*/").second.ltrim();
  StringRef Word =
      Text.take_while([](char C) { return isAlpha(C) || C == '_'; });
  return Text.take_front().find_first_of("@%$!") == 0 ||
         is_contained(
             {"source_filename", "target", "define", "declare", "attributes"},
             Word) ||
         Text.starts_with("module asm");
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
    return isTextualIR(Bytes) ? InputKind::IR : InputKind::Text;

  switch (identify_magic(Bytes)) {
  case file_magic::bitcode:
    return InputKind::IR;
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

const Target *targetOf(MemoryBufferRef File) {
  if (!File.getBuffer().starts_with(ElfMagic) ||
      errorToBool(identifyELF(File).takeError()))
    return nullptr;
  return Target::find(support::endian::read16le(
      File.getBufferStart() + offsetof(Elf64_Ehdr, e_machine)));
}

/// Both as people write it and as uname does.
static std::string spell(const Target &Arch) {
  return (Arch.Name + " (" + Arch.Triple.split('-').first + ")").str();
}

Error TargetChoice::check(StringRef Input, const Target &Theirs) const {
  if (&Theirs == Arch)
    return Error::success();
  return makeError(abbreviate(Input) + ": built for the architecture " +
                   spell(Theirs) + ", but " + abbreviate(Source) + " is " +
                   spell(*Arch));
}

static Expected<std::unique_ptr<MemoryBuffer>> readStandardInput() {
  constexpr size_t MaxBytes = 256 << 20, Step = 64 << 10;
  std::string Bytes;
  for (size_t Size = 0; Size <= MaxBytes;) {
    Bytes.resize(Size + Step);
    Expected<size_t> Read = sys::fs::readNativeFile(
        sys::fs::getStdinHandle(), {Bytes.data() + Size, Step});
    if (!Read)
      return createFileError("<stdin>", Read.takeError());
    if (*Read == 0)
      return MemoryBuffer::getMemBufferCopy({Bytes.data(), Size}, "<stdin>");
    Size += *Read;
  }
  return makeError("<stdin>: exceeds the limit of 256 MiB; give it as a file");
}

static Expected<std::unique_ptr<MemoryBuffer>> readFile(StringRef Path) {
  // Ask before opening: a FIFO would block, and a device may never end.
  sys::fs::file_status Status;
  if (std::error_code EC = sys::fs::status(Path, Status))
    return makeError("cannot open " + Path + ": " + EC.message());
  if (is_directory(Status))
    return makeError(Path + ": is a directory, not an object file");
  if (!is_regular_file(Status))
    return makeError(Path + ": not a regular file");

  // MemoryBuffer::getFile() makes twice as many system calls.
  Expected<sys::fs::file_t> Opened = sys::fs::openNativeFileForRead(Path);
  if (!Opened)
    return makeError("cannot open " + Path + ": " +
                     toString(Opened.takeError()));
  Descriptor File(*Opened);
  auto Contents = MemoryBuffer::getOpenFile(File.get(), Path, Status.getSize(),
                                            /*RequiresNullTerminator=*/false);
  if (!Contents)
    return makeError("cannot open " + Path + ": " +
                     Contents.getError().message());
  return std::move(*Contents);
}

Expected<MemoryBufferRef> FileStore::open(StringRef Path) {
  std::unique_ptr<MemoryBuffer> &File = Files[Path];
  if (!File)
    if (Error Err =
            (Path == "-" ? readStandardInput() : readFile(Path)).moveInto(File))
      return Err;
  return File->getMemBufferRef();
}

void FileStore::readAhead(ArrayRef<StringRef> Paths) {
  std::vector<decltype(Files)::MapEntryTy *> New;
  for (StringRef Path : Paths)
    if (auto [Entry, IsNew] = Files.try_emplace(Path); IsNew && Path != "-")
      New.push_back(&*Entry);
  cantFail(forEachInParallel(New.size(), New.size() * 5us, [&](size_t I) {
    consumeError(readFile(New[I]->first()).moveInto(New[I]->second));
    return Error::success();
  }));
}

MemoryBufferRef FileStore::keep(std::string Bytes, StringRef Name) {
  return {Strings.emplace_back(std::move(Bytes)), Name};
}

StringRef FileStore::save(const Twine &Text) {
  return Strings.emplace_back(Text.str());
}

} // namespace outboard
