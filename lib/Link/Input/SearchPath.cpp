//===- SearchPath.cpp - Where libraries are -------------------------------===//

#include "Link/Input/SearchPath.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <cstdlib>

using namespace llvm;

namespace outboard {

static constexpr StringRef SystemDirectories[] = {"/usr/lib/x86_64-linux-gnu",
                                                  "/lib/x86_64-linux-gnu",
                                                  "/usr/lib64",
                                                  "/lib64",
                                                  "/usr/lib",
                                                  "/lib"};

/// GNU ld looks here after everything that g++ tells it about.
static constexpr StringRef LocalDirectories[] = {
    "/usr/local/lib/x86_64-linux-gnu", "/usr/local/lib64", "/usr/local/lib"};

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
static std::optional<std::string> findGCCDirectory() {
  for (const char *Parent :
       {"/usr/lib/gcc/x86_64-linux-gnu", "/usr/lib/gcc/x86_64-redhat-linux",
        "/usr/lib/gcc/x86_64-pc-linux-gnu",
        "/usr/lib64/gcc/x86_64-suse-linux"}) {
    std::vector<std::string> Versions = listVersions(Parent);
    // A newer GCC is often installed for C alone.
    for (const char *Proof : {"/libstdc++.so", "/libgcc.a"})
      for (const std::string &Directory : Versions)
        if (sys::fs::exists(Directory + Proof))
          return Directory;
  }
  return std::nullopt;
}

SearchPath::SearchPath(ArrayRef<std::string> Given) : Directories(Given) {
  if (std::optional<std::string> Directory = findGCCDirectory())
    append(std::move(*Directory));

  // g++ puts $LIBRARY_PATH after the directories for this architecture, and
  // before the plain "lib" ones.
  ArrayRef<StringRef> System = SystemDirectories;
  for (StringRef Directory : System.drop_back(2))
    append(Directory.str());
  if (const char *Variable = std::getenv("LIBRARY_PATH"))
    for (StringRef Directory : split(Variable, ':'))
      append(Directory.empty() ? "." : Directory.str());
  for (StringRef Directory : System.take_back(2))
    append(Directory.str());
  for (StringRef Directory : LocalDirectories)
    append(Directory.str());
}

void SearchPath::append(std::string Directory) {
  if (!is_contained(Directories, Directory))
    Directories.push_back(std::move(Directory));
}

std::optional<std::string>
SearchPath::findFirst(ArrayRef<std::string> FileNames) const {
  for (const std::string &Directory : Directories) {
    for (const std::string &FileName : FileNames) {
      SmallString<128> Path(Directory);
      sys::path::append(Path, FileName);
      if (sys::fs::is_regular_file(Path))
        return std::string(Path);
    }
  }
  return std::nullopt;
}

std::optional<std::string> SearchPath::findFile(StringRef FileName) const {
  return findFirst({FileName.str()});
}

std::optional<std::string> SearchPath::findLibrary(StringRef Name) const {
  if (Name.consume_front(":"))
    return findFile(Name);
  return findFirst({("lib" + Name + ".so").str(), ("lib" + Name + ".a").str()});
}

bool isSystemDirectory(StringRef Directory) {
  return is_contained(SystemDirectories, Directory) ||
         Directory.starts_with("/usr/lib/gcc/") ||
         Directory.starts_with("/usr/lib64/gcc/");
}

std::optional<std::string> findClangRuntime(StringRef Name) {
  std::vector<std::string> Prefixes = listVersions("/usr/lib", "llvm-");
  Prefixes.emplace_back("/usr");
  for (const std::string &Prefix : Prefixes) {
    for (const std::string &Resources : listVersions(Prefix + "/lib/clang")) {
      for (const char *Target :
           {"linux", "x86_64-pc-linux-gnu", "x86_64-unknown-linux-gnu",
            "x86_64-redhat-linux-gnu"}) {
        StringRef Suffix = StringRef(Target) == "linux" ? "-x86_64.a" : ".a";
        std::string Path =
            (Resources + "/lib/" + Target + "/libclang_rt." + Name + Suffix)
                .str();
        if (sys::fs::exists(Path))
          return Path;
      }
    }
  }
  return std::nullopt;
}

} // namespace outboard
