//===- Overrides.cpp - Putting a program ahead of libc --------------------===//

#include "Executor/Glibc/Overrides.h"

#include "Executor/Arch/Arch.h"

#include <dlfcn.h>

using namespace llvm;

// These are Allocator.c's, if that was preloaded.
extern "C" [[gnu::weak]] int __outboard_forwards(const char *Name);
extern "C" [[gnu::weak]] void __outboard_forward_to(void *Program);

namespace outboard {

void Overrides::find(void *Handle, ArrayRef<std::string> Names) {
  Program = Handle;
  for (const std::string &Name : Names)
    if (void *Address = ::dlsym(Program, Name.c_str()))
      Addresses[Name] = Address;
  // The program must not find an error that it didn't cause.
  ::dlerror();
}

void Overrides::rebind(const LoadedLibrary &Library) const {
  if (Addresses.empty())
    return;
  Library.forEachRelocation([&](const Elf64_Rela &Relocation, StringRef Name,
                                const uint64_t &Word) {
    void *Address = Addresses.lookup(Name);
    if (!Address)
      return;
    // The program's jump for a function must not be led back to itself.
    const Elf64_Sym &Symbol = Library.symbolOf(Relocation);
    if (Symbol.st_shndx == SHN_UNDEF && Symbol.st_value)
      return;
    if (std::optional<uint64_t> Value =
            arch::boundValue(Relocation, reinterpret_cast<uint64_t>(Address)))
      Library.overwrite(Word, *Value);
  });
}

void Overrides::activate(size_t Older) {
  if (__outboard_forwards)
    for (StringRef Name : to_vector(Addresses.keys()))
      if (__outboard_forwards(Name.str().c_str()))
        Addresses.erase(Name);

  if (!Addresses.empty()) {
    std::vector<LoadedLibrary> Libraries = LoadedLibrary::all();
    for (const LoadedLibrary &Library : drop_begin(Libraries))
      rebind(Library);
    for (const LoadedLibrary &Library : ArrayRef(Libraries).slice(1, Older - 1))
      for (const auto &[Name, Address] : Addresses)
        for (const Elf64_Sym *Symbol : Library.findDefinitions(Name))
          if (ELF64_ST_TYPE(Symbol->st_info) == STT_OBJECT)
            Library.overwrite(Symbol->st_value,
                              reinterpret_cast<uint64_t>(Address) -
                                  Library.base());
  }
  if (__outboard_forward_to)
    __outboard_forward_to(Program);
}

} // namespace outboard
