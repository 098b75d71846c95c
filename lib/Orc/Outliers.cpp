//===- Outliers.cpp - Blocks that lie outside their object ----------------===//

#include "Orc/Outliers.h"
#include "Link/Passes/Graph.h"
#include "Protocol/Services.h"
#include "Support/Demangle.h"
#include "Support/Error.h"

using namespace llvm;
using namespace llvm::jitlink;
using namespace llvm::orc;

namespace outboard {

Error Outliers::gather(LinkGraph &G, const Input &Summary,
                       const SymbolStringPtr &Name, Block &Anchor) {
  auto Gathered = State.Added->gather(
      Summary, Name,
      [&](uint64_t Size, uint64_t Alignment) -> Expected<Region> {
        if (!State.Services->CopyMemory)
          return makeError("this executor is too old to join the parts of "
                           "section " +
                           abbreviate(*Name));
        return State.allocateRegion(Size, Alignment);
      });
  if (!Gathered)
    return Gathered.takeError();
  // JITLink then gives the bounds of this object's part.
  std::optional<Inputs::Gathering> &Whole = *Gathered;
  if (!Whole)
    return Error::success();

  ExecutorAddrRange Room = Whole->Pieces.lookup(Summary.Anchor);
  ExecutorAddr Next = Room.Start;
  if (Section *Part = G.findSectionByName(*Name))
    for (Block *B : blocksInOrder(*Part)) {
      Moves.push_back({B, {alignToBlock(Next, *B), B->getSize()}});
      Next = Moves.back().To.End;
    }
  if (Next != Room.End)
    return makeError("its part of section " + abbreviate(*Name) +
                     " has changed in size since it was added");

  if (!is_contained(Summary.Bounded, Name))
    return Error::success();
  for (Symbol *Each : to_vector(G.external_symbols()))
    if (auto Bound = SectionBound::parse(*Each->getName());
        Bound && Bound->Section == *Name)
      G.makeAbsolute(*Each, Bound->IsStart ? Whole->Memory.Range.Start
                                           : Whole->Memory.Range.End);
  // Whoever reads the section needs every part of it linked.
  for (const SymbolStringPtr &Other : make_first_range(Whole->Pieces))
    if (Other != Summary.Anchor && !G.findExternalSymbolByName(Other))
      Anchor.addEdge(Edge::KeepAlive, 0, G.addExternalSymbol(Other, 0, true),
                     0);
  return Error::success();
}

Error Outliers::gatherSections(LinkGraph &G, const Input &Summary) {
  Block &Anchor = G.createContentBlock(getSection(G, ".anchor", MemProt::Read),
                                       NullPointer, ExecutorAddr(), 1, 0);
  G.addDefinedSymbol(Anchor, 0, Summary.Anchor, 0, Linkage::Strong,
                     Scope::Hidden, false, /*IsLive=*/true);
  SetVector<SymbolStringPtr> Names(from_range, Summary.Bounded);
  for (const Piece &Each : Summary.Sections)
    Names.insert(Each.Name);
  for (const SymbolStringPtr &Name : Names)
    if (Error Err = gather(G, Summary, Name, Anchor))
      return createFileError(Own.Name, std::move(Err));
  return Error::success();
}

Error Outliers::setLargeDataAside(LinkGraph &G, const Target &Arch) {
  constexpr uint64_t MinBytes = 16 << 20;
  for (Block *B : G.blocks()) {
    if (B->getSize() < MinBytes || !B->isZeroFill() ||
        !Arch.isLarge(B->getSection()))
      continue;
    Expected<Region> Room =
        State.allocateRegion(B->getSize(), B->getAlignment());
    if (!Room)
      return createFileError(Own.Name, Room.takeError());
    State.Live.hold(Own, std::move(Room->Owner));
    Moves.push_back({B, Room->Range});
    B->setZeroFillSize(0);
  }
  return Error::success();
}

void Outliers::move(LinkGraph &G, SmallVectorImpl<ExecutorAddrRange> &Ranges) {
  for (auto [B, To] : Moves) {
    if (B->isZeroFill())
      B->setZeroFillSize(To.size());
    else
      G.allocActions().push_back(
          {makeAction<sps::SPSExecutorAddrRange, sps::SPSExecutorAddr>(
               State.Services->CopyMemory, B->getRange(), To.Start),
           {}});
    B->setAddress(To.Start);
    if (!To.empty())
      Ranges.push_back(To);
  }
}

} // namespace outboard
