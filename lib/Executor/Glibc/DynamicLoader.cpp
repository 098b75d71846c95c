//===- DynamicLoader.cpp - What dlopen doesn't promise --------------------===//

#include "Executor/Glibc/DynamicLoader.h"
#include "Support/Error.h"
#include "System/Descriptor.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>

using namespace llvm;

namespace outboard {

Expected<void *> openLibraryFromMemory(StringRef Bytes, char *Name) {
  const char *What = "cannot make a file for the program";
  Expected<Descriptor> File =
      Descriptor::adopt(::memfd_create("outboard-program", MFD_CLOEXEC), What);
  if (!File)
    return File.takeError();
  if (Error Err = writeAll(File->get(), Bytes, What))
    return Err;

  // The loader remembers the path, and would give this library to whoever next
  // opened the same. So each one has a spelling of its own.
  static std::string Directory = "/proc/self/fd/";
  Directory += "./";
  std::string Path = Directory + std::to_string(File->get());
  void *Handle = ::dlopen(Path.c_str(), RTLD_LAZY | RTLD_GLOBAL);
  if (!Handle) {
    StringRef Cause = ::dlerror();
    Cause.consume_front(Path + ": ");
    return makeError("the executor cannot load the program: " + Cause);
  }
  // To a debugger, that path would name one of its own descriptors.
  link_map *Entry = nullptr;
  if (::dlinfo(Handle, RTLD_DI_LINKMAP, static_cast<void *>(&Entry)) == 0)
    Entry->l_name = Name;
  return Handle;
}

void *findCPUFeatureSymbol(const char *Name) {
  return ::dlvsym(RTLD_DEFAULT, Name, "GCC_4.8.0");
}

} // namespace outboard
