//===- Shim.cpp - Small libraries that steer the loader -------------------===//

#include "Executor/Glibc/Shim.h"
#include "Executor/Arch/Arch.h"
#include "Executor/Glibc/DynamicLoader.h"
#include "Support/Error.h"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

using namespace llvm;

namespace outboard {

namespace {
/// One writable segment, which is the whole file, and a byte of TLS.
struct Shim {
  /// The relocations fill two of these each.
  static constexpr size_t MaxWords = 6;
  struct Head {
    Elf64_Ehdr File;
    Elf64_Phdr Segments[4];
    Elf64_Dyn Dynamic[14];
    void (*Constructor)();
    uint64_t Words[MaxWords];
    Elf64_Rela Relocations[MaxWords / 2];
  };

  std::string build() const;
  Expected<void *> open(int Mode) const;
  static const Head &headOf(void *Handle);

  StringRef Needed;
  void (*Constructor)() = nullptr;
  ArrayRef<std::string> Placeholders;
  /// The relocations' symbol. With none, they are for the shim's own TLS.
  StringRef Import;
  ArrayRef<uint32_t> RelocationTypes;
};
} // namespace

template <typename T> static StringRef bytesOfAll(ArrayRef<T> Values) {
  return {reinterpret_cast<const char *>(Values.data()),
          Values.size() * sizeof(T)};
}

std::string Shim::build() const {
  std::string Names = '\0' + Needed.str() + '\0';
  std::vector<Elf64_Sym> Symbols(1);
  // One bucket, whose chain runs from the last symbol to the first.
  std::vector<uint32_t> Hash = {1, 0, 0, 0};
  auto Add = [&](StringRef Name, uint16_t Section) {
    Hash.push_back(std::exchange(Hash[2], Symbols.size()));
    Symbols.push_back({.st_name = uint32_t(Names.size()),
                       .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_NOTYPE),
                       .st_shndx = Section});
    Names.append(Name).push_back('\0');
  };
  if (!Import.empty())
    Add(Import, SHN_UNDEF);
  for (const std::string &Name : Placeholders)
    Add(Name, SHN_ABS);
  Hash[1] = Symbols.size();

  StringRef SymbolBytes = bytesOfAll<Elf64_Sym>(Symbols),
            HashBytes = bytesOfAll<uint32_t>(Hash);
  uint64_t HashAt = sizeof(Head) + SymbolBytes.size(),
           NamesAt = HashAt + HashBytes.size(), Size = NamesAt + Names.size();
  auto Segment = [](uint32_t Type, uint64_t At, uint64_t Bytes,
                    uint64_t Align) {
    return Elf64_Phdr{Type, PF_R | PF_W, At, At, At, Bytes, Bytes, Align};
  };
  Head Start = {.File = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3,
                                     ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                         .e_type = ET_DYN,
                         .e_machine = arch::ELFMachine,
                         .e_version = EV_CURRENT,
                         .e_phoff = offsetof(Head, Segments),
                         .e_ehsize = sizeof(Elf64_Ehdr),
                         .e_phentsize = sizeof(Elf64_Phdr),
                         .e_phnum = std::size(Start.Segments)},
                .Segments = {Segment(PT_LOAD, 0, Size, ::getpagesize()),
                             Segment(PT_DYNAMIC, offsetof(Head, Dynamic),
                                     sizeof(Start.Dynamic), 8),
                             Segment(PT_TLS, NamesAt, 1, 1),
                             Segment(PT_GNU_STACK, 0, 0, 1)},
                .Constructor = Constructor};

  Elf64_Dyn *Next = Start.Dynamic;
  auto Set = [&](int64_t Tag, uint64_t Value) { *Next++ = {Tag, {Value}}; };
  Set(DT_SYMTAB, sizeof(Head));
  Set(DT_HASH, HashAt);
  Set(DT_STRTAB, NamesAt);
  Set(DT_STRSZ, Names.size());
  Set(DT_RELA, offsetof(Head, Relocations));
  Set(DT_RELASZ, RelocationTypes.size() * sizeof(Elf64_Rela));
  Set(DT_RELAENT, sizeof(Elf64_Rela));
  if (!Needed.empty())
    Set(DT_NEEDED, 1);
  if (Constructor) {
    Set(DT_INIT_ARRAY, offsetof(Head, Constructor));
    Set(DT_INIT_ARRAYSZ, sizeof(Constructor));
    Set(DT_FLAGS_1, DF_1_INITFIRST);
  }
  for (auto [Index, Type] : enumerate(RelocationTypes))
    Start.Relocations[Index] = {.r_offset = offsetof(Head, Words) +
                                            2 * sizeof(uint64_t) * Index,
                                .r_info = ELF64_R_INFO(!Import.empty(), Type)};
  return (bytesOfAll<Head>(Start) + SymbolBytes + HashBytes + Names).str();
}

