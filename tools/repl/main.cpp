//===- main.cpp - A C++ REPL that survives what is typed ------------------===//

#include "Launch/LaunchArguments.h"
#include "REPL.h"
#include "Support/Error.h"
#include "Support/SandboxArguments.h"

#include "llvm/Support/TargetSelect.h"
#include "llvm/Support/raw_ostream.h"

using namespace llvm;
using namespace outboard;

/// As the controller's.
static constexpr int FailureStatus = 125;

static std::vector<Option> clangOptions(std::vector<std::string> &Arguments) {
  auto PassOn = [&](StringRef Name, Option::Form Takes, StringRef Value,
                    StringRef Help) -> Option {
    return {Name, Takes, Value, Help, doing([&Arguments, Name](StringRef Rest) {
              Arguments.push_back((Name + Rest).str());
            })};
  };
  return {
      PassOn("-I", Option::Valued, "DIR", "search it for headers"),
      PassOn("-D", Option::Valued, "NAME[=VALUE]", "define a macro"),
      PassOn("-U", Option::Valued, "NAME", "undefine one"),
      PassOn("-O", Option::Prefix, "LEVEL", "optimise (0)"),
      PassOn("-std=", Option::Prefix, "STANDARD", "such as c++20 (gnu++17)"),
      PassOn("-W", Option::Prefix, "WARNING", "as clang's"),
      PassOn("-m", Option::Prefix, "FEATURE", "as clang's, such as -mavx2"),
      {"--sysroot", Option::Valued, "DIR",
       "the executor's system, for its headers",
       doing([&Arguments](StringRef Root) {
         Arguments.push_back(("--sysroot=" + Root).str());
       })},
  };
}

int main(int Count, char **Words) {
  std::vector<std::string> ClangArguments;
  LaunchOptions Launch;
  bool WantsHelp = false, WantsVersion = false;
  const std::pair<StringRef, std::vector<Option>> Groups[] = {
      {"Compiling", clangOptions(ClangArguments)},
      {"The executor", executorOptions(Launch)},
      {"The code",
       processOptions(Launch,
                      "wall time for each input, after which it is undone")},
      {"The sandbox", sandboxOptions(Launch.Sandbox)},
      {"Output",
       {{"--help", Option::Flag, "", "print this help",
         doing([&](StringRef) { WantsHelp = true; })},
        {"--version", Option::Flag, "", "print the version",
         doing([&](StringRef) { WantsVersion = true; })}}}};

  ExitOnError Check("repl: error: ", FailureStatus);
  std::vector<Option> Options;
  for (const auto &[Title, Group] : Groups)
    append_range(Options, Group);
  Check(parseArguments(
      Options, SmallVector<StringRef>(Words + 1, Words + Count),
      [](StringRef Word) {
        return makeError("'" + Word +
                         "' is no option; give a script on standard input");
      }));
  if (WantsVersion)
    return outs() << "Outboard " OUTBOARD_VERSION "\n", 0;
  if (WantsHelp) {
    outs() << "usage: repl [options] [< script]\n\n"
              "Runs C++ as it is typed, in an executor process. A crash or an\n"
              "endless loop costs only that input. %help lists the commands.\n";
    for (const auto &[Title, Group] : Groups)
      printOptions(Group, outs() << '\n' << Title << ":\n");
    return 0;
  }

  InitializeAllTargets();
  InitializeAllTargetMCs();
  InitializeAllAsmPrinters();
  InitializeAllAsmParsers();
  Check(runREPL(std::move(ClangArguments), std::move(Launch)));
}
