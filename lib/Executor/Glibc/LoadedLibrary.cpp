//===- LoadedLibrary.cpp - An object that the loader has mapped -----------===//

#include "Executor/Glibc/LoadedLibrary.h"

#include "llvm/Support/DJB.h"
#include "llvm/Support/MathExtras.h"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

using namespace llvm;

namespace outboard {

std::vector<LoadedLibrary> LoadedLibrary::all() {
  std::vector<LoadedLibrary> Libraries;
  ::dl_iterate_phdr(
      [](dl_phdr_info *Info, size_t, void *List) {
        LoadedLibrary &Library =
            static_cast<std::vector<LoadedLibrary> *>(List)->emplace_back();
        Library.Base = Info->dlpi_addr;
        Library.Path = Info->dlpi_name;
        Library.Segments = {Info->dlpi_phdr, Info->dlpi_phnum};
        for (const Elf64_Phdr &Segment : Library.Segments)
          if (Segment.p_type == PT_DYNAMIC)
            Library.Dynamic = {
                reinterpret_cast<Elf64_Dyn *>(Library.Base + Segment.p_vaddr),
                Segment.p_memsz / sizeof(Elf64_Dyn)};
        Library.Dynamic = Library.Dynamic.take_until(
            [](const Elf64_Dyn &Entry) { return Entry.d_tag == DT_NULL; });
        return 0;
      },
      &Libraries);
  return Libraries;
}

const Elf64_Dyn *LoadedLibrary::findDynamic(int64_t Tag) const {
  for (const Elf64_Dyn &Entry : Dynamic)
    if (Entry.d_tag == Tag)
      return &Entry;
  return nullptr;
}

template <typename T> const T *LoadedLibrary::table(int64_t Tag) const {
  const Elf64_Dyn *Entry = findDynamic(Tag);
  if (!Entry)
    return nullptr;
  // The loader adds the base in place, unless the section is read-only.
  uint64_t Address = Entry->d_un.d_ptr;
  return reinterpret_cast<const T *>(Address < Base ? Base + Address : Address);
}

uint64_t LoadedLibrary::end() const {
  uint64_t End = Base;
  for (const Elf64_Phdr &Segment : Segments)
    if (Segment.p_type == PT_LOAD)
      End = std::max(End, Base + Segment.p_vaddr + Segment.p_memsz);
  return alignTo(End, ::getpagesize());
}

uint64_t LoadedLibrary::endOfReservation() const {
  uint64_t Alignment = 0;
  for (const Elf64_Phdr &Segment : Segments)
    if (Segment.p_type == PT_LOAD)
      Alignment = std::max(Alignment, Segment.p_align);
  if (Alignment <= uint64_t(::getpagesize()))
    return end();
  return std::max(end(), Base + Alignment) + Alignment;
}

StringRef LoadedLibrary::symbolTable() const {
  const char *Symbols = table<char>(DT_SYMTAB), *Names = table<char>(DT_STRTAB);
  for (const Elf64_Phdr &Segment : Segments) {
    const auto *Start = reinterpret_cast<const char *>(Base + Segment.p_vaddr);
    const char *End = Start + Segment.p_filesz;
    if (Segment.p_type == PT_LOAD && Start <= Symbols && Symbols < End)
      return {Symbols,
              size_t((Symbols < Names && Names < End ? Names : End) - Symbols)};
  }
  return {};
}

StringRef LoadedLibrary::stringTable() const {
  return {table<char>(DT_STRTAB), findDynamic(DT_STRSZ)->d_un.d_val};
}

namespace {
struct GNUHashTable {
  ArrayRef<uint32_t> buckets() const {
    const auto *Bloom = reinterpret_cast<const uint64_t *>(this + 1);
    return {reinterpret_cast<const uint32_t *>(Bloom + BloomWords),
            BucketCount};
  }
  /// The symbol after that one in its bucket, or zero.
  uint32_t next(uint32_t Index) const {
    return buckets().end()[Index - FirstHashed] & 1 ? 0 : Index + 1;
  }