Expected<void *> Shim::open(int Mode) const {
  Expected<Descriptor> File = createMemoryFile(build());
  if (!File)
    return File.takeError();
  return openLibrary(*File, Mode);
}

const Shim::Head &Shim::headOf(void *Handle) {
  link_map *Entry = nullptr;
  ::dlinfo(Handle, RTLD_DI_LINKMAP, static_cast<void *>(&Entry));
  return *reinterpret_cast<const Head *>(Entry->l_addr);
}

Expected<UnstartedLibrary> openUnstarted(const std::string &Path, int Mode,
                                         ArrayRef<std::string> Placeholders,
                                         DeferredLibraries::Scope What) {
  UnstartedLibrary Opened;
  // The loader expands $ORIGIN and its like for whoever names the library.
  bool IsPlain = !Path.empty() && !StringRef(Path).contains('$');
  const char *Name = Path.empty() ? nullptr : Path.c_str();
  Opened.Handle = ::dlopen(Name, IsPlain ? Mode | RTLD_NOLOAD : Mode);
  if (Opened.Handle)
    return Opened;
  if (!IsPlain)
    return makeError(::dlerror());

  // The loader's lock is held, so the last shim is this thread's.
  auto Defer = [&] {
    std::vector<LoadedLibrary> All = LoadedLibrary::all();
    auto Own = find_if(reverse(All), [&](const LoadedLibrary &Each) {
      return Each.findDynamic(DT_INIT_ARRAY) &&
             Each.path().starts_with("/proc/self/fd/") &&
             Each.dependencies() == std::vector<StringRef>{Path};
    });
    Opened.New.assign(Own.base(), All.end());
    Opened.Deferred.defer(Opened.New, What);
  };
  static thread_local function_ref<void()> Constructor;
  Constructor = Defer;
  Expected<void *> Parent = Shim{.Needed = Path,
                                 .Constructor = [] { Constructor(); },
                                 .Placeholders = Placeholders}
                                .open(Mode & RTLD_NOW);
  if (!Parent)
    return Parent.takeError();
  Opened.Handle = ::dlopen(Name, Mode);
  std::string Cause = Opened.Handle ? "" : ::dlerror();
  ::dlclose(*Parent);
  if (!Opened.Handle)
    return makeError(Cause);
  return Opened;
}

Expected<int64_t> findStaticThreadLocal(StringRef Name) {
  Expected<void *> User =
      Shim{.Import = Name,
           .RelocationTypes = arch::TLSRelocations.OffsetFromPointer}
          .open(RTLD_LOCAL);
  if (!User)
    return User.takeError();
  int64_t Offset = Shim::headOf(*User).Words[0];
  ::dlclose(*User);
  return Offset;
}

void bindThreadLocal(const LoadedLibrary &Library, const Elf64_Rela &Relocation,
                     const uint64_t &Word, int64_t Offset) {
  // The variable passes for one of this shim's, whose block is static.
  const arch::ThreadLocalRelocations &Kinds = arch::TLSRelocations;
  static void *const Owner =
      expectedToOptional(
          Shim{.RelocationTypes = {Kinds.OffsetFromPointer, Kinds.Module,
                                   Kinds.Descriptor}}
              .open(RTLD_LOCAL))
          .value_or(nullptr);
  if (!Owner)
    reportFatalUsageError("there is no static TLS left for binding a library "
                          "to a JIT's thread-local variable");
  const uint64_t *Words = Shim::headOf(Owner).Words;
  uint64_t Block = Words[0], Module = Words[2], Resolver = Words[4];

  uint32_t Type = ELF64_R_TYPE(Relocation.r_info);
  Offset += Relocation.r_addend;
  if (Type == Kinds.Module) {
    Library.overwrite(Word, Module);
  } else if (Type == Kinds.OffsetInModule) {
    Library.overwrite(Word, Offset - Block);
  } else if (Type == Kinds.OffsetFromPointer) {
    Library.overwrite(Word, Offset);
  } else if (Type == Kinds.Descriptor) {
    Library.overwrite(Word, Resolver);
    Library.overwrite((&Word)[1], Offset);
  }
}

} // namespace outboard
