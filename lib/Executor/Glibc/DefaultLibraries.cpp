//===- DefaultLibraries.cpp - What a JIT's code finds in the process ------===//

#include "Executor/Glibc/DefaultLibraries.h"
#include "Executor/Glibc/DynamicLoader.h"
#include "Executor/Glibc/Unwinder.h"

#include <dlfcn.h>

using namespace llvm;

namespace outboard {

void openDefaultLibraries() {
  static constexpr char StaticTLS[] = {
#include "StaticTLS.inc"
  };
  // Code that needs a missing one fails to link, with the symbol's name.
  std::optional<void *> User;
  if (std::optional<Descriptor> File =
          expectedToOptional(createMemoryFile({StaticTLS, sizeof(StaticTLS)})))
    User = expectedToOptional(openLibrary(*File, RTLD_LOCAL));
  for (const char *Name : {"libstdc++.so.6", "libm.so.6", "libgcc_s.so.1"})
    ::dlopen(Name, RTLD_LAZY | RTLD_GLOBAL);
  if (User)
    ::dlclose(*User);
  ::dlerror();
  prepareUnwinder();
}

} // namespace outboard
