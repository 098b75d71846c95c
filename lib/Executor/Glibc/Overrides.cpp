//===- Overrides.cpp - Putting a program ahead of libc --------------------===//

#include "Executor/Glibc/Overrides.h"

#include "Executor/Arch/Arch.h"

#include <cstdlib>
#include <cxxabi.h>
#include <dlfcn.h>

using namespace llvm;

// Under its own name, this would clash with the one that g++ declares for
// itself.
[[gnu::visibility("hidden")]] extern void *OwnHandle __asm__("__dso_handle");

namespace outboard {

void Overrides::find(void *Program, ArrayRef<std::string> Names) {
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
    if (void *Address = Addresses.lookup(Name))
      if (std::optional<uint64_t> Value =
              arch::boundValue(Relocation, reinterpret_cast<uint64_t>(Address)))
        Library.overwrite(Word, *Value);
  });
}

void Overrides::runExecutorExitHandlers() {
  IsExecutorExiting = true;
  abi::__cxa_finalize(OwnHandle);
  IsExecutorExiting = false;
}

void Overrides::activate() const {
  if (Addresses.empty())
    return;
  std::atexit(runExecutorExitHandlers);
  // Never freed: by then, operator delete would lead to the program's.
  static const auto *Libraries = new std::vector(LoadedLibrary::all());
  for (const LoadedLibrary &Library : drop_begin(*Libraries))
    rebind(Library);
  Active = this;
}

void *Overrides::findActive(StringRef Name) {
  return areActive() ? Active.load()->Addresses.lookup(Name) : nullptr;
}

} // namespace outboard
