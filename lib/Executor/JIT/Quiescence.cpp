//===- Quiescence.cpp - Making the program fit to be forked ---------------===//

#include "Executor/JIT/Quiescence.h"
#include "Executor/Glibc/LoadedLibrary.h"

#include "llvm/Support/Path.h"

#include <dlfcn.h>

using namespace llvm;

namespace outboard {

template <typename Function>
static Function *functionIn(void *Library, const char *Name) {
  return reinterpret_cast<Function *>(::dlsym(Library, Name));
}

PausedOpenMP::PausedOpenMP() {
  // After a soft pause, LLVM's runtime still has its threads.
  constexpr int HardPause = 2;
  for (const LoadedLibrary &Each : LoadedLibrary::all()) {
    StringRef Name = sys::path::filename(Each.path());
    if (!Name.starts_with("libgomp") && !Name.starts_with("libomp") &&
        !Name.starts_with("libiomp"))
      continue;
    void *Runtime =
        ::dlopen(Each.path().str().c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (!Runtime)
      continue;
    auto *Pause = functionIn<int(int)>(Runtime, "omp_pause_resource_all");
    auto *Get = functionIn<int()>(Runtime, "omp_get_max_threads");
    auto *Set = functionIn<void(int)>(Runtime, "omp_set_num_threads");
    if (Pause && Get && Set) {
      Settings.push_back({Set, Get()});
      Pause(HardPause);
    }
    ::dlclose(Runtime);
  }
}

PausedOpenMP::~PausedOpenMP() {
  for (auto [Set, Count] : Settings)
    Set(Count);
}

} // namespace outboard
