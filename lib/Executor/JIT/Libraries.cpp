//===- Libraries.cpp - Opening and searching shared libraries -------------===//

#include "Executor/JIT/Libraries.h"
#include "Executor/Glibc/LoadedLibrary.h"
#include "Support/Error.h"

#include "llvm/ADT/Hashing.h"
#include "llvm/Support/FileSystem.h"

#include <dlfcn.h>
#include <link.h>

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

/// All that a lookup through \p Handle searches, with dependencies first.
static std::vector<LoadedLibrary> closureOf(void *Handle) {
  link_map *Entry = nullptr;
  ::dlinfo(Handle, RTLD_DI_LINKMAP, static_cast<void *>(&Entry));
  std::vector<LoadedLibrary> Unseen = LoadedLibrary::all(), Closure;
  auto Visit = [&](auto &Self, StringRef Name) -> void {
    auto Found = find_if(Unseen, [&](const LoadedLibrary &Each) {
      return Each.answersTo(Name);
    });
    if (Found == Unseen.end())
      return;
    LoadedLibrary Library = *Found;
    Unseen.erase(Found);
    for (StringRef Needed : Library.dependencies())
      Self(Self, Needed);
    Closure.push_back(Library);
  };
  Visit(Visit, Entry->l_name);
  return Closure;
}

static uint64_t digestOf(void *Handle) {
  hash_code Digest(0);
  for (const LoadedLibrary &Each : closureOf(Handle))
    Digest = hash_combine(Digest, Each.base(), Each.symbolTable(),
                          Each.stringTable());
  return Digest;
}

void *Libraries::find(ExecutorAddr Handle) {
  std::lock_guard Lock(Mutex);
  return Handles.contains(Handle) ? Handles[Handle] : nullptr;
}

Expected<void *> Libraries::openNow(const std::string &Path) {
  if (Bindings.isEnabled())
    return Bindings.open(Path);
  if (void *Handle = ::dlopen(Path.empty() ? nullptr : Path.c_str(),
                              RTLD_LAZY | RTLD_GLOBAL))
    return Handle;
  return makeError(::dlerror());
}

Expected<ExecutorAddr> Libraries::open(const std::string &Path, uint64_t Mode) {
  if (Mode != 0)
    return makeError("cannot open a library with mode " + Twine(Mode) +
                     "; only 0 is supported");
  void *Handle = nullptr;
  std::optional<Error> Failure;
  auto Load = [&] { Failure = openNow(Path).moveInto(Handle); };
  bool MustRepeat = Repeatable.isReserved();
  if (MustRepeat)
    Controller.awaitWorkers();
  MustRepeat ? Repeatable.loadLibraries(Load) : Load();
  if (*Failure)
    return std::move(*Failure);
  ExecutorAddr Given = MustRepeat ? ExecutorAddr(digestOf(Handle))
                                  : ExecutorAddr::fromPtr(Handle);
  std::lock_guard Lock(Mutex);
  Handles[Given] = Handle;
  return Given;
}

Expected<service::LoadRecipe> Libraries::load(const std::string &Path) {
  // The loader expands $ORIGIN and its like.
  SmallString<128> Absolute(Path);
  if (Absolute.str().contains('/') && !Absolute.starts_with("$"))
    std::ignore = sys::fs::make_absolute(Absolute);
  service::LoadRecipe Recipe{std::string(Absolute), {}};
  Expected<ExecutorAddr> Handle = open(Recipe.first, 0);
  if (!Handle)
    return Handle.takeError();

  for (const LoadedLibrary &Each : closureOf(find(*Handle)))
    if (!Each.path().empty() &&
        !Repeatable.hasLibraryEndingAt(ExecutorAddr(Each.end())))
      Recipe.second.emplace_back(Each.path(),
                                 ExecutorAddr(Each.endOfReservation()));
  return Recipe;
}

Expected<ExecutorAddr>
Libraries::repeatLoad(const service::LoadRecipe &Recipe) {
  Controller.awaitWorkers();
  // If one of these fails or lands elsewhere, open() shows it.
  for (const auto &[Path, End] : Recipe.second)
    if (const char *Name = Path.c_str();
        !::dlopen(Name, RTLD_LAZY | RTLD_NOLOAD))
      Repeatable.loadBelow(End, [&] { ::dlopen(Name, RTLD_LAZY); });
  return open(Recipe.first, 0);
}

Expected<service::SymbolAddresses>
Libraries::lookup(ExecutorAddr Handle, const service::SymbolQuery &Names) {
  void *Library = find(Handle);
  if (!Library)
    return makeError("cannot look symbols up in a library that isn't open");
  service::SymbolAddresses Found;
  Found.reserve(Names.size());
  for (const auto &[Name, IsRequired] : Names) {
    auto [Plain, Version] = StringRef(Name).split('@');
    void *Address = Version.empty() ? ::dlsym(Library, Name.c_str())
                                    : ::dlvsym(Library, Plain.str().c_str(),
                                               Version.str().c_str());
    // The C++ runtime throws with the unwinder that was loaded first, and no
    // other can resume that. libc++ brings a second.
    if (Address && Name.starts_with("_Unwind_"))
      Address = ::dlsym(RTLD_DEFAULT, Plain.str().c_str());
    if (Address || !IsRequired)
      Found.emplace_back(ExecutorAddr::fromPtr(Address));
    else
      Found.emplace_back();
  }
  return Found;
}

} // namespace outboard
