//===- Quiescence.cpp - Making the program fit to be forked ---------------===//

#include "Executor/JIT/Quiescence.h"
#include "Executor/Glibc/LoadedLibrary.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

#include <dlfcn.h>
#include <sys/stat.h>
#include <unistd.h>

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

std::vector<std::string> listOtherThreads() {
  std::vector<std::string> Others;
  // The directory has a link for each thread, and the usual two.
  struct stat Tasks = {};
  if (::stat("/proc/self/task", &Tasks) == 0 && Tasks.st_nlink == 3)
    return Others;

  std::error_code Failure;
  for (sys::fs::directory_iterator Task("/proc/self/task", Failure), End;
       !Failure && Task != End; Task.increment(Failure)) {
    auto File = MemoryBuffer::getFileAsStream(Task->path() + "/stat");
    if (!File)
      continue;
    // "TID (NAME) STATE ...", where NAME may hold anything.
    auto [Head, Tail] = (*File)->getBuffer().rsplit(") ");
    auto [ID, Name] = Head.split(" (");
    SmallVector<StringRef> Fields;
    Tail.split(Fields, ' ');
    // pthread_join() returns while the kernel still lists the thread.
    constexpr uint64_t FlagsField = 6, IsExiting = 4;
    uint64_t Flags = 0;
    if (Fields.size() > FlagsField &&
        !Fields[FlagsField].getAsInteger(10, Flags) && !(Flags & IsExiting) &&
        ID != std::to_string(::gettid()))
      Others.push_back(("'" + Name + "' (" + ID + ")").str());
  }
  return Others;
}

} // namespace outboard
