//===- ServiceTable.cpp - Putting services on the wire --------------------===//

#include "Executor/Server/ServiceTable.h"

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

void ServiceTable::publishWrapper(StringRef Name, Wrapper *Function,
                                  ArgumentCheck *Passes) {
  auto &Symbol =
      *Symbols.insert_or_assign(Name, ExecutorAddr::fromPtr(Function)).first;
  uint64_t Address = Symbol.second.getValue();
  auto Place = partition_point(
      Checks, [&](const Check &C) { return C.Address <= Address; });
  Checks.insert(Place, {Address, Passes, Symbol.first()});
}

const ServiceTable::Check *ServiceTable::findCheck(uint64_t Address) const {
  // JIT'd code lies far from every service.
  if (Checks.empty() || Address < Checks.front().Address ||
      Address > Checks.back().Address)
    return nullptr;
  auto Found = partition_point(
      Checks, [&](const Check &C) { return C.Address < Address; });
  return Found->Address == Address ? &*Found : nullptr;
}

std::optional<StringRef> ServiceTable::findName(uint64_t Address) const {
  const Check *Found = findCheck(Address);
  return Found ? std::optional(Found->Name) : std::nullopt;
}

std::optional<StringRef>
ServiceTable::findMismatch(uint64_t Address, ArrayRef<char> Arguments) const {
  const Check *Found = findCheck(Address);
  if (!Found || Found->Passes(Arguments))
    return std::nullopt;
  return Found->Name;
}

} // namespace outboard
