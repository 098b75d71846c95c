//===- Handoff.cpp - What a controller hands its own executor -------------===//

#include "Process/Handoff.h"
#include "Process/Spawn.h"
#include "Protocol/Environment.h"

#include "llvm/ADT/StringExtras.h"

#include <cstdlib>
#include <fcntl.h>

using namespace llvm;

namespace outboard {

static constexpr char TunablesVariable[] = "GLIBC_TUNABLES";
static constexpr char RecordVariable[] = "OUTBOARD_RECORD_FD";
static constexpr char LifelineVariable[] = "OUTBOARD_LIFELINE_FD";

/// Assumes glibc's tunables, and the first one's default.
/// test/program/thread-locals.test and unittests/Orc/CheckpointTest.cpp check
/// them.
static void setTunables(SpawnRequest &Request) {
  ProcessOptions &Process = Request.Process;
  constexpr uint64_t GlibcDefault = 512;
  SmallVector<std::string, 3> Tunables;
  if (Process.StaticTLSBytes)
    Tunables.push_back("glibc.rtld.optional_static_tls=" +
                       std::to_string(Process.StaticTLSBytes + GlibcDefault));
  if (Process.HugePages)
    Tunables.emplace_back("glibc.malloc.hugetlb=1");
  if (Tunables.empty())
    return;

  std::optional<std::string> Own;
  if (auto Set = Process.Environment.find(TunablesVariable);
      Set != Process.Environment.end())
    Own = Set->second;
  else if (const char *Inherited = std::getenv(TunablesVariable);
           Inherited && !Request.InheritsNothing)
    Own = Inherited;

  Process.Environment[handoff::SavedTunables] = Own ? "=" + *Own : "";
  Process.Environment[TunablesVariable] =
      (Own ? *Own + ":" : "") + join(Tunables, ":");
}

void Handoff::addTo(SpawnRequest &Request) const {
  auto Pass = [&](const char *Variable, const Descriptor &FD) {
    std::optional<std::string> &Value = Request.Process.Environment[Variable];
    Value.reset();
    if (FD) {
      Value = std::to_string(FD.get());
      Request.Passed.push_back(FD.get());
    }
  };
  Pass(handoff::KeeperFD, Keeper);
  Pass(handoff::RingFD, Ring);
  setTunables(Request);
}

static Descriptor takeDescriptor(const char *Variable) {
  const char *Value = std::getenv(Variable);
  int FD = -1;
  bool IsOpen = Value && !StringRef(Value).getAsInteger(10, FD) &&
                ::fcntl(FD, F_SETFD, FD_CLOEXEC) == 0;
  ::unsetenv(Variable);
  return Descriptor(IsOpen ? FD : -1);
}

Handoff Handoff::takeFromEnvironment() {
  if (const char *Saved = std::getenv(handoff::SavedTunables)) {
    if (*Saved)
      ::setenv(TunablesVariable, Saved + 1, /*overwrite=*/true);
    else
      ::unsetenv(TunablesVariable);
    ::unsetenv(handoff::SavedTunables);
  }
  return {takeDescriptor(handoff::KeeperFD), takeDescriptor(handoff::RingFD),
          takeDescriptor(RecordVariable), takeDescriptor(LifelineVariable)};
}

std::optional<Descriptor> Handoff::takeSandboxRequest() {
  if (!std::getenv(handoff::Sandbox))
    return std::nullopt;
  ::unsetenv(handoff::Sandbox);
  return takeDescriptor(handoff::KeeperFD);
}

void Handoff::leaveInEnvironment(
    ArrayRef<std::pair<std::string, std::string>> Variables,
    Descriptor RecordFile, Descriptor Lifeline) {
  auto Set = [](const char *Name, const std::string &Value) {
    ::setenv(Name, Value.c_str(), /*overwrite=*/true);
  };
  for (const auto &[Name, Value] : Variables) {
    const char *Ours = std::getenv(TunablesVariable);
    if (Name == TunablesVariable && Ours) {
      Set(TunablesVariable, Value + ":" + Ours);
      Set(handoff::SavedTunables, "=" + Value);
    } else if (Name != handoff::Libraries) {
      Set(Name.c_str(), Value);
    }
  }
  for (auto [Name, FD] : {std::pair(RecordVariable, RecordFile.release()),
                          std::pair(LifelineVariable, Lifeline.release())}) {
    ::fcntl(FD, F_SETFD, 0);
    Set(Name, std::to_string(FD));
  }
}

} // namespace outboard
