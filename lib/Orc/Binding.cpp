//===- Binding.cpp - Settling names before ORC does -----------------------===//

#include "Orc/Binding.h"
#include "Link/Passes/Graph.h"
#include "Orc/Exports.h"
#include "Orc/Reoptimize.h"
#include "Support/Demangle.h"
#include "Support/Error.h"

using namespace llvm;
using namespace llvm::jitlink;
using namespace llvm::orc;

namespace outboard {

namespace {
class Binder {
public:
  Binder(JITState &State, MaterializationResponsibility &MR, LinkedObject &Own,
         LinkGraph &G)
      : State(State), MR(MR), Own(Own), G(G) {}

  Error bindDefinitions();
  Error bindReferences();

private:
  Error bindWeak(Symbol &Copy);
  Error fitCommon(Symbol &Copy, bool HasLost);
  Expected<SymbolFlagsMap> findWithoutArchives(ArrayRef<Symbol *> References);

  JITState &State;
  MaterializationResponsibility &MR;
  LinkedObject &Own;
  LinkGraph &G;
  /// Definitions whose uses are to go by name instead.
  DenseMap<Symbol *, Symbol *> Redirected;
};
} // namespace

static void makeLocal(Symbol &Defined) {
  Defined.setLinkage(Linkage::Strong);
  Defined.setScope(Scope::Local);
}

Error checkCommon(JITState &State, const LinkedObject &Own,
                  const SymbolStringPtr &Name, uint64_t Size) {
  std::optional<SymbolEntry> Winner = peek(*Own.Home, Name);
  if (!Winner || !Winner->isReady())
    return Error::success();
  auto [Object, Start, Linked] =
      State.Live.describe(Winner->Value.getAddress());
  if (!Linked.Name || !Linked.Value.getFlags().isWeak() || Linked.Size >= Size)
    return Error::success();
  return makeError(Own.Name + ": the common symbol " + displayName(*Name) +
                   " has " + Twine(Size) + " bytes, but was linked with " +
                   Twine(Linked.Size) + " before this was added");
}

Error Binder::fitCommon(Symbol &Copy, bool HasLost) {
  Piece Room = State.Added->commonOf(*Own.Home, Copy.getName());
  if (!Room.Size)
    return Error::success();
  uint64_t Size = Copy.getSize();
  if (HasLost)
    return checkCommon(State, Own, Copy.getName(), Size);
  if (Block &B = Copy.getBlock(); B.isZeroFill() && B.getSize() == Size) {
    B.setZeroFillSize(std::max(Size, Room.Size));
    B.setAlignment(std::max(B.getAlignment(), Room.Alignment));
  } else {
    // A plain weak definition, over which a common one wins.
    G.transferDefinedSymbol(
        Copy,
        G.createZeroFillBlock(
            getSection(G, ".bss", MemProt::Read | MemProt::Write), Room.Size,
            ExecutorAddr(), Room.Alignment, 0),
        0, Room.Size);
  }
  Copy.setSize(Copy.getBlock().getSize());
  return Error::success();
}

Error Binder::bindWeak(Symbol &Copy) {
  const SymbolStringPtr &Name = Copy.getName();
  bool IsClaimed = MR.getSymbols().contains(Name);
  if (!IsClaimed && isPersonalityPointer(*Name))
    return makeLocal(Copy), Error::success();

  bool HasWon = Own.Bodies ? Own.Offered.contains(Name) : IsClaimed;
  std::optional<SymbolEntry> Winner;
  bool IsHeld = false;
  // Under the lock, so that whoever removes the winner finds it in use.
  if (!HasWon)
    State.ES.runSessionLocked([&] {
      Winner = peek(*Own.Home, Name);
      IsHeld = Winner && Winner->isReady() &&
               State.Live.bind(Own, Name, Winner->Value.getAddress());
    });
  if (Error Err = fitCommon(Copy, IsHeld))
    return Err;

  if (Winner && Winner->isReady() && !IsClaimed) {
    if (IsHeld)
      G.makeAbsolute(Copy, Winner->Value.getAddress());
    makeLocal(Copy);
  } else if (Winner && Own.Bodies) {
    Redirected[&Copy] = &G.addExternalSymbol(Name, 0, false);
  } else if (!Winner && Copy.getScope() == Scope::Default &&
             State.Exported.prefersLibrary(Name)) {
    StringRef Section = Copy.getSection().getName();
    Expected<ExecutorAddr> Theirs = State.Services->findInLibraries(
        *Name,
        is_contained({section::ThreadData, section::ThreadZeroFill}, Section));
    if (!Theirs)
      return createFileError(Own.Name, Theirs.takeError());
    G.makeAbsolute(Copy, *Theirs);
    if (!IsClaimed)
      makeLocal(Copy);
  }
  return Error::success();
}

Error Binder::bindDefinitions() {
  SmallVector<Symbol *> Weak;
  Symbol *Reoptimize = nullptr;
  for (Symbol *Each : G.defined_symbols()) {
    if (!Each->hasName() || Each->getScope() == Scope::Local)
      continue;
    if (Each->getLinkage() == Linkage::Weak)
      Weak.push_back(Each);
    else if (*Each->getName() == ReoptimizeFunction)
      Reoptimize = Each;
    else if (*Each->getName() == "malloc" &&
             Each->getScope() == Scope::Default &&
             !G.findSectionByName(StubPointerSection))
      State.ES.reportError(unusedAllocator(Own.Name));
    else if (!Each->isCallable() &&
             State.Exported.takeLateness(Each->getName()))
      State.ES.reportError(
          makeError(Own.Name + ": its " + displayName(*Each->getName()) +
                    " comes after a library that uses it has been constructed; "
                    "add it before the library is loaded"));
  }
  if (Reoptimize) {
    Expected<ExecutorAddr> Ours = makeReoptimize(State, *Own.Home);
    if (!Ours)
      return Ours.takeError();
    G.makeAbsolute(*Reoptimize, *Ours);
  }
  for (Symbol *Each : Weak)
    if (Error Err = bindWeak(*Each))
      return Err;
  if (!Redirected.empty())
    for (Block *B : G.blocks())
      for (Edge &E : B->edges())
        if (Symbol *External = Redirected.lookup(&E.getTarget()))
          E.setTarget(*External);
  return Error::success();
}

Expected<SymbolFlagsMap>
Binder::findWithoutArchives(ArrayRef<Symbol *> References) {
  SymbolLookupSet Names;
  for (Symbol *Each : References)
    Names.add(Each->getName(), orc::SymbolLookupFlags::WeaklyReferencedSymbol);
  return State.ES.lookupFlags(
      LookupKind::DLSym, linkOrderOf(MR.getTargetJITDylib()), std::move(Names));
}

/// Those of the loader's functions that have no stand-in.
static bool seesOnlyLibraries(StringRef Function) {
  return is_contained({"dl_iterate_phdr", "_dl_find_object", "dladdr1",
                       "backtrace_symbols", "backtrace_symbols_fd"},
                      Function);
}

static bool isFromLinkersScript(StringRef Name) {
  return is_contained({"etext", "edata", "end", "bss_start", "ehdr_start",
                       "executable_start", "init_array_start",
                       "fini_array_start"},
                      Name.ltrim('_'));
}

Error Binder::bindReferences() {
  SmallVector<Symbol *> Weak;
  InputSummary Rest;
  for (Symbol *Each : to_vector(G.external_symbols())) {
    StringRef Name = *Each->getName();
    if (seesOnlyLibraries(Name) && !peek(*Own.Home, Each->getName()))
      State.ES.reportError(makeError(Own.Name + ": uses " + Name +
                                     ", which knows of libraries but not of "
                                     "JIT'd code; dladdr knows both"));
    if (Error Err = checkForOwnStack(Own.Name, Name))
      State.ES.reportError(std::move(Err));
    ExecutorAddr StandIn = State.Services->LoaderFunctions.lookup(Name);
    if (StandIn && peek(*Own.Home, Each->getName()))
      StandIn = {};
    // The one in libgcc_eh.a knows only of the loader's libraries.
    if (Name == "_Unwind_Find_FDE")
      if (Error Err =
              State.Services->findInLibraries(Name, false).moveInto(StandIn))
        return Err;
    if (StandIn)
      G.makeAbsolute(*Each, StandIn);
    else if (!Each->isWeaklyReferenced())
      Rest.Undefined.push_back(Each->getName());
    else if (!SectionBound::parse(Name))
      Weak.push_back(Each);
  }
  if (Weak.empty())
    return Error::success();

  // A weak reference takes no member, but finds one that another has taken.
  std::shared_ptr<Input> Meanwhile =
      State.Added->add(*Own.Home, std::move(Rest));
  if (isOpen(*Own.Home))
    if (Error Err = State.Added->addMembers(*Own.Home))
      return Err;
  Expected<SymbolFlagsMap> Found = findWithoutArchives(Weak);
  if (!Found)
    return Found.takeError();
  for (Symbol *Each : Weak) {
    if (Found->contains(Each->getName()))
      continue;
    if (isFromLinkersScript(*Each->getName()))
      State.ES.reportError(
          makeError(Own.Name + ": " + *Each->getName() +
                    " is null, since a JIT has no linker's script"));
    G.makeAbsolute(*Each, ExecutorAddr());
  }
  return Error::success();
}

Error bindAhead(JITState &State, MaterializationResponsibility &MR,
                LinkedObject &Own, LinkGraph &G) {
  Binder Work(State, MR, Own, G);
  if (Error Err = Work.bindReferences())
    return Err;
  return Work.bindDefinitions();
}

} // namespace outboard
