//===- Confinement.cpp - How an executor is to be confined ----------------===//

#include "Protocol/Confinement.h"
#include "Support/SPS.h"

using namespace llvm;

namespace outboard {

/// No command has this number, so an older keeper passes the packet over.
static constexpr uint8_t ConfinementMark = 0xff;

using SPSNames = sps::SPSSequence<sps::SPSString>;
using SPSPolicy = sps::SPSTuple<SPSNames, SPSNames, bool, bool, SPSNames>;
using SPSSettings =
    sps::SPSSequence<sps::SPSTuple<sps::SPSString, sps::SPSString>>;
using WireNames = std::vector<std::string>;
using WirePolicy = std::tuple<WireNames, WireNames, bool, bool, WireNames>;

static WirePolicy toWire(const SandboxPolicy &P) {
  return {P.AllowRead, P.AllowWrite, P.AllowNetwork, P.AllowProcesses,
          P.AllowSyscalls};
}

static SandboxPolicy fromWire(WirePolicy Fields) {
  auto &[Read, Write, Network, Processes, Syscalls] = Fields;
  return {std::move(Read), std::move(Write), Network, Processes,
          std::move(Syscalls)};
}

Confinement Confinement::takeFrom(ProcessOptions &Process) {
  Confinement New{*std::exchange(Process.Sandbox, std::nullopt)};
  for (auto &[Name, Value] : std::exchange(Process.Environment, {}))
    if (Value)
      New.Environment.emplace_back(Name, *Value);
  New.MemoryLimit = Process.MemoryLimit;
  return New;
}

void Confinement::giveTo(ProcessOptions &Process) const {
  Process.Sandbox = Policy;
  Process.Environment = {Environment.begin(), Environment.end()};
}

std::string Confinement::encode() const {
  std::optional<WirePolicy> Most;
  if (Imposed.Policy)
    Most = toWire(*Imposed.Policy);
  return encodeSPS<uint8_t, SPSPolicy, SPSSettings, sps::SPSOptional<uint64_t>,
                   sps::SPSOptional<SPSPolicy>, sps::SPSString>(
      ConfinementMark, toWire(Policy), Environment, MemoryLimit, Most,
      Imposed.KeyFile);
}

std::optional<Confinement> Confinement::decode(ArrayRef<char> Bytes) {
  Confinement New;
  uint8_t Mark = 0;
  WirePolicy Own;
  std::optional<WirePolicy> Most;
  if (!decodeSPS<uint8_t, SPSPolicy, SPSSettings, sps::SPSOptional<uint64_t>,
                 sps::SPSOptional<SPSPolicy>, sps::SPSString>(
          Bytes, Mark, Own, New.Environment, New.MemoryLimit, Most,
          New.Imposed.KeyFile) ||
      Mark != ConfinementMark)
    return std::nullopt;
  New.Policy = fromWire(std::move(Own));
  if (Most)
    New.Imposed.Policy = fromWire(std::move(*Most));
  return New;
}

} // namespace outboard
