//===- SandboxArguments.cpp - A policy, on a command line -----------------===//

#include "Support/SandboxArguments.h"

using namespace llvm;

namespace outboard {

std::vector<Option> sandboxOptions(std::optional<SandboxPolicy> &Policy) {
  auto Confine = [&Policy]() -> SandboxPolicy & {
    return Policy ? *Policy : Policy.emplace();
  };
  auto AddTo = [=](std::vector<std::string> SandboxPolicy::*List) {
    return [=](StringRef Value) {
      return parseText(Value).moveInto((Confine().*List).emplace_back());
    };
  };
  auto Set = [=](bool SandboxPolicy::*Flag) {
    return doing([=](StringRef) { Confine().*Flag = true; });
  };
  return {
      {"--sandbox", Option::Flag, "",
       "confine the code, as each of the next does too",
       doing([=](StringRef) { Confine(); })},
      {"--allow-read", Option::Valued, "PATH", "it may read this file or tree",
       AddTo(&SandboxPolicy::AllowRead)},
      {"--allow-write", Option::Valued, "PATH", "and change this one",
       AddTo(&SandboxPolicy::AllowWrite)},
      {"--allow-network", Option::Flag, "", "it may use TCP and UDP",
       Set(&SandboxPolicy::AllowNetwork)},
      {"--allow-processes", Option::Flag, "",
       "it may start processes, which are confined too",
       Set(&SandboxPolicy::AllowProcesses)},
      {"--allow-syscall", Option::Valued, "NAME",
       "it may make this system call", AddTo(&SandboxPolicy::AllowSyscalls)},
  };
}

} // namespace outboard
