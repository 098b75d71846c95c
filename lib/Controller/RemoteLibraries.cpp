//===- RemoteLibraries.cpp - The executor's shared libraries --------------===//

#include "Controller/RemoteLibraries.h"

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

Expected<ExecutorAddr> openLibrary(ExecutorProcess &Process, StringRef Path) {
  Expected<ExecutorAddr> Manager =
      Process.bootstrapSymbol(Process.nameOf(service::DylibManager));
  if (!Manager)
    return Manager.takeError();
  return Process.call<service::OpenDylibSignature, ExecutorAddr>(
      Process.nameOf(service::OpenDylib), *Manager, Path, uint64_t(0));
}

static Expected<service::SymbolAddresses>
dropFlags(Expected<service::FlaggedAddresses> Flagged) {
  if (!Flagged)
    return Flagged.takeError();
  service::SymbolAddresses Addresses(Flagged->size());
  for (auto [From, To] : zip_equal(*Flagged, Addresses))
    if (From)
      To = std::get<ExecutorAddr>(*From);
  return Addresses;
}

void lookupInLibrary(ExecutorProcess &Process, ExecutorAddr Handle,
                     const service::SymbolQuery &Names, LookupHandler Then) {
  using namespace service;
  StringRef Name = Process.nameOf({ResolveSymbols, LookupSymbols});
  auto Finish = [&Process, Name, Count = Names.size(), Then = std::move(Then)](
                    Expected<SymbolAddresses> Found) mutable {
    if (Found && Found->size() != Count)
      return Then(Process.rejectResult(Name));
    Then(std::move(Found));
  };
  if (Process.hasLLVM23Names())
    return Process.callAsync<LookupSymbolsSignature, SymbolAddresses>(
        Name, std::move(Finish),
        Process.setup().Symbols.lookup(service::DylibManager.InLLVM23), Handle,
        Names);
  Process.callAsync<ResolveSymbolsSignature, FlaggedAddresses>(
      Name,
      [Finish = std::move(Finish)](Expected<FlaggedAddresses> Found) mutable {
        Finish(dropFlags(std::move(Found)));
      },
      Handle, Names);
}

} // namespace outboard
