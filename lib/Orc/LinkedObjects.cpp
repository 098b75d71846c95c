//===- LinkedObjects.cpp - What is linked, and who needs it ---------------===//

#include "Orc/LinkedObjects.h"
#include "Orc/Internals.h"
#include "Orc/JITState.h"
#include "Protocol/Services.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

Error LinkedObjects::add(Ref New, MaterializationResponsibility &MR) {
  return MR.withResourceKeyDo([&](ResourceKey Owner) {
    Guard Lock(Mutex);
    New->Owner = Owner;
    ByOwner[Owner].push_back(New);
    if (New->Bodies)
      ByBodies[New->Bodies.get()] = New;
    All[New.get()] = New;
  });
}

LinkedObjects::Ref LinkedObjects::findByBodies(JITDylib &JD) {
  Guard Lock(Mutex);
  return ByBodies.lookup(&JD);
}

void LinkedObjects::place(LinkedObject &Object,
                          ArrayRef<ExecutorAddrRange> Ranges,
                          std::vector<LinkedObject::Definition> Definitions) {
  Guard Lock(Mutex);
  if (Object.Now == Stage::Freed)
    return;
  for (auto [Start, End] : Ranges) {
    ByAddress[Start] = {End, &Object};
    Object.Starts.push_back(Start);
  }
  move(Definitions, std::back_inserter(Object.Definitions));
}

void LinkedObjects::unplace(LinkedObject &Object,
                            ArrayRef<ExecutorAddrRange> Ranges) {
  Guard Lock(Mutex);
  for (ExecutorAddrRange Range : Ranges) {
    if (findLocked(Range.Start) == &Object)
      ByAddress.erase(Range.Start);
    erase_if(Object.Definitions, [&](const LinkedObject::Definition &Each) {
      return Range.contains(Each.Value.getAddress());
    });
  }
}

LinkedObject *LinkedObjects::findLocked(Address At) const {
  auto After = ByAddress.upper_bound(At);
  if (After == ByAddress.begin())
    return nullptr;
  auto [End, Object] = std::prev(After)->second;
  return At < End ? Object : nullptr;
}

LinkedObjects::Ref LinkedObjects::find(Address At) {
  Guard Lock(Mutex);
  LinkedObject *Found = findLocked(At);
  return Found ? Found->shared_from_this() : nullptr;
}

LinkedObjects::Place LinkedObjects::describe(Address At) {
  Guard Lock(Mutex);
  LinkedObject *Found = findLocked(At);
  if (!Found)
    return {};
  Place Result{Found->shared_from_this(), *min_element(Found->Starts), {}};
  for (const LinkedObject::Definition &Each : Found->Definitions)
    if (At.getValue() - Each.Value.getAddress().getValue() <
        std::max<uint64_t>(Each.Size, 1))
      Result.Symbol = Each;
  return Result;
}

bool LinkedObjects::bind(LinkedObject &User, const SymbolStringPtr &Name,
                         Address Value) {
  Guard Lock(Mutex);
  LinkedObject *Used = findLocked(Value);
  if (Used && Used->Now == Stage::Freed)
    return false;
  if (Used && Used != &User && User.Now != Stage::Freed) {
    User.Uses[Used].push_back(Name);
    Used->Users.insert(&User);
  }
  return true;
}

void LinkedObjects::hold(LinkedObject &Object, std::shared_ptr<void> Thing) {
  if (Guard Lock(Mutex); Object.Now != Stage::Freed)
    Object.Held.push_back(std::move(Thing));
}

void LinkedObjects::keep(LinkedObject &Object, Allocation &Memory) {
  if (Guard Lock(Mutex); Object.Now != Stage::Freed)
    Object.Memory.push_back(std::move(Memory));
}

ResourceKey LinkedObjects::emitted(LinkedObject &Object, Address Handle) {
  Guard Lock(Mutex);
  Object.IsEmitted = true;
  if (Handle)
    Object.Handles.push_back(Handle);
  return Object.Now == Stage::Live ? Object.Owner : 0;
}

bool LinkedObjects::hasAllThatItUses(LinkedObject &Object) {
  SmallSetVector<LinkedObject *, 4> Reached;
  Reached.insert(&Object);
  for (size_t I = 0; I != Reached.size(); ++I)
    Reached.insert_range(make_first_range(Reached[I]->Uses));
  return all_of(drop_begin(Reached),
                [](const LinkedObject *Each) { return Each->IsEmitted; });
}

bool LinkedObjects::deferResolvers(Ref Object, ExecutorAddrRange Slots) {
  Guard Lock(Mutex);
  if (Object->Now == Stage::Freed || hasAllThatItUses(*Object))
    return false;
  Deferred.emplace_back(std::move(Object), Slots);
  return true;
}

