//===- CommandLine.cpp - The controller's options -------------------------===//

#include "CommandLine.h"
#include "Launch/LaunchArguments.h"
#include "ResponseFiles.h"
#include "Support/Arguments.h"
#include "Support/Error.h"
#include "Support/SandboxArguments.h"

#include "llvm/ADT/StringExtras.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/StringSaver.h"

using namespace llvm;

namespace outboard {

static std::vector<Option> outputOptions(CommandLine &Line) {
  auto Set = [](bool &Flag) {
    return doing([&Flag](StringRef) { Flag = true; });
  };
  return {
      {"--report", Option::Valued, "FILE",
       "write the outcome as JSON, whatever it is",
       storeIn(Line.ReportPath, parseText)},
      {"--raise", Option::Flag, "",
       "if a signal kills the program, die of the same one",
       Set(Line.WantsRaise)},
      {"--trace", Option::Flag, "", "print every frame on standard error",
       Set(Line.WantsTrace)},
      {"--wait-for-debugger", Option::Flag, "",
       "print the executor's pid, and wait for gdb",
       Set(Line.Run.Launch.WaitForDebugger)},
      {"--perf-map", Option::Flag, "",
       "give perf the names of the program's functions",
       Set(Line.Run.Launch.PerfMap)},
      {"--help", Option::Flag, "", "print this help", Set(Line.WantsHelp)},
      {"--version", Option::Flag, "", "print the version",
       Set(Line.WantsVersion)},
  };
}

static std::vector<std::pair<StringRef, std::vector<Option>>>
optionGroups(CommandLine &Line) {
  return {
      {"Linking", Line.Linking.options()},
      {"The executor", executorOptions(Line.Run.Launch)},
      {"The program", processOptions(Line.Run.Launch,
                                     "wall time, after which it gets SIGTERM")},
      {"The sandbox", sandboxOptions(Line.Run.Launch.Sandbox)},
      {"Output", outputOptions(Line)}};
}

static std::vector<std::string> loaderPathOf(const ProcessOptions &Process) {
  constexpr char Variable[] = "LD_LIBRARY_PATH";
  auto Given = Process.Environment.find(Variable);
  std::optional<std::string> List = Given != Process.Environment.end()
                                        ? Given->second
                                        : sys::Process::GetEnv(Variable);
  std::vector<std::string> Directories;
  if (List)
    for (StringRef Directory : split(*List, ':'))
      Directories.emplace_back(Directory.empty() ? "." : Directory);
  return Directories;
}

Error CommandLine::parse(ArrayRef<const char *> Given) {
  auto IsSeparator = [](StringRef Word) { return Word == "--"; };
  // The program's own arguments may start with @.
  const auto *Separator = find_if(Given, IsSeparator);
  SmallVector<const char *> Expanded(Given.begin(), Separator);
  BumpPtrAllocator Memory;
  Error ExpansionError = expandResponseFiles(Memory, Expanded);
  Expanded.append(Separator, Given.end());
  SmallVector<StringRef> Words(Expanded.begin(), Expanded.end());
  ArrayRef<StringRef> Own = ArrayRef(Words).take_until(IsSeparator);

  std::vector<Option> Options;
  for (auto &[Title, Group] : optionGroups(*this))
    append_range(Options, Group);
  Error Err = parseArguments(Options, Own, [&](StringRef Path) -> Error {
    // LLVM leaves the name of a missing response file as it is.
    if (Path.starts_with("@") && !sys::fs::exists(Path))
      return systemError(
          "cannot read the response file '" + Path.drop_front() + "'", ENOENT);
    Run.Link.Inputs.push_back({LinkInput::File, Path.str()});
    return Error::success();
  });
  if (ExpansionError) {
    consumeError(std::move(Err));
    return ExpansionError;
  }
  if (Err || WantsHelp || WantsVersion)
    return Err;
  if (Error Err = Linking.finish())
    return Err;
  Run.Link.RunsHere =
      Run.Launch.Connect.empty() && Run.Launch.Via.empty() && !Run.Launch.Slurm;
  Run.Link.LoaderPath = loaderPathOf(Run.Launch);

  auto First = find_if(Run.Link.Inputs, [](const LinkInput &Input) {
    return Input.What == LinkInput::File || Input.What == LinkInput::Library;
  });
  if (First == Run.Link.Inputs.end())
    return makeError("no input files; see --help");
  Run.Arguments = {First->Name};
  if (Own.size() != Words.size())
    append_range(Run.Arguments, drop_begin(Expanded, Own.size() + 1));
  return Error::success();
}

void CommandLine::printHelp(raw_ostream &OS) {
  OS << "usage: controller [options] inputs... [-- program arguments]\n\n"
        "Links ELF objects, archives, shared libraries and LLVM IR into an "
        "executor\n"
        "process, as g++ would, and runs main there. @FILE reads more "
        "arguments.\n";
  for (auto &[Title, Group] : optionGroups(*this))
    printOptions(Group, OS << '\n' << Title << ":\n");
  OS << "\nA time T is 2, 0.5s, 250ms or 3m. A SIZE is bytes, or 64K, 512M or "
        "2G.\n\n"
        "The exit status is the program's own; 128+N if signal N killed it; "
        "124 after\n"
        "--timeout; 125 if Outboard couldn't do its job; and 126 or 127 if the "
        "executor\n"
        "can't be executed or isn't found.\n";
}

} // namespace outboard
