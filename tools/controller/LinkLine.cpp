//===- LinkLine.cpp - The options of a compiler's link line ---------------===//

#include "LinkLine.h"
#include "Support/Error.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace outboard {

static Error ignore(StringRef) { return Error::success(); }

static Error refuse(StringRef) {
  return makeError("it would change the result, and is not supported");
}

/// Adds options that --help doesn't list.
static void addAll(std::vector<Option> &Options, Option::Form Form,
                   std::initializer_list<StringRef> Names,
                   const std::function<Error(StringRef)> &Apply) {
  for (StringRef Name : Names)
    Options.push_back({Name, Form, "VALUE", "", Apply});
}

static auto addInput(LinkOptions &Link, LinkInput::Kind Kind) {
  return doing([&Link, Kind](StringRef Name) {
    Link.Inputs.push_back({Kind, Name.str()});
  });
}

static auto appendTo(std::vector<std::string> &List) {
  return [&List](StringRef Value) {
    return parseText(Value).moveInto(List.emplace_back());
  };
}

static auto setTo(std::optional<bool> &Setting, bool Value) {
  return doing([&Setting, Value](StringRef) { Setting = Value; });
}

static Expected<std::string> parseOptimization(StringRef Level) {
  if (Level.empty() || Level == "g")
    return "1";
  if (Level == "s" || Level == "z")
    return "2";
  if (!all_of(Level, isDigit))
    return makeError("there is no such level");
  return is_contained({"0", "1", "2"}, Level) ? Level.str() : "3";
}

std::vector<Option> LinkLine::sharedOptions() {
  return {
      {"-l", Option::Valued, "NAME",
       "link libNAME.so or libNAME.a; -l:FILE names the file",
       addInput(Link, LinkInput::Library)},
      {"-L=", Option::Prefix, "", "", doing([this](StringRef InSysroot) {
         Link.LibraryDirectories.push_back("=" + InSysroot.str());
       })},
      {"-L", Option::Valued, "DIR", "look for libraries in DIR first",
       doing([this](StringRef Directory) {
         Link.LibraryDirectories.push_back(Directory.str());
       })},
      {"--sysroot", Option::Valued, "DIR",
       "the target's libraries (/usr/TRIPLE, unless it is this machine's)",
       storeIn(Link.Sysroot, parseText)},
      {"--whole-archive", Option::Flag, "",
       "link every member of the archives that follow",
       addInput(Link, LinkInput::WholeArchive)},
      {"--no-whole-archive", Option::Flag, "", "end --whole-archive",
       addInput(Link, LinkInput::NoWholeArchive)},
      {"--start-group", Option::Flag, "",
       "search the archives that follow repeatedly",
       addInput(Link, LinkInput::StartGroup)},
      {"--end-group", Option::Flag, "", "end --start-group",
       addInput(Link, LinkInput::EndGroup)},
      {"--wrap", Option::Valued, "SYMBOL",
       "call __wrap_SYMBOL in its place, and it as __real_SYMBOL",
       appendTo(Link.Wrapped)},
      {"-u", Option::Valued, "SYMBOL",
       "take the archive member that defines it", appendTo(Link.Undefined)},
      {"-no-pie", Option::Flag, "", "put the program at a fixed, low address",
       setTo(Link.IsPositionIndependent, false)},
      {"-pie", Option::Flag, "", "refuse objects that need such an address",
       setTo(Link.IsPositionIndependent, true)},
      {"-z", Option::Valued, "KEYWORD", "", [this](StringRef Keyword) -> Error {
         if (Keyword == "execstack" || Keyword == "noexecstack")
           Link.HasExecutableStack = Keyword == "execstack";
         else if (!Keyword.contains("-page-size=") &&
                  !is_contained({"now", "lazy", "relro", "norelro", "defs",
                                 "text", "notext", "origin", "separate-code",
                                 "noseparate-code", "pack-relative-relocs"},
                                Keyword))
           return makeError("'" + Keyword + "' is not supported");
         return Error::success();
       }}};
}

std::vector<Option> LinkLine::linkerOptions() {
  std::vector<Option> Options = sharedOptions();
  auto AddInput = [&](StringRef Name, LinkInput::Kind Kind) {
    addAll(Options, Option::Flag, {Name}, addInput(Link, Kind));
  };
  AddInput("-(", LinkInput::StartGroup);
  AddInput("-)", LinkInput::EndGroup);
  AddInput("--push-state", LinkInput::PushState);
  AddInput("--pop-state", LinkInput::PopState);
  AddInput("--as-needed", LinkInput::AsNeeded);
  AddInput("--no-as-needed", LinkInput::NoAsNeeded);
  AddInput("-Bstatic", LinkInput::Static);
  AddInput("-Bdynamic", LinkInput::Dynamic);
  addAll(Options, Option::Valued, {"--undefined"}, appendTo(Link.Undefined));
  addAll(
      Options, Option::Valued, {"--rpath", "-R"}, doing([this](StringRef List) {
        append_range(Link.RunPath,
                     map_range(split(List, ':'), std::mem_fn(&StringRef::str)));
      }));

  addAll(Options, Option::Flag,
         {"-E", "--export-dynamic", "--allow-shlib-undefined", "--gc-sections",
          "--no-gc-sections", "--eh-frame-hdr", "--no-undefined", "--relax",
          "--enable-new-dtags", "--fatal-warnings", "--warn-common", "-s",
          "--strip-all", "-S", "--strip-debug", "--no-warn-execstack",
          "-Bsymbolic", "-Bsymbolic-functions"},
         ignore);
  addAll(Options, Option::MaybeValued,
         {"--build-id", "--sort-common", "--color-diagnostics", "--threads"},
         ignore);
  addAll(Options, Option::Valued,
         {"-O", "--hash-style", "--Map", "--dependency-file", "--icf",
          "--rpath-link", "--compress-debug-sections"},
         ignore);
  return Options;
}