std::vector<LinkedObjects::Resolvers> LinkedObjects::takeResolvable() {
  std::vector<Resolvers> Taken;
  Guard Lock(Mutex);
  erase_if(Deferred, [&](const Resolvers &Each) {
    if (Each.first->Now == Stage::Freed)
      return true;
    if (!Each.first->IsEmitted || !hasAllThatItUses(*Each.first))
      return false;
    Taken.push_back(Each);
    return true;
  });
  return Taken;
}

bool LinkedObjects::isFreed(const LinkedObject &Object) {
  Guard Lock(Mutex);
  return Object.Now == Stage::Freed;
}

//===----------------------------------------------------------------------===//
// Removal
//===----------------------------------------------------------------------===//

/// Removed objects may refer to each other, so counting their users won't do.
std::vector<LinkedObjects::Ref> LinkedObjects::collect(ArrayRef<Ref> From) {
  SmallSetVector<LinkedObject *, 4> Suspects, Needed;
  auto Spread = [](auto &Set, auto Admits) {
    for (size_t I = 0; I != Set.size(); ++I)
      for (LinkedObject *Used : make_first_range(Set[I]->Uses))
        if (Admits(Used))
          Set.insert(Used);
  };
  auto IsRemoved = [](LinkedObject *Each) {
    return Each->Now == Stage::Removed;
  };
  auto IsSuspect = [&](LinkedObject *Each) { return Suspects.contains(Each); };
  for (const Ref &Each : From)
    if (IsRemoved(Each.get()))
      Suspects.insert(Each.get());
  Spread(Suspects, IsRemoved);
  for (LinkedObject *Each : Suspects)
    if (Each->Pins || !all_of(Each->Users, IsSuspect))
      Needed.insert(Each);
  Spread(Needed, IsSuspect);

  std::vector<Ref> Garbage;
  for (LinkedObject *Each : Suspects) {
    if (Needed.contains(Each))
      continue;
    Each->Now = Stage::Freed;
    for (LinkedObject *Used : make_first_range(Each->Uses))
      Used->Users.erase(Each);
    Garbage.push_back(Each->shared_from_this());
  }
  return Garbage;
}

std::vector<LinkedObjects::Allocation>
LinkedObjects::free(ArrayRef<Ref> Garbage) {
  // First, so that no symbol leads here by the time the addresses are unknown.
  for (const Ref &Each : Garbage)
    Each->Held.clear();
  std::vector<Allocation> Memory;
  Guard Lock(Mutex);
  for (const Ref &Each : Garbage) {
    for (Address Start : Each->Starts)
      if (findLocked(Start) == Each.get())
        ByAddress.erase(Start);
    move(std::exchange(Each->Memory, {}), std::back_inserter(Memory));
    ByBodies.erase(Each->Bodies.get());
    All.erase(Each.get());
  }
  return Memory;
}

void LinkedObjects::freeInBackground(ArrayRef<Ref> Garbage) {
  // Only an action of a plugin's can fail, and nobody is left to be told.
  if (std::vector<Allocation> Memory = free(Garbage); !Memory.empty())
    State.Memory->deallocate(std::move(Memory),
                             [](Error Err) { consumeError(std::move(Err)); });
}

void LinkedObjects::discard(LinkedObject &Object) {
  Guard Lock(Mutex);
  if (Object.Now != Stage::Live)
    return;
  Ref Self = Object.shared_from_this();
  Object.Now = Stage::Removed;
  erase(ByOwner[Object.Owner], Self);
  std::vector<Ref> Garbage = collect(Self);
  Lock.unlock();
  freeInBackground(Garbage);
}

std::shared_ptr<void> LinkedObjects::pin(Ref Object) {
  Guard Lock(Mutex);
  ++Object->Pins;
  return Resources::lease([this, Object] {
    Guard Lock(Mutex);
    --Object->Pins;
    std::vector<Ref> Garbage = collect(Object);
    Lock.unlock();
    freeInBackground(Garbage);
  });
}

/// An input that has yet to be linked is bound to nothing, but shares all the
/// same.
void LinkedObjects::keepForSharers(const Ref &Object) {
  SymbolNameVector Variables;
  Guard Lock(Mutex);
  for (const auto &[Name, Value, Size] : Object->Definitions)
    if (Value.getFlags().isWeak() && !Value.getFlags().isCallable())
      Variables.push_back(Name);
  Lock.unlock();
  if (Variables.empty())
    return;
  std::shared_ptr<void> Pin = pin(Object);
  erase_if(Variables, [&](const SymbolStringPtr &Name) {
    return !State.Added->keepForSharers(*Object->Home, Name, Pin);
  });
  Lock.lock();
  Object->Awaited = std::move(Variables);
  Lock.unlock();
}

