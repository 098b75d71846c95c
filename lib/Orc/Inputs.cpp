//===- Inputs.cpp - What has been added and not yet linked ----------------===//

#include "Orc/Inputs.h"
#include "Link/Passes/Passes.h"
#include "Orc/Internals.h"
#include "Support/Demangle.h"
#include "Support/Error.h"

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

void InputSummary::noteUndefined(ExecutionSession &ES, StringRef Symbol,
                                 bool IsWeak) {
  if (std::optional<SectionBound> Bound = SectionBound::parse(Symbol)) {
    if (SymbolStringPtr Section = ES.intern(Bound->Section);
        !is_contained(Bounded, Section))
      Bounded.push_back(Section);
  } else if (!IsWeak) {
    Undefined.push_back(ES.intern(Symbol));
  }
}

void InputSummary::noteSection(ExecutionSession &ES, StringRef Section,
                               uint64_t Size, uint64_t Alignment, bool IsCode) {
  HasTables |= holdsInitializers(Section);
  if (!SectionBound::canName(Section))
    return;
  SymbolStringPtr Interned = ES.intern(Section);
  auto Own = find_if(Sections,
                     [&](const Piece &Each) { return Each.Name == Interned; });
  if (Own == Sections.end())
    Own = Sections.insert(Own, {Interned});
  Own->Alignment = std::max(Own->Alignment, Alignment);
  Own->Size = alignTo(Own->Size, std::max<uint64_t>(Alignment, 1)) + Size;
  Own->IsCode |= IsCode;
}

Input::~Input() { Registry->remove(*this); }

SymbolStringPtr Inputs::uniqueName(ExecutionSession &ES, StringRef Prefix) {
  return ES.intern((Prefix + "." + Twine(++LastNumber)).str());
}

static void reportApart(const Input &Own, const SymbolStringPtr &Section,
                        StringRef Cause) {
  Own.Home->getExecutionSession().reportError(
      makeError(Own.Name + ": the bounds of section " + abbreviate(*Section) +
                " won't take in every object's part, because " + Cause));
}

std::shared_ptr<Input> Inputs::add(JITDylib &JD, InputSummary Summary) {
  auto New = std::make_shared<Input>(std::move(Summary));
  New->Registry = shared_from_this();
  New->Home = &JD;
  New->Order = ++LastNumber;
  if (New->sharesSections() || !New->Commons.empty())
    New->Anchor = uniqueName(JD.getExecutionSession(), "$.anchor");

  SymbolNameVector Missed;
  std::unique_lock Lock(Mutex);
  if (!New->Undefined.empty())
    Unsearched[{&JD, New->Order}] = New.get();
  if (New->Anchor)
    ByAnchor[New->Anchor] = New;
  for (const Piece &Each : New->Commons)
    Commons[{&JD, Each.Name}].insert(&Each);
  for (const Piece &Each : New->Sections) {
    NamedSection &Section = Sections[{&JD, Each.Name}];
    Section.Pieces[New->Order] = {New.get(), &Each};
    // It may never be linked, so this can't wait.
    if (Section.Together || any_of(Section.Readers, [&](const Input *Reader) {
          return Section.Apart.contains(Reader);
        })) {
      Section.Apart.insert(New.get());
      Missed.push_back(Each.Name);
    }
  }
  for (const Symbol &Each : New->Bounded)
    Sections[{&JD, Each}].Readers.insert(New.get());
  Lock.unlock();
  for (const Symbol &Each : Missed)
    reportApart(*New, Each, "they were linked before this was added");
  return New;
}

void Inputs::noteLost(Input &Loser, const Symbol &Name) {
  std::optional<SymbolEntry> Winner = peek(*Loser.Home, Name);
  if (!Winner || Winner->Value.getFlags().isCallable() ||
      isPersonalityPointer(*Name))
    return;
  std::lock_guard Lock(Mutex);
  Loser.Shared.push_back(Name);
  Sharers[{Loser.Home, Name}].insert(&Loser);
}

bool Inputs::keepForSharers(JITDylib &JD, const Symbol &Name,
                            const std::shared_ptr<void> &Pin) {
  std::lock_guard Lock(Mutex);
  auto Found = Sharers.find({&JD, Name});
  if (Found == Sharers.end())
    return false;
  for (Input *Each : Found->second)
    Each->Pins.push_back(Pin);
  return true;
}

template <typename Map, typename T>
static void withdraw(Map &Sets, const typename Map::key_type &From, T Member) {
  Sets[From].erase(Member);
  if (Sets[From].empty())
    Sets.erase(From);
}