Error LinkLine::passToLinker(ArrayRef<StringRef> Given) {
  std::vector<Option> Options = linkerOptions();
  // A linker's long options take one dash too.
  for (size_t I = 0, Count = Options.size(); I != Count; ++I)
    if (Option Same = Options[I]; Same.Name.starts_with("--")) {
      Same.Name = Same.Name.drop_front();
      Options.push_back(std::move(Same));
    }
  SmallVector<StringRef> Words;
  if (AwaitsValue)
    Words.push_back(*std::exchange(AwaitsValue, std::nullopt));
  append_range(Words, Given);
  if (!Given.empty() && any_of(Options, [&](const Option &O) {
        return O.Takes == Option::Valued && O.Name == Given.back();
      }))
    AwaitsValue = Words.pop_back_val();

  Options.push_back({"-", Option::Prefix, "", "", [](StringRef) {
                       return makeError("this linker option is not supported");
                     }});
  return parseArguments(Options, Words, addInput(Link, LinkInput::File));
}

std::vector<Option> LinkLine::options() {
  auto ChooseLibrary = [this](StringRef Name) -> Error {
    if (Name == "libc++")
      Link.Runtimes.push_back(Name.str());
    else if (Name != "libstdc++")
      return makeError("'" + Name + "' is not libstdc++ or libc++");
    return Error::success();
  };
  std::vector<Option> Options = sharedOptions();
  append_values(
      Options,
      Option{"-Wl,", Option::Prefix, "A,B", "pass A and B to the linker",
             [this](StringRef List) {
               return passToLinker(to_vector(split(List, ',')));
             }},
      Option{"-Xlinker", Option::Valued, "WORD", "",
             [this](StringRef Word) { return passToLinker(Word); }},
      Option{"-O", Option::Prefix, "LEVEL", "optimise .ll and .bc inputs",
             storeIn(Link.Optimization, parseOptimization)},
      Option{"-fsanitize", Option::Valued, "LIST",
             "link their runtimes, even if no object asks",
             doing([this](StringRef List) {
               for (StringRef Name : split(List, ','))
                 if (!Name.empty())
                   Link.Runtimes.push_back(Name.str());
             })},
      Option{"-fopenmp", Option::MaybeValued, "", "", doing([this](StringRef) {
               Link.Runtimes.emplace_back("openmp");
             })},
      Option{"-stdlib", Option::Valued, "NAME", "libstdc++ or libc++",
             ChooseLibrary},
      Option{"-pthread", Option::Flag, "", "accepted; threads always work",
             ignore},
      Option{"-rdynamic", Option::Flag, "",
             "accepted; dlsym always finds the program's symbols", ignore},
      Option{"-g", Option::Prefix, "",
             "accepted, like the other options for compiling", ignore},
      Option{"--entry", Option::Valued, "SYMBOL", "run this in place of main",
             storeIn(Link.Entry, parseText)});

  addAll(Options, Option::Valued, {"--stdlib"}, ChooseLibrary);

  // Each of these has a driver add start files or libraries, or leave them out.
  addAll(Options, Option::Flag,
         {"-static", "-static-pie", "-shared", "-r", "-nostdlib",
          "-nostartfiles", "-nodefaultlibs", "-pg", "-p", "-m32", "-mx32",
          "-ffast-math", "-funsafe-math-optimizations", "-Ofast",
          "-fsplit-stack", "-mdaz-ftz", "-mpc32", "-mpc64"},
         refuse);
  addAll(Options, Option::Prefix,
         {"-fprofile-instr-generate", "-fprofile-generate", "-fxray",
          "-fmemory-profile", "-fopenacc", "-fgnu-tm", "-T"},
         refuse);
  addAll(Options, Option::Flag,
         {"-w", "-s", "-pipe", "-pedantic", "--coverage", "-shared-libgcc",
          "-static-libgcc", "-static-libstdc++", "-shared-libsan",
          "-static-libsan", "-shared-libasan", "-static-libasan",
          "-static-libtsan", "-static-libubsan", "-ansi", "-MD", "-MMD", "-MP",
          "-Qunused-arguments"},
         ignore);
  addAll(Options, Option::Valued,
         {"-D", "-U", "-I", "-isystem", "-include", "-std", "--std", "--param",
          "-MF", "-MT", "--target", "-target"},
         ignore);
  addAll(Options, Option::Prefix, {"-W", "-f", "-m"}, ignore);
  return Options;
}

} // namespace outboard
