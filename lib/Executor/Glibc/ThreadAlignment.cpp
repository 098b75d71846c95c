//===- ThreadAlignment.cpp - Aligning every thread's storage --------------===//

#include "Executor/Glibc/ThreadAlignment.h"

#include "Executor/Arch/Arch.h"
#include "Protocol/Environment.h"
#include "Support/Error.h"
#include "System/Descriptor.h"

#include <cstdlib>
#include <elf.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

using namespace llvm;

namespace outboard {

static constexpr char LibraryVariable[] = "OUTBOARD_ALIGNMENT_FD";
static constexpr char PreloadVariable[] = "LD_PRELOAD";

alignas(handoff::BuiltInThreadAlignment)
    [[gnu::used, gnu::retain]] static thread_local char AlignsThreadPointer;

namespace {
struct AlignedLibrary {
  explicit AlignedLibrary(uint64_t Alignment);

  Elf64_Ehdr Header = {
      {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
      ET_DYN,
      arch::ELFMachine,
      EV_CURRENT};
  Elf64_Phdr Segments[4] = {};
  Elf64_Dyn Dynamic[3] = {};
  /// Serves as both an empty symbol table and an empty string table.
  Elf64_Sym Nothing = {};
};
} // namespace

AlignedLibrary::AlignedLibrary(uint64_t Alignment) {
  Header.e_ehsize = Header.e_phoff = sizeof(Header);
  Header.e_phentsize = sizeof(Elf64_Phdr);
  Header.e_phnum = std::size(Segments);
  constexpr uint32_t Data = PF_R | PF_W;
  constexpr uint64_t At = offsetof(AlignedLibrary, Dynamic);
  Segments[0] = {PT_LOAD,
                 Data,
                 0,
                 0,
                 0,
                 sizeof(*this),
                 sizeof(*this),
                 uint64_t(::getpagesize())};
  Segments[1] = {PT_DYNAMIC,      Data, At, At, At, sizeof(Dynamic),
                 sizeof(Dynamic), 8};
  Segments[2] = {PT_TLS, PF_R, 0, 0, 0, 0, 1, Alignment};
  Segments[3] = {PT_GNU_STACK, Data};
  Dynamic[0] = {DT_SYMTAB, {offsetof(AlignedLibrary, Nothing)}};
  Dynamic[1] = {DT_STRTAB, {offsetof(AlignedLibrary, Nothing)}};
}

static Error restartAligned(uint64_t Alignment, char **Argv) {
  AlignedLibrary Library(Alignment);
  Descriptor File(::memfd_create("outboard-alignment", 0));
  const char *What = "cannot align thread-local storage";
  if (!File)
    return systemError(What);
  if (Error Err =
          writeAll(File.get(),
                   {reinterpret_cast<char *>(&Library), sizeof(Library)}, What))
    return Err;

  // The loader remembers the path, so it must be one that no program would use.
  std::string Number = std::to_string(File.get());
  std::string Preload = "/proc/self/./fd/" + Number;
  if (const char *Own = std::getenv(PreloadVariable))
    Preload.append(":").append(Own);
  ::setenv(PreloadVariable, Preload.c_str(), /*overwrite=*/true);
  ::setenv(LibraryVariable, Number.c_str(), /*overwrite=*/true);
  ::unsetenv(handoff::ThreadAlignment);
  ::execv(reinterpret_cast<const char *>(::getauxval(AT_EXECFN)), Argv);
  return systemError("cannot restart to align thread-local storage");
}

Error provideThreadAlignment(char **Argv) {
  if (const char *Request = std::getenv(handoff::ThreadAlignment))
    return restartAligned(std::strtoull(Request, nullptr, 10), Argv);

  int Number = -1;
  if (StringRef(std::getenv(LibraryVariable)).getAsInteger(10, Number))
    return Error::success();
  Descriptor Loaded(Number);
  ::unsetenv(LibraryVariable);
  StringRef Preload = std::getenv(PreloadVariable);
  if (Preload.contains(':'))
    ::setenv(PreloadVariable, Preload.split(':').second.str().c_str(),
             /*overwrite=*/true);
  else
    ::unsetenv(PreloadVariable);
  return Error::success();
}

} // namespace outboard
