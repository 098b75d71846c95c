//===- Libraries.cpp - Opening and searching shared libraries -------------===//

#include "Executor/JIT/Libraries.h"
#include "Support/Error.h"

#include <dlfcn.h>

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

Expected<ExecutorAddr> Libraries::open(const std::string &Path, uint64_t Mode) {
  if (Mode != 0)
    return makeError("cannot open a library with mode " + Twine(Mode) +
                     "; only 0 is supported");
  void *Handle =
      ::dlopen(Path.empty() ? nullptr : Path.c_str(), RTLD_LAZY | RTLD_GLOBAL);
  if (!Handle)
    return makeError(::dlerror());
  std::lock_guard Lock(Mutex);
  return *Handles.insert(ExecutorAddr::fromPtr(Handle)).first;
}

Expected<service::SymbolAddresses>
Libraries::lookup(ExecutorAddr Handle, const service::SymbolQuery &Names) {
  if (std::lock_guard Lock(Mutex); !Handles.contains(Handle))
    return makeError("cannot look symbols up in a library that isn't open");
  service::SymbolAddresses Found;
  Found.reserve(Names.size());
  for (const auto &[Name, IsRequired] : Names) {
    void *Address = ::dlsym(Handle.toPtr<void *>(), Name.c_str());
    if (Address || !IsRequired)
      Found.emplace_back(ExecutorAddr::fromPtr(Address));
    else
      Found.emplace_back();
  }
  return Found;
}

} // namespace outboard
