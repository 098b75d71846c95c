//===- Dependencies.cpp - What a program's libraries need of a process ----===//

#include "Link/Resolve/Dependencies.h"

#include "Link/Resolve/Runtimes.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace llvm;

namespace outboard {

static std::string originOf(const SharedLibrary &Library) {
  StringRef Directory = sys::path::parent_path(Library.name());
  return Directory.empty() ? "." : Directory.str();
}

static std::vector<std::string> runPathOf(const SharedLibrary &Library) {
  std::vector<std::string> Directories;
  for (StringRef Entry : split(Library.runPath(), ':')) {
    if (Entry.consume_front("$ORIGIN") || Entry.consume_front("${ORIGIN}"))
      Directories.push_back(originOf(Library) + Entry.str());
    else if (!Entry.empty())
      Directories.push_back(Entry.str());
  }
  return Directories;
}

LibraryNeeds measureLibraries(ArrayRef<const SharedLibrary *> Libraries,
                              ArrayRef<std::string> First,
                              ArrayRef<std::string> Last) {
  FileStore Files;
  std::vector<std::unique_ptr<SharedLibrary>> Indirect;
  std::vector<const SharedLibrary *> Queue = Libraries;
  StringSet<> Seen;
  for (const SharedLibrary *Library : Libraries)
    Seen.insert(Library->neededName());
  // A DT_RPATH also serves the libraries further down.
  std::vector<std::string> Inherited;

  LibraryNeeds Needs;
  for (size_t Next = 0; Next != Queue.size(); ++Next) {
    const SharedLibrary &Library = *Queue[Next];
    SmallString<128> Path(Library.name());
    std::ignore = sys::fs::make_absolute(Path);
    Needs.Files.emplace_back(Path);
    // glibc's own reserve is enough for the first, and the second is there
    // from the start.
    if (Library.mayPrecedeProgram() || mustBeLoadedFirst(Library))
      continue;
    Needs.ThreadLocalBytes =
        SaturatingAdd(Needs.ThreadLocalBytes, Library.threadLocalBytes());
    Needs.ThreadLocalAlignment =
        std::max(Needs.ThreadLocalAlignment, Library.threadLocalAlignment());
    Needs.NeedsExecutableStack |= Library.needsExecutableStack();

    std::vector<std::string> Own = runPathOf(Library);
    Inherited.insert(Inherited.begin(), Own.begin(), Own.end());
    const std::string Beside[] = {originOf(Library)};
    for (StringRef Name : Library.dependencies()) {
      if (SharedLibrary::mayPrecedeProgram(Library.target(), Name) ||
          !Seen.insert(Name).second)
        continue;
      std::unique_ptr<SharedLibrary> Found =
          Name.contains('/') ? SharedLibrary::tryToRead(Files, Name) : nullptr;
      for (const std::string &Directory : concat<const std::string>(
               First, ArrayRef(Inherited), Last, ArrayRef(Beside)))
        if (!Found)
          Found = SharedLibrary::tryToRead(Files, Directory + "/" + Name);
      if (Found)
        Queue.push_back(Indirect.emplace_back(std::move(Found)).get());
    }
  }
  return Needs;
}

} // namespace outboard