void Inputs::remove(Input &Old) {
  // Freeing a region is a call, so it comes after the lock.
  std::vector<decltype(Sections)::node_type> Emptied;
  std::lock_guard Lock(Mutex);
  Unsearched.erase({Old.Home, Old.Order});
  for (const Symbol &Each : Old.Shared)
    withdraw(Sharers, {Old.Home, Each}, &Old);
  if (!Old.Anchor)
    return;
  ByAnchor.erase(Old.Anchor);
  for (const Piece &Each : Old.Commons)
    withdraw(Commons, {Old.Home, Each.Name}, &Each);
  auto Leave = [&](const Symbol &Name) {
    NamedSection &Section = Sections[{Old.Home, Name}];
    Section.Pieces.erase(Old.Order);
    Section.Readers.erase(&Old);
    Section.Apart.erase(&Old);
    if (Section.Together)
      Section.Together->Pieces.erase(Old.Anchor);
    if (Section.Pieces.empty() && Section.Readers.empty())
      Emptied.push_back(Sections.extract({Old.Home, Name}));
  };
  for (const Piece &Each : Old.Sections)
    Leave(Each.Name);
  for_each(Old.Bounded, Leave);
}

std::shared_ptr<Input> Inputs::find(const SymbolFlagsMap &Symbols) {
  std::lock_guard Lock(Mutex);
  if (!ByAnchor.empty())
    for (const Symbol &Name : make_first_range(Symbols))
      if (auto Found = ByAnchor.find(Name); Found != ByAnchor.end())
        return Found->second.lock();
  return nullptr;
}

Error Inputs::addMembers(JITDylib &JD) {
  for (;;) {
    SymbolLookupSet Names;
    std::unique_lock Lock(Mutex);
    for (auto Next = Unsearched.lower_bound({&JD, 0});
         Next != Unsearched.end() && Next->first.first == &JD;
         Next = Unsearched.erase(Next))
      for (const Symbol &Name : Next->second->Undefined)
        Names.add(Name, orc::SymbolLookupFlags::WeaklyReferencedSymbol);
    Lock.unlock();
    if (Names.empty())
      return Error::success();
    Names.removeDuplicates();
    if (Error Err = JD.getExecutionSession()
                        .lookupFlags(LookupKind::Static, linkOrderOf(JD),
                                     std::move(Names))
                        .takeError())
      return Err;
  }
}

Piece Inputs::commonOf(JITDylib &JD, const Symbol &Name) {
  Piece Room;
  std::lock_guard Lock(Mutex);
  if (auto Found = Commons.find({&JD, Name}); Found != Commons.end())
    for (const Piece *Each : Found->second) {
      Room.Size = std::max(Room.Size, Each->Size);
      Room.Alignment = std::max(Room.Alignment, Each->Alignment);
    }
  return Room;
}

Expected<std::optional<Inputs::Gathering>>
Inputs::gather(const Input &Own, const Symbol &Name, Allocator Allocate) {
  std::lock_guard Turn(GatherMutex);
  std::unique_lock Lock(Mutex);
  NamedSection &Section = Sections[{Own.Home, Name}];
  bool HasPiece = Section.Pieces.contains(Own.Order);
  if (Section.Together &&
      (!HasPiece || Section.Together->Pieces.contains(Own.Anchor)))
    return Section.Together;
  if (Section.Pieces.empty() || Section.Apart.contains(&Own))
    return std::nullopt;

  bool IsAlone = HasPiece && Section.Pieces.size() == 1 &&
                 Section.Readers.size() == Section.Readers.count(&Own);
  bool HasCode = any_of(Section.Pieces, [](const auto &Each) {
    return Each.second.second->IsCode;
  });
  bool IsNeeded = !Section.Readers.empty() && !IsAlone;
  if (!IsNeeded || HasCode || Section.Together || !Section.Apart.empty()) {
    Section.Apart.insert(&Own);
    Lock.unlock();
    if (IsNeeded)
      reportApart(Own, Name,
                  HasCode ? "it holds code"
                          : "one was linked before another was added");
    return std::nullopt;
  }

  Gathering New;
  uint64_t Size = 0, Alignment = 1;
  for (auto [From, Part] : make_second_range(Section.Pieces)) {
    Alignment = std::max(Alignment, Part->Alignment);
    Size = alignTo(Size, Part->Alignment);
    New.Pieces[From->Anchor] = {ExecutorAddr(Size), Part->Size};
    Size += Part->Size;
  }
  Lock.unlock();
  if (Error Err = Allocate(Size, Alignment).moveInto(New.Memory))
    return Err;
  for (ExecutorAddrRange &Each : make_second_range(New.Pieces))
    Each = {New.Memory.Range.Start + Each.Start.getValue(), Each.size()};
  Lock.lock();
  return Section.Together = std::move(New);
}

} // namespace outboard