/// It has been removed, and stays for others' sake.
void LinkedObjects::retire(LinkedObject &Object) {
  Guard Lock(Mutex);
  if (Object.Now == Stage::Freed || !Object.IsEmitted)
    return;
  SymbolNameSet Bound(from_range, Object.Awaited);
  for (LinkedObject *User : Object.Users) {
    Bound.insert_range(User->Uses[&Object]);
    Bound.insert_range(User->Lost);
  }
  SymbolMap Shared;
  std::vector<Address> Variables;
  // A lazy function's stub comes before its body.
  for (const auto &[Name, Value, Size] : Object.Definitions)
    if (Value.getFlags().isWeak() &&
        (Bound.contains(Name) || State.Exported.isBound(Name)) &&
        Shared.try_emplace(Name, Value).second)
      Variables.push_back(Value.getAddress());
  auto Handles = Object.Handles;
  Lock.unlock();

  // An inline function's static object is still in use, and yet to be
  // destroyed.
  if (State.Services->AddDestructors)
    for (Address Handle : Handles)
      State.Services->Contents.removeAsync<service::SpareExitHandlersSignature>(
          {}, service::SpareExitHandlers,
          [](Error Err) { consumeError(std::move(Err)); }, Handle, Variables);
  ResourceTrackerSP Keeper;
  State.ES.runSessionLocked([&] {
    if (Shared.empty() || !isOpen(*Object.Home))
      return;
    Keeper = Object.Home->createResourceTracker();
    // Weak symbols can't clash.
    cantFail(Object.Home->define(absoluteSymbols(std::move(Shared)), Keeper));
    for (Address Handle : Handles)
      State.Pending->addLinked(*Object.Home, Keeper->getKeyUnsafe(), {},
                               {.Handle = Handle});
  });
  if (Keeper)
    hold(Object, Resources::lease([Keeper] {
           if (!Keeper->isDefunct())
             consumeError(Keeper->remove());
         }));
}

/// ORC never frees a symbol's name unless asked, and asking costs as much as
/// there are names. So ask each time that as many objects have gone as remain.
void LinkedObjects::sweepNames(size_t Removed) {
  Guard Lock(Mutex);
  RemovalsSinceSweep += std::max<size_t>(Removed, 1);
  if (RemovalsSinceSweep <= std::max<size_t>(All.size(), 256))
    return;
  RemovalsSinceSweep = 0;
  Lock.unlock();
  State.ES.getSymbolStringPool()->clearDeadEntries();
}

Error LinkedObjects::handleRemoveResources(JITDylib &JD, ResourceKey Owner) {
  State.Pending->remove(JD, Owner);
  Guard Lock(Mutex);
  SmallVector<Ref, 1> Removed = ByOwner.lookup(Owner);
  ByOwner.erase(Owner);
  Lock.unlock();
  for (const Ref &Each : Removed)
    keepForSharers(Each);
  Lock.lock();
  for (const Ref &Each : Removed)
    if (Each->Now == Stage::Live)
      Each->Now = Stage::Removed;
  std::vector<Ref> Garbage = collect(Removed);
  Lock.unlock();

  for (const Ref &Each : Removed)
    if (!isFreed(*Each)) {
      std::shared_ptr<void> Meanwhile = pin(Each);
      retire(*Each);
    }
  std::vector<Allocation> Memory = free(Garbage);
  sweepNames(Removed.size());
  return Memory.empty() ? Error::success()
                        : State.Memory->deallocate(std::move(Memory));
}

void LinkedObjects::handleTransferResources(JITDylib &JD, ResourceKey To,
                                            ResourceKey From) {
  State.Pending->transfer(JD, To, From);
  Guard Lock(Mutex);
  SmallVector<Ref, 1> Moved = ByOwner.lookup(From);
  ByOwner.erase(From);
  for (const Ref &Each : Moved) {
    Each->Owner = To;
    ByOwner[To].push_back(Each);
  }
}

void LinkedObjects::close() {
  Guard Lock(Mutex);
  std::vector<Ref> Left;
  for (const Ref &Each : make_second_range(All)) {
    Each->Now = Stage::Freed;
    Left.push_back(Each);
  }
  ByOwner.clear();
  Deferred.clear();
  Lock.unlock();
  for (Allocation &Each : free(Left))
    Each.release();
}

} // namespace outboard
