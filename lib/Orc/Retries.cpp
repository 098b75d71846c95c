//===- Retries.cpp - Taking back a failed link ----------------------------===//

#include "Orc/Retries.h"
#include "Orc/Internals.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

std::shared_ptr<Retries::Attempt>
Retries::begin(MaterializationResponsibility &MR, Attempt New) {
  auto Own = std::make_shared<Attempt>(std::move(New));
  Own->Defines.SymbolFlags = MR.getSymbols();
  if (MR.getSymbols().contains(MR.getInitializerSymbol()))
    Own->Defines.InitSymbol = MR.getInitializerSymbol();
  ES.runSessionLocked([&] {
    Own->Owner = MR.getResourceTracker();
    Unsettled.push_back(Own);
    ++Running;
  });
  return {Own.get(), [this, Own](Attempt *) { end(*Own); }};
}

void Retries::noteNeeds(Attempt &Which, MaterializationResponsibility &MR,
                        SymbolNameVector Needs) {
  ES.runSessionLocked([&] {
    Which.Needs = std::move(Needs);
    if (MR.getSymbols().size() == Which.Defines.SymbolFlags.size())
      return;
    for (const auto &Claimed : MR.getSymbols())
      if (Which.Defines.SymbolFlags.insert(Claimed).second)
        track(*MR.getResourceTracker(), Claimed.first);
  });
}

void Retries::noteFailure(Attempt &Which) {
  ES.runSessionLocked([&] {
    HasFailures = Which.HasFailed = true;
    for (const auto &Each : Unsettled)
      if (Each->IsRunning && !std::exchange(Each->SawFailure, true)) {
        std::lock_guard Lock(DoubtMutex);
        ++Doubtful;
      }
    if (Which.Owner->isDefunct() || !isOpen(Which.Owner->getJITDylib()))
      return;
    JITDylibSearchOrder Order = linkOrderOf(Which.Owner->getJITDylib());
    for (const SymbolStringPtr &Name : Which.Needs)
      if (none_of(Order, [&](auto In) { return peek(*In.first, Name); }))
        Missing.insert(Name);
  });
}

Retries::Fate Retries::fateOf(const Attempt &Which) {
  if (Which.IsRunning && !Which.HasFailed)
    return Fate::Open;
  Fate Result = Fate::Ready;
  if (Which.Owner->isDefunct())
    return Result;
  for (const auto &[Name, Flags] : Which.Defines.SymbolFlags) {
    std::optional<SymbolEntry> Entry = peek(Which.Owner->getJITDylib(), Name);
    if (Entry && Entry->hasFailed())
      Result = Fate::Failed;
    else if (Entry && !Entry->isReady())
      return Fate::Open;
  }
  return Result;
}

/// A link that has the old address must still find that the symbol has failed.
bool Retries::isAwaited(const List &Failed) const {
  SymbolNameSet Names;
  for (const auto &Each : Failed)
    Names.insert_range(make_first_range(Each->Defines.SymbolFlags));
  return any_of(Unsettled, [&](const auto &Each) {
    return Each->IsRunning && !Each->HasFailed &&
           any_of(Each->Needs,
                  [&](const auto &Name) { return Names.contains(Name); });
  });
}

void Retries::takeBack() {
  List Failed;
  ES.runSessionLocked([&] {
    if (!HasFailures || IsTakingBack)
      return;
    SaveAndRestore Busy(IsTakingBack, true);
    for (auto Next = Unsettled.begin(); Next != Unsettled.end();)
      if (auto Each = Next++; fateOf(**Each) == Fate::Failed)
        Failed.splice(Failed.end(), Unsettled, Each);
    if (isAwaited(Failed))
      return Unsettled.splice(Unsettled.end(), Failed);

    for (const auto &Each : Failed) {
      JITDylib &JD = Each->Owner->getJITDylib();
      if (!isOpen(JD))
        continue;
      undefine(*Each->Owner, Each->Defines.SymbolFlags);
      cantFail(JD.define(Each->Remake(Each->Defines), Each->Owner));
      Pending.noteMissing(JD, Each->Defines.InitSymbol,
                          {Missing.begin(), Missing.end()});
    }
  });
  for (const auto &Each : Failed)
    if (Each->Undo)
      Each->Undo();
}

void Retries::awaitAndTakeBack() {
  // The caller may itself be part of one of those links.
  std::unique_lock Lock(DoubtMutex);
  DoubtEnded.wait_for(Lock, std::chrono::seconds(2), [&] { return !Doubtful; });
  Lock.unlock();
  takeBack();
}

void Retries::end(Attempt &Which) {
  List Settled;
  ES.runSessionLocked([&] { Which.IsRunning = false; });
  takeBack();
  ES.runSessionLocked([&] {
    if (Which.SawFailure) {
      std::lock_guard Lock(DoubtMutex);
      --Doubtful;
      DoubtEnded.notify_all();
    }
    if (--Running == 0) {
      Settled.swap(Unsettled);
      HasFailures = false;
      Missing.clear();
    }
    while (!Unsettled.empty() && fateOf(*Unsettled.front()) == Fate::Ready)
      Settled.splice(Settled.end(), Unsettled, Unsettled.begin());
  });
}

} // namespace outboard
