//===- RemoteLibraries.cpp - The executor's shared libraries --------------===//

#include "Controller/RemoteLibraries.h"
#include "Protocol/Services.h"

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

Expected<ExecutorAddr> openLibrary(Session &TheSession, StringRef Path) {
  ExecutorProcess &Process = TheSession.launched();
  Resources &Contents = TheSession.resources();
  Resources::Addition New{Contents.newKey(),
                          ("the library '" + Path + "'").str()};
  // How a load goes depends on what the code has done, and a fork hasn't.
  if (TheSession.zone().isOpen()) {
    std::unique_lock Turn = Contents.takeTurn(service::LoadLibrary);
    Expected<service::LoadRecipe> Recipe =
        Contents.add<service::LoadLibrarySignature, service::LoadRecipe>(
            {}, service::LoadLibrary, Path);
    if (!Recipe)
      return Recipe.takeError();
    return Contents.add<service::RepeatLoadSignature, ExecutorAddr>(
        std::move(New), service::RepeatLoad, *Recipe);
  }

  Expected<ExecutorAddr> Manager =
      Process.bootstrapSymbol(Process.nameOf(service::DylibManager));
  if (!Manager)
    return Manager.takeError();
  return Contents.add<service::OpenDylibSignature, ExecutorAddr>(
      std::move(New), Process.nameOf(service::OpenDylib), *Manager, Path,
      uint64_t(0));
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

void lookupInLibrary(Session &TheSession, ExecutorAddr Handle,
                     const service::SymbolQuery &Names, LookupHandler Then) {
  using namespace service;
  ExecutorProcess &Process = TheSession.launched();
  Resources &Contents = TheSession.resources();
  StringRef Name = Process.nameOf({ResolveSymbols, LookupSymbols});
  auto Finish = [&TheSession, Name, Count = Names.size(),
                 Then =
                     std::move(Then)](Expected<SymbolAddresses> Found) mutable {
    if (Found && Found->size() != Count)
      return Then(TheSession.current()->rejectResult(Name));
    Then(std::move(Found));
  };
  if (Process.hasLLVM23Names())
    return Contents.addAsync<LookupSymbolsSignature, SymbolAddresses>(
        {}, Name, std::move(Finish),
        Process.setup().Symbols.lookup(service::DylibManager.InLLVM23), Handle,
        Names);
  Contents.addAsync<ResolveSymbolsSignature, FlaggedAddresses>(
      {}, Name,
      [Finish = std::move(Finish)](Expected<FlaggedAddresses> Found) mutable {
        Finish(dropFlags(std::move(Found)));
      },
      Handle, Names);
}

} // namespace outboard
