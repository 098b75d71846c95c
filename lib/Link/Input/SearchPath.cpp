//===- SearchPath.cpp - Where libraries are -------------------------------===//

#include "Link/Input/SearchPath.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <cstdlib>
#include <filesystem>

using namespace llvm;

namespace outboard {

static constexpr StringRef PlainDirectories[] = {"/usr/lib", "/lib"};

/// The entries of Parent whose names start with Prefix, highest version first.
static std::vector<std::string> listVersions(const Twine &Parent,
                                             StringRef Prefix = "") {
  std::vector<std::string> Paths;
  std::error_code EC;
  for (sys::fs::directory_iterator Entry(Parent, EC), End; !EC && Entry != End;
       Entry.increment(EC))
    if (sys::path::filename(Entry->path()).starts_with(Prefix))
      Paths.push_back(Entry->path());
  sort(Paths,
       [](StringRef A, StringRef B) { return A.compare_numeric(B) > 0; });
  return Paths;
}

/// The directory of libgcc.a and libstdc++.so.
static std::optional<std::string> findGCCDirectory(const Target &Arch,
                                                   StringRef Sysroot) {
  std::vector<std::string> Parents;
  for (StringRef Parent : Arch.GCCDirectories)
    Parents.push_back((Sysroot + Parent).str());
  // A sysroot often leaves these to the compiler here.
  Parents.push_back(("/usr/lib/gcc-cross/" + Arch.DebianTriple).str());
  if (!Sysroot.empty())
    Parents.insert(Parents.end(), Arch.GCCDirectories.begin(),
                   Arch.GCCDirectories.end());

  for (const std::string &Parent : Parents) {
    std::vector<std::string> Versions = listVersions(Parent);
    // A newer GCC is often installed for C alone.
    for (const char *Proof : {"/libstdc++.so", "/libgcc.a"})
      for (const std::string &Directory : Versions)
        if (sys::fs::exists(Directory + Proof))
          return Directory;
  }
  return std::nullopt;
}

SearchPath::SearchPath(const Target &Arch, ArrayRef<std::string> Given,
                       StringRef GivenSysroot)
    : Sysroot(GivenSysroot.rtrim('/')) {
  bool IsCross = &Arch != &Target::host() && GivenSysroot.empty();
  if (IsCross)
    Sysroot = ("/usr/" + Arch.DebianTriple).str();
  for (StringRef Directory : Given)
    append(Directory.consume_front("=") ? Sysroot + Directory.str()
                                        : Directory.str());
  if (std::optional<std::string> Directory = findGCCDirectory(Arch, Sysroot))
    appendSystem(*Directory);

  // g++ puts $LIBRARY_PATH after the directories for this architecture, and
  // before the plain "lib" ones. A cross compiler ignores it.
  for (StringRef Directory : Arch.SystemDirectories)
    appendSystem(Sysroot + Directory);
  if (const char *Variable = std::getenv("LIBRARY_PATH");
      Variable && &Arch == &Target::host())
    for (StringRef Directory : split(Variable, ':'))
      append(Directory.empty() ? "." : Directory.str());
  for (StringRef Directory : PlainDirectories)
    appendSystem(Sysroot + Directory);
  // A cross compiler's own libraries depend on these.
  if (&Arch != &Target::host())
    appendSystem("/usr/" + Arch.DebianTriple + "/lib");
  // That architecture's own packages may be installed beside this one's.
  if (IsCross)
    for (StringRef Directory : PlainDirectories)
      appendSystem(Directory + "/" + Arch.DebianTriple);
  // GNU ld looks here after everything that g++ tells it about.
  for (StringRef Directory : Arch.LocalDirectories)
    append(Sysroot + Directory.str());
  append(Sysroot + "/usr/local/lib");
}

void SearchPath::appendSystem(const Twine &Directory) {
  append(SystemDirectories.emplace_back(Directory.str()));
}

void SearchPath::append(std::string Directory) {
  if (!is_contained(Directories, Directory))
    Directories.push_back(std::move(Directory));
}

/// In a copy of another system, an absolute link would lead out into this one.
static std::string followLinks(StringRef Given, StringRef Sysroot) {
  namespace fs = std::filesystem;
  constexpr unsigned MaxLinks = 40;
  fs::path Path = Given.str();
  bool IsRerooted = false;
  for (unsigned Count = 0; Count != MaxLinks; ++Count) {
    std::error_code NotALink;
    fs::path Next = fs::read_symlink(Path, NotALink);
    if (NotALink)
      break;
    IsRerooted |= Next.is_absolute();
    Path = Next.is_absolute() ? fs::path(Sysroot.str() + Next.string())
                              : Path.parent_path() / Next;
  }
  return IsRerooted && sys::fs::exists(Path.string()) ? Path.string()
                                                      : Given.str();
}

std::string SearchPath::inSysroot(StringRef Path) const {
  if (Sysroot.empty())
    return Path.str();
  std::string Inside = followLinks(Sysroot + Path.str(), Sysroot);
  return sys::fs::exists(Inside) ? Inside : Path.str();
}

std::optional<std::string>
SearchPath::findFirst(ArrayRef<std::string> FileNames) const {
  for (const std::string &Directory : Directories) {
    for (const std::string &FileName : FileNames) {
      SmallString<128> Path(Directory);
      sys::path::append(Path, FileName);
      if (!Sysroot.empty() && Path.starts_with(Sysroot))
        Path = followLinks(Path, Sysroot);
      if (sys::fs::is_regular_file(Path))
        return std::string(Path);
    }
  }
  return std::nullopt;
}

std::optional<std::string> SearchPath::findFile(StringRef FileName) const {
  return findFirst({FileName.str()});
}

std::optional<std::string> SearchPath::findLibrary(StringRef Name,
                                                   bool IsStatic) const {
  if (Name.consume_front(":"))
    return findFile(Name);
  if (IsStatic)
    return findFile(("lib" + Name + ".a").str());
  return findFirst({("lib" + Name + ".so").str(), ("lib" + Name + ".a").str()});
}

bool SearchPath::isInSystem(StringRef Path) const {
  return is_contained(SystemDirectories, sys::path::parent_path(Path)) ||
         Path.starts_with("/usr/lib/gcc/") ||
         Path.starts_with("/usr/lib64/gcc/");
}

std::optional<std::string> findClangRuntime(const Target &Arch, StringRef Name,
                                            StringRef Extension) {
  std::vector<std::string> Prefixes = listVersions("/usr/lib", "llvm-");
  Prefixes.emplace_back("/usr");
  std::vector<std::string> Files = {
      ("linux/libclang_rt." + Name + "-" + Arch.ClangArchitecture + Extension)
          .str()};
  for (StringRef Triple : Arch.ClangTriples)
    Files.push_back((Triple + "/libclang_rt." + Name + Extension).str());

  for (const std::string &Prefix : Prefixes)
    for (const std::string &Resources : listVersions(Prefix + "/lib/clang"))
      for (const std::string &File : Files)
        if (std::string Path = (Twine(Resources) + "/lib/" + File).str();
            sys::fs::exists(Path))
          return Path;
  return std::nullopt;
}

std::optional<std::string> findBesideClang(StringRef FileName) {
  for (const std::string &Prefix : listVersions("/usr/lib", "llvm-"))
    if (std::string Path = (Prefix + "/lib/" + FileName).str();
        sys::fs::exists(Path))
      return Path;
  return std::nullopt;
}

} // namespace outboard