  uint32_t BucketCount, FirstHashed, BloomWords, BloomShift;
};
} // namespace

SmallVector<const Elf64_Sym *, 1>
LoadedLibrary::findDefinitions(StringRef Name) const {
  SmallVector<const Elf64_Sym *, 1> Found;
  const auto *Table = table<GNUHashTable>(DT_GNU_HASH);
  if (!Table)
    return Found;
  for (uint32_t Index = Table->buckets()[djbHash(Name) % Table->BucketCount];
       Index; Index = Table->next(Index)) {
    const Elf64_Sym &Symbol = table<Elf64_Sym>(DT_SYMTAB)[Index];
    if (Name == table<char>(DT_STRTAB) + Symbol.st_name)
      Found.push_back(&Symbol);
  }
  return Found;
}

StringRef LoadedLibrary::findAnyThreadLocal() const {
  uint32_t Count = 0;
  if (const auto *Table = table<GNUHashTable>(DT_GNU_HASH))
    for (uint32_t Index = *max_element(Table->buckets()); Index;
         Index = Table->next(Index))
      Count = Index + 1;
  else if (const auto *Old = table<uint32_t>(DT_HASH))
    Count = Old[1];
  for (const Elf64_Sym &Symbol : ArrayRef(table<Elf64_Sym>(DT_SYMTAB), Count))
    if (ELF64_ST_TYPE(Symbol.st_info) == STT_TLS &&
        ELF64_ST_BIND(Symbol.st_info) != STB_LOCAL &&
        Symbol.st_shndx != SHN_UNDEF)
      return table<char>(DT_STRTAB) + Symbol.st_name;
  return {};
}

bool LoadedLibrary::answersTo(StringRef Name) const {
  const Elf64_Dyn *Soname = findDynamic(DT_SONAME);
  return Path == Name || Path.rsplit('/').second == Name ||
         (Soname && table<char>(DT_STRTAB) + Soname->d_un.d_val == Name);
}

std::vector<StringRef> LoadedLibrary::dependencies() const {
  std::vector<StringRef> Names;
  for (const Elf64_Dyn &Entry : Dynamic)
    if (Entry.d_tag == DT_NEEDED)
      Names.emplace_back(table<char>(DT_STRTAB) + Entry.d_un.d_val);
  return Names;
}

const Elf64_Sym &LoadedLibrary::symbolOf(const Elf64_Rela &Relocation) const {
  return table<Elf64_Sym>(DT_SYMTAB)[ELF64_R_SYM(Relocation.r_info)];
}

void LoadedLibrary::forEachRelocation(
    function_ref<void(const Elf64_Rela &, StringRef, const uint64_t &)> Visit)
    const {
  const char *Names = table<char>(DT_STRTAB);
  for (auto [Start, Size] :
       {std::pair(DT_RELA, DT_RELASZ), std::pair(DT_JMPREL, DT_PLTRELSZ)}) {
    const Elf64_Dyn *Bytes = findDynamic(Size);
    if (!Bytes)
      continue;
    for (const Elf64_Rela &Relocation : ArrayRef(
             table<Elf64_Rela>(Start), Bytes->d_un.d_val / sizeof(Elf64_Rela)))
      Visit(Relocation, Names + symbolOf(Relocation).st_name,
            *reinterpret_cast<uint64_t *>(Base + Relocation.r_offset));
  }
}

void LoadedLibrary::reinitializeThreadLocals(int64_t Offset) const {
  for (const Elf64_Phdr &Segment : Segments)
    if (Segment.p_type == PT_TLS)
      std::memcpy(static_cast<char *>(__builtin_thread_pointer()) + Offset,
                  reinterpret_cast<char *>(Base + Segment.p_vaddr),
                  Segment.p_filesz);
}

int LoadedLibrary::protectionOf(const Elf64_Phdr &Segment) {
  return (Segment.p_flags & PF_R ? PROT_READ : 0) |
         (Segment.p_flags & PF_W ? PROT_WRITE : 0) |
         (Segment.p_flags & PF_X ? PROT_EXEC : 0);
}

void LoadedLibrary::overwrite(const uint64_t &Word, uint64_t Value) const {
  uint64_t PageSize = ::getpagesize();
  uint64_t Offset = reinterpret_cast<uint64_t>(&Word) - Base;
  int Protection = PROT_READ;
  for (const Elf64_Phdr &Segment : Segments) {
    uint64_t End = Segment.p_vaddr + Segment.p_memsz;
    if (Segment.p_type == PT_LOAD && Offset >= Segment.p_vaddr && Offset < End)
      Protection = protectionOf(Segment);
    // The loader leaves the last page writable if RELRO doesn't fill it.
    if (Segment.p_type == PT_GNU_RELRO &&
        Offset >= alignDown(Segment.p_vaddr, PageSize) &&
        Offset < alignDown(End, PageSize)) {
      Protection = PROT_READ;
      break;
    }
  }

  void *Page = reinterpret_cast<void *>(Base + alignDown(Offset, PageSize));
  size_t Size = Offset % PageSize + sizeof(Word);
  bool IsLocked = !(Protection & PROT_WRITE);
  if (IsLocked)
    ::mprotect(Page, Size, Protection | PROT_WRITE);
  std::memcpy(const_cast<uint64_t *>(&Word), &Value, sizeof(Value));
  if (IsLocked)
    ::mprotect(Page, Size, Protection);
}

} // namespace outboard
