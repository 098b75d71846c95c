//===- Retries.cpp - Taking back a failed link ----------------------------===//

#include "Orc/Retries.h"
#include "outboard/LinkFailed.h"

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
    Own->Owner = HeldTracker(MR);
    Unsettled.push_back(Own);
    ++Running;
  });
  return {Own.get(), [this, Own](Attempt *) { end(*Own); }};
}

void Retries::noteNeeds(Attempt &Which, MaterializationResponsibility &MR,
                        SymbolNameVector Needs) {
  ES.runSessionLocked([&] {
    Which.Needs = std::move(Needs);
    if (MR.getSymbols().size() != Which.Defines.SymbolFlags.size())
      for (const auto &Claimed : MR.getSymbols())
        if (Which.Defines.SymbolFlags.insert(Claimed).second)
          track(*MR.getResourceTracker(), Claimed.first);
    if (!HasFailures)
      return;
    for (const auto &Each : Unsettled)
      if (Each->Doom && !Which.Doom &&
          any_of(Which.Needs, [&](const SymbolStringPtr &Name) {
            return Each->Defines.SymbolFlags.contains(Name);
          })) {
        Which.Doom = Each->Doom;
        spreadDoom(Which);
      }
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

bool Retries::hasFailures() {
  return ES.runSessionLocked([&] { return HasFailures; });
}

void Retries::attach(JITDylib &JD, const SymbolFlagsMap &Symbols,
                     const Cause &Why) {
  auto Explain = [Why, Names = JD.getExecutionSession().getSymbolStringPool()](
                     const FailedToMaterialize &Failed) {
    // A lookup may have several links that fail.
    std::string Text =
        Failed.isA(LinkFailed::classID()) ? Failed.message() : "";
    if (!StringRef(Text).contains(*Why))
      Text = *Why + (Text.empty() ? "" : "\n") + Text;
    return make_error<LinkFailed>(Names, Failed.getSymbols(), std::move(Text));
  };
  mapFailures(JD, Symbols, [this, Explain](Error Err) {
    // The caller may look again at once.
    takeBack();
    return handleErrors(std::move(Err), Explain);
  });
}

/// Needs the lock. A link that has its dependencies' addresses goes on to the
/// end, and its callers then hear only that it has failed.
void Retries::spreadDoom(Attempt &From) {
  DenseMap<SymbolStringPtr, SmallVector<Attempt *, 1>> Dependents;
  for (const auto &Each : Unsettled)
    if (!Each->Doom)
      for (const SymbolStringPtr &Name : Each->Needs)
        Dependents[Name].push_back(Each.get());
  for (SmallVector<Attempt *> Doomed = {&From}; !Doomed.empty();) {
    Attempt &Next = *Doomed.pop_back_val();
    attach(Next.Owner->getJITDylib(), Next.Defines.SymbolFlags, From.Doom);
    for (const auto &[Name, Flags] : Next.Defines.SymbolFlags)
      for (Attempt *Each : Dependents.lookup(Name))
        if (!Each->Doom) {
          Each->Doom = From.Doom;
          Doomed.push_back(Each);
        }
  }
}

void Retries::blame(Attempt &Which, Cause Why, bool IsEcho) {
  ES.runSessionLocked([&] {
    if (Which.Doom && (IsEcho || *Which.Doom == *Why))
      return attach(Which.Owner->getJITDylib(), Which.Defines.SymbolFlags,
                    Which.Doom);
    Which.Doom = std::move(Why);
    spreadDoom(Which);
  });
}

Expected<ExecutorAddr>
Retries::lookUpWithCause(function_ref<Expected<ExecutorAddr>()> LookUp) {
  // Other links may keep failing while this symbol has failed for good.
  constexpr unsigned MaxTries = 64;
  for (unsigned Tries = 1;; ++Tries) {
    uint64_t Before = TakenBack;
    Expected<ExecutorAddr> Found = LookUp();
    if (!Found.errorIsA<FailedToMaterialize>() || Found.errorIsA<LinkFailed>())
      return Found;
    awaitAndTakeBack();
    if (TakenBack == Before || Tries == MaxTries)
      return Found;
    consumeError(Found.takeError());
  }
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
      ++TakenBack;
      undefine(*Each->Owner.get(), Each->Defines.SymbolFlags);
      cantFail(JD.define(Each->Remake(Each->Defines), Each->Owner.get()));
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
