//===- OffsetTable.cpp - The GOT, the PLT and indirect functions ----------===//
///
/// \file
/// Everything that goes through a table of pointers. JITLink's table managers
/// key their entries by name, which most symbols here don't have.
///
//===----------------------------------------------------------------------===//

#include "Link/Passes/Passes.h"

using namespace llvm;
using namespace llvm::jitlink;
using orc::ExecutorAddr;
using orc::MemProt;

namespace outboard {

/// Entries stay in the order in which they were made.
static void putLast(Block &B) {
  B.setAlignment(PointerSize);
  B.setAddress(ExecutorAddr(B.getSection().blocks_size() * PointerSize));
}

namespace {
class TableBuilder final : public OffsetTable {
public:
  TableBuilder(LinkGraph &G, const Target &Arch) : G(G), Arch(Arch) {}

  Symbol &addPointer(Section &Table, Symbol &Destination) {
    Symbol &Pointer = createPointer(G, Arch, Table, Destination);
    putLast(Pointer.getBlock());
    return Pointer;
  }
  Block &addJump(Symbol &Pointer) {
    Block &Jump = Arch.createJump(
        G, getSection(G, ".plt", MemProt::Read | MemProt::Exec), Pointer);
    putLast(Jump);
    return Jump;
  }

  Symbol &pointerTo(Symbol &Destination, int64_t Addend) override {
    Symbol *&Pointer = Pointers[{&Destination, Addend}];
    if (!Pointer) {
      Pointer =
          &addPointer(getSection(G, TableName, MemProt::Read), Destination);
      Pointer->getBlock().edges().begin()->setAddend(Addend);
    }
    return *Pointer;
  }
  Symbol &jumpTo(Symbol &Destination) override {
    Symbol *&Jump = Jumps[&Destination];
    if (!Jump)
      Jump = &G.addAnonymousSymbol(addJump(pointerTo(Destination, 0)), 0, 0,
                                   true, true);
    return *Jump;
  }

private:
  LinkGraph &G;
  const Target &Arch;
  /// Code that counts from the origin may not count far.
  const StringRef TableName = G.findSectionByName(section::OffsetOrigin)
                                  ? section::OffsetOrigin
                                  : ".got";
  DenseMap<std::pair<Symbol *, int64_t>, Symbol *> Pointers;
  DenseMap<Symbol *, Symbol *> Jumps;
};
} // namespace

Error addIndirectFunctionStubs(LinkGraph &G, LinkContext &Context) {
  if (!Context.MayHaveIndirectFunctions)
    return Error::success();
  std::vector<Symbol *> Functions;
  for (Symbol *Candidate : G.defined_symbols())
    if (Candidate->getTargetFlags() & IsIndirectFunction)
      Functions.push_back(Candidate);
  sort(Functions,
       [](Symbol *A, Symbol *B) { return A->getAddress() < B->getAddress(); });

  TableBuilder Table(G, Context.Arch);
  ExecutorAddr LastResolver;
  Block *Jump = nullptr;
  for (Symbol *Function : Functions) {
    // Aliases of one function must compare equal.
    if (std::exchange(LastResolver, Function->getAddress()) !=
            Function->getAddress() ||
        !Jump) {
      Symbol &Resolver = G.addAnonymousSymbol(
          Function->getBlock(), Function->getOffset(), 0, true, true);
      Section &Slots =
          getSection(G, section::IndirectSlots, MemProt::Read | MemProt::Write);
      Jump = &Table.addJump(Table.addPointer(Slots, Resolver));
    }
    G.transferDefinedSymbol(*Function, *Jump, 0, Jump->getSize());
    Function->setTargetFlags(0);
  }
  return Error::success();
}

Error buildOffsetTable(LinkGraph &G, LinkContext &Context) {
  TableBuilder Table(G, Context.Arch);
  // They come in no order, so each block, its edges and their targets would
  // miss the cache in turn. Each is fetched a step before the next.
  constexpr size_t Step = 8;
  std::vector Blocks(G.blocks().begin(), G.blocks().end());
  for (auto [I, B] : enumerate(Blocks)) {
    if (I + 3 * Step < Blocks.size()) {
      __builtin_prefetch(Blocks[I + 3 * Step]);
      __builtin_prefetch(
          std::to_address(Blocks[I + 2 * Step]->edges().begin()));
      for (const Edge &E : Blocks[I + Step]->edges())
        __builtin_prefetch(&E.getTarget());
    }
    Context.Arch.routeThroughTable(G, *B, Table);
  }
  return Error::success();
}

Error resolveOffsetsFromTable(LinkGraph &G, LinkContext &Context) {
  // Code that counts from the origin has asked for its address first.
  if (Section *Origin = G.findSectionByName(section::OffsetOrigin)) {
    uint64_t Address = SectionRange(*Origin).getStart().getValue();
    for (Block *B : G.blocks())
      Context.Arch.resolveOffsetsFromTable(*B, Address);
  }
  return Error::success();
}

} // namespace outboard
