//===- DeferredLibraries.cpp - Libraries whose constructors wait ----------===//

#include "Executor/Glibc/DeferredLibraries.h"

#include <functional>

using namespace llvm;

namespace outboard {

static void doNothing() {}

/// Moves the function of a DT_INIT or DT_FINI entry into List.
template <typename Function>
static void takeFunction(const LoadedLibrary &Library, int64_t Tag,
                         std::vector<Function *> &List) {
  const Elf64_Dyn *Entry = Library.findDynamic(Tag);
  if (!Entry)
    return;
  List.push_back(
      reinterpret_cast<Function *>(Library.base() + Entry->d_un.d_ptr));
  Library.overwrite(Entry->d_un.d_ptr,
                    reinterpret_cast<uint64_t>(doNothing) - Library.base());
}

/// The same for an array of functions.
template <typename Function>
static void takeArray(const LoadedLibrary &Library, int64_t Tag,
                      int64_t SizeTag, std::vector<Function *> &List) {
  const Elf64_Dyn *Start = Library.findDynamic(Tag);
  const Elf64_Dyn *Size = Library.findDynamic(SizeTag);
  if (!Start || !Size)
    return;
  auto **First =
      reinterpret_cast<Function **>(Library.base() + Start->d_un.d_ptr);
  append_range(List, ArrayRef(First, Size->d_un.d_val / sizeof(Function *)));
  Library.overwrite(Size->d_un.d_val, 0);
}

void DeferredLibraries::deferOne(const LoadedLibrary &Library, Scope What) {
  takeFunction(Library, DT_INIT, Constructors);
  takeArray(Library, DT_INIT_ARRAY, DT_INIT_ARRAYSZ, Constructors);
  if (What == Scope::Constructors)
    return;
  takeFunction(Library, DT_FINI, Destructors);
  takeArray(Library, DT_FINI_ARRAY, DT_FINI_ARRAYSZ, Destructors);
}

void DeferredLibraries::defer(ArrayRef<LoadedLibrary> Libraries, Scope What) {
  // The loader honours only the last library that asks to be first. If that is
  // not the stub, it is too late: these have all been initialised.
  for (const LoadedLibrary &Library : Libraries)
    if (const Elf64_Dyn *Flags = Library.findDynamic(DT_FLAGS_1);
        Flags && (Flags->d_un.d_val & DF_1_INITFIRST))
      return;

  // glibc's order: the last loaded first, but each after what it depends on.
  std::vector<bool> IsSeen(Libraries.size());
  std::function<void(size_t)> Visit = [&](size_t Index) {
    if (IsSeen[Index])
      return;
    IsSeen[Index] = true;
    for (StringRef Name : Libraries[Index].dependencies())
      for (auto [Other, Library] : enumerate(Libraries))
        if (Library.answersTo(Name))
          Visit(Other);
    deferOne(Libraries[Index], What);
  };
  for (size_t Index = Libraries.size(); Index-- > 0;)
    Visit(Index);
}

void DeferredLibraries::construct(int Argc, char **Argv,
                                  char **Environment) const {
  for (Constructor *Function : Constructors)
    Function(Argc, Argv, Environment);
}

void DeferredLibraries::destruct() const {
  for (Destructor *Function : reverse(Destructors))
    Function();
}

} // namespace outboard
