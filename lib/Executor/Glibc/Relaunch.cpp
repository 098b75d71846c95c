//===- Relaunch.cpp - Starting again, to fit a program --------------------===//

#include "Executor/Glibc/Relaunch.h"

#include "Executor/Arch/Arch.h"
#include "Executor/Glibc/DynamicLoader.h"
#include "Protocol/Environment.h"
#include "Support/Error.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Process.h"

#include <cstdlib>
#include <elf.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <unistd.h>

using namespace llvm;

extern "C" [[gnu::weak]] void __lsan_disable();
extern "C" [[gnu::weak]] void __lsan_enable();

namespace outboard {

static bool IsIgnoringLeaks;

/// For the second start: the descriptors to close, and "=VALUE" if the user had
/// something preloaded.
static constexpr char FilesVariable[] = "OUTBOARD_PRELOADED_FDS";
static constexpr char SavedVariable[] = "OUTBOARD_SAVED_PRELOAD";
static constexpr char PreloadVariable[] = "LD_PRELOAD";

alignas(handoff::BuiltInThreadAlignment)
    [[gnu::used, gnu::retain]] static thread_local char AlignsThreadPointer;

namespace {
/// Nothing but program headers.
struct EmptyLibrary {
  EmptyLibrary(uint64_t ThreadAlignment, bool HasExecutableStack);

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

EmptyLibrary::EmptyLibrary(uint64_t ThreadAlignment, bool HasExecutableStack) {
  Header.e_ehsize = Header.e_phoff = sizeof(Header);
  Header.e_phentsize = sizeof(Elf64_Phdr);
  Header.e_phnum = std::size(Segments);
  constexpr uint32_t Data = PF_R | PF_W;
  constexpr uint64_t At = offsetof(EmptyLibrary, Dynamic);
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
  Segments[2] = {PT_TLS, PF_R, 0, 0, 0, 0, 1, ThreadAlignment};
  Segments[3] = {PT_GNU_STACK, HasExecutableStack ? Data | PF_X : Data};
  Dynamic[0] = {DT_SYMTAB, {offsetof(EmptyLibrary, Nothing)}};
  Dynamic[1] = {DT_STRTAB, {offsetof(EmptyLibrary, Nothing)}};
}

static std::optional<std::string> takeVariable(const char *Name) {
  std::optional<std::string> Value = sys::Process::GetEnv(Name);
  ::unsetenv(Name);
  return Value;
}

/// The libraries that are made here, as their files' bytes.
static std::vector<std::string> takeLibraryRequests() {
  static constexpr char Allocator[] = {
#include "Allocator.inc"
  };
  std::vector<std::string> Libraries;
  if (takeVariable(handoff::OwnAllocator))
    Libraries.emplace_back(Allocator, sizeof(Allocator));

  std::optional<std::string> Alignment = takeVariable(handoff::ThreadAlignment);
  bool HasExecutableStack = takeVariable(handoff::ExecutableStack).has_value();
  if (Alignment || HasExecutableStack) {
    EmptyLibrary Library(
        std::strtoull(Alignment.value_or("1").c_str(), nullptr, 10),
        HasExecutableStack);
    Libraries.emplace_back(reinterpret_cast<char *>(&Library), sizeof(Library));
  }
  return Libraries;
}

void beginCountingLeaks() {
  if (std::exchange(IsIgnoringLeaks, false))
    __lsan_enable();
}

static void finishRelaunch(StringRef Saved) {
  IsIgnoringLeaks = __lsan_disable;
  if (IsIgnoringLeaks)
    __lsan_disable();
  if (Saved.consume_front("="))
    ::setenv(PreloadVariable, Saved.str().c_str(), /*overwrite=*/true);
  else
    ::unsetenv(PreloadVariable);
  std::string Files = takeVariable(FilesVariable).value_or("");
  for (StringRef Number : split(Files, ','))
    if (int FD = -1; to_integer(Number, FD, 10))
      ::close(FD);
}

Error relaunchToFit(char **Argv, bool IsDue) {
  if (std::optional<std::string> Saved = takeVariable(SavedVariable)) {
    finishRelaunch(*Saved);
    return Error::success();
  }

  std::vector<std::string> Paths, Numbers;
  if (std::optional<std::string> First = takeVariable(handoff::Preload))
    Paths.push_back(*First);
  for (const std::string &Bytes : takeLibraryRequests()) {
    Expected<Descriptor> File = createMemoryFile(Bytes);
    if (!File)
      return File.takeError();
    ::fcntl(File->get(), F_SETFD, 0);
    // The loader remembers the path, so it is one that no program would use.
    Numbers.push_back(std::to_string(File->release()));
    Paths.push_back("/proc/self/./fd/" + Numbers.back());
  }
  if (Paths.empty() && !IsDue)
    return Error::success();

  std::optional<std::string> Own = sys::Process::GetEnv(PreloadVariable);
  if (Own)
    Paths.push_back(*Own);
  ::setenv(SavedVariable, (Own ? "=" + *Own : "").c_str(), /*overwrite=*/true);
  ::setenv(FilesVariable, join(Numbers, ",").c_str(), /*overwrite=*/true);
  ::setenv(PreloadVariable, join(Paths, ":").c_str(), /*overwrite=*/true);
  ::execv(reinterpret_cast<const char *>(::getauxval(AT_EXECFN)), Argv);
  return systemError("cannot start again to fit the program");
}

} // namespace outboard
