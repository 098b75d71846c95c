//===- RangeThunks.cpp - Calls that go further than an instruction can ----===//
///
/// \file
/// Where a call has a short reach, a linker sends a long one through a *thunk*
/// near the caller. Adding thunks moves code, so a static linker lays it out
/// again until nothing changes. JITLink lays a graph out once. So here, if the
/// code as a whole is too large for any call to be sure of its reach, every
/// call takes a thunk; and otherwise, which is nearly always, none does.
///
//===----------------------------------------------------------------------===//

#include "Link/Passes/Passes.h"

#include "llvm/ADT/MapVector.h"

using namespace llvm;
using namespace llvm::jitlink;
using orc::ExecutorAddr;
using orc::MemProt;

namespace outboard {

namespace {
/// Divides one section into stretches, each followed by its calls' thunks.
class ThunkPlacer {
public:
  ThunkPlacer(LinkGraph &G, const Target &Arch, Section &Code)
      : G(G), Arch(Arch), Code(Code) {}

  void run();

private:
  void place(Block &B);
  void redirectCalls(Block &B, uint64_t From, uint64_t To);
  void endStretch();

  LinkGraph &G;
  const Target &Arch;
  Section &Code;
  ExecutorAddr Next, StretchStart;
  MapVector<std::pair<Symbol *, int64_t>, Symbol *> Thunks;
};
} // namespace

void ThunkPlacer::place(Block &B) {
  B.setAddress(Next);
  Next += B.getSize() + B.getAlignment();
}

void ThunkPlacer::redirectCalls(Block &B, uint64_t From, uint64_t To) {
  for (Edge &E : B.edges()) {
    if (!Arch.isCall(E) || E.getOffset() < From || E.getOffset() >= To)
      continue;
    Symbol *&Thunk = Thunks[{&E.getTarget(), E.getAddend()}];
    if (!Thunk)
      Thunk = &G.addAnonymousSymbol(
          Arch.createLongJump(G, Code, E.getTarget(), E.getAddend()), 0, 0,
          true, true);
    E.setTarget(*Thunk);
    E.setAddend(0);
  }
}

void ThunkPlacer::endStretch() {
  for (Symbol *Thunk : make_second_range(Thunks))
    place(Thunk->getBlock());
  Thunks.clear();
  StretchStart = Next;
}

void ThunkPlacer::run() {
  // The other half is for the thunks themselves.
  uint64_t MaxStretch = Arch.CallReach / 2;
  for (Block *B : blocksInOrder(Code)) {
    // Nothing can go inside a block, so a large one has thunks at both ends.
    uint64_t Middle = B->getSize() > MaxStretch ? B->getSize() / 2 : 0;
    if (Next - StretchStart + B->getAlignment() + B->getSize() > MaxStretch) {
      endStretch();
      redirectCalls(*B, 0, Middle);
      endStretch();
    }
    place(*B);
    redirectCalls(*B, Middle, B->getSize());
  }
  endStretch();
}

Error addRangeThunks(LinkGraph &G, LinkContext &Context) {
  if (!Context.Arch.CallReach)
    return Error::success();
  SmallVector<Section *> Code;
  uint64_t Span = Context.Arch.PageSize;
  for (Section &S : G.sections()) {
    if ((S.getMemProt() & MemProt::Exec) == MemProt::None)
      continue;
    Code.push_back(&S);
    // A JIT keeps memory of each protection in a place of its own.
    if (S.getMemProt() != Code.front()->getMemProt())
      Span += Context.Arch.CallReach;
    for (const Block *B : S.blocks())
      Span += B->getSize() + 2 * B->getAlignment();
  }
  if (Span >= Context.Arch.CallReach)
    for (Section *S : Code)
      ThunkPlacer(G, Context.Arch, *S).run();
  return Error::success();
}

} // namespace outboard
