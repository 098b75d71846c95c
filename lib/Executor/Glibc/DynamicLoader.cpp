//===- DynamicLoader.cpp - What dlopen doesn't promise --------------------===//

#include "Executor/Glibc/DynamicLoader.h"
#include "Support/Error.h"

#include <atomic>
#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>

using namespace llvm;

namespace outboard {

Expected<Descriptor> createMemoryFile(StringRef Bytes) {
  const char *What = "cannot make a file in memory (memfd_create)";
  Expected<Descriptor> File =
      Descriptor::adopt(::memfd_create("outboard-library", MFD_CLOEXEC), What);
  if (!File)
    return File.takeError();
  if (Error Err = writeAll(File->get(), Bytes, What))
    return Err;
  return File;
}

/// The loader remembers a path, and would give the same library to whoever next
/// opened it. So each file gets a spelling that no program would use.
static std::string uniquePathTo(const Descriptor &File) {
  static std::atomic<uint64_t> Opened;
  std::string Path = "/proc/self/fd/";
  for (uint64_t Bits = ++Opened; Bits; Bits >>= 1)
    Path += Bits & 1 ? "./" : ".//";
  return Path + std::to_string(File.get());
}

Expected<void *> openLibrary(const Descriptor &File, int Mode) {
  std::string Path = uniquePathTo(File);
  if (void *Handle =
          ::dlopen(Path.c_str(), Mode & RTLD_NOW ? Mode : RTLD_LAZY | Mode))
    return Handle;
  StringRef Cause = ::dlerror();
  Cause.consume_front(Path + ": ");
  return makeError(Cause);
}

void renameLibrary(void *Handle, const std::string &Name) {
  link_map *Entry = nullptr;
  if (::dlinfo(Handle, RTLD_DI_LINKMAP, static_cast<void *>(&Entry)) == 0)
    Entry->l_name = ::strdup(Name.c_str());
}

void *findCPUFeatureSymbol(const char *Name) {
  return ::dlvsym(RTLD_DEFAULT, Name, "GCC_4.8.0");
}

} // namespace outboard
