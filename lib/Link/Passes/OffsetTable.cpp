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
  B.setAlignment(x86_64::PointerSize);
  B.setAddress(
      ExecutorAddr(B.getSection().blocks_size() * x86_64::PointerSize));
}

static Symbol &addPointer(LinkGraph &G, Section &Table, Symbol &Target) {
  Symbol &Pointer = x86_64::createAnonymousPointer(G, Table, &Target);
  putLast(Pointer.getBlock());
  return Pointer;
}

static Block &addJump(LinkGraph &G, Symbol &Pointer) {
  Block &Jump = x86_64::createPointerJumpStubBlock(
      G, getSection(G, ".plt", MemProt::Read | MemProt::Exec), Pointer);
  putLast(Jump);
  return Jump;
}

void addIndirectFunctionStubs(LinkGraph &G) {
  std::vector<Symbol *> Functions;
  for (Symbol *Candidate : G.defined_symbols())
    if (Candidate->getTargetFlags() & IsIndirectFunction)
      Functions.push_back(Candidate);
  sort(Functions,
       [](Symbol *A, Symbol *B) { return A->getAddress() < B->getAddress(); });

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
      Jump = &addJump(G, addPointer(G, Slots, Resolver));
    }
    G.transferDefinedSymbol(*Function, *Jump, 0, Jump->getSize());
    Function->setTargetFlags(0);
  }
}

static bool isNearby(const Symbol &Target) {
  return Target.isDefined() && !isLarge(Target.getSection());
}

/// Turns a load, call or jump through the GOT into the direct one.
static bool bypassTable(LinkGraph &G, Block &B, Edge &E) {
  if (E.getOffset() < 2 || E.getAddend() != 0 || !isNearby(E.getTarget()))
    return false;
  StringRef Old(B.getContent().data() + E.getOffset() - 2, 2);
  std::array<char, 2> New;
  if (Old.front() == '\x8b')
    New = {'\x8d', Old.back()}; // mov becomes lea.
  else if (Old == "\xff\x15")
    New = {'\x67', '\xe8'}; // A call, with a prefix that does nothing.
  else if (Old == "\xff\x25")
    New = {'\x90', '\xe9'}; // nop; jmp
  else
    return false;
  copy(New, B.getMutableContent(G).data() + E.getOffset() - 2);
  return true;
}

void buildOffsetTable(LinkGraph &G) {
  DenseMap<Symbol *, Symbol *> Pointers, Jumps;
  auto PointerTo = [&](Symbol &Target) -> Symbol & {
    Symbol *&Pointer = Pointers[&Target];
    if (!Pointer)
      Pointer = &addPointer(G, getSection(G, ".got", MemProt::Read), Target);
    return *Pointer;
  };
  auto JumpTo = [&](Symbol &Target) -> Symbol & {
    Symbol *&Jump = Jumps[&Target];
    if (!Jump)
      Jump = &G.addAnonymousSymbol(addJump(G, PointerTo(Target)), 0, 0, true,
                                   true);
    return *Jump;
  };

  for (Block *B : std::vector(G.blocks().begin(), G.blocks().end())) {
    for (Edge &E : B->edges()) {
      Symbol &Target = E.getTarget();
      auto Become = [&](Edge::Kind Kind, Symbol &NewTarget) {
        E.setKind(Kind);
        E.setTarget(NewTarget);
      };
      switch (E.getKind()) {
      case x86_64::RequestGOTAndTransformToPCRel32GOTLoadRelaxable:
        Become(x86_64::PCRel32,
               bypassTable(G, *B, E) ? Target : PointerTo(Target));
        break;
      case x86_64::RequestGOTAndTransformToDelta32:
        Become(x86_64::Delta32, PointerTo(Target));
        break;
      case x86_64::RequestGOTAndTransformToDelta64:
        Become(x86_64::Delta64, PointerTo(Target));
        break;
      case x86_64::RequestGOTAndTransformToDelta64FromGOT:
        Become(x86_64::Delta64FromGOT, PointerTo(Target));
        break;
      case x86_64::BranchPCRel32:
        // JITLink, where it runs, makes the call direct again if it can.
        if (!Target.isDefined())
          Become(x86_64::BranchPCRel32ToPtrJumpStubBypassable, JumpTo(Target));
        break;
      case x86_64::Delta32:
        // Old assemblers use this for a call.
        if (Target.isExternal() && Target.isCallable())
          Become(x86_64::Delta32, JumpTo(Target));
        break;
      default:
        break;
      }
    }
  }
}

void resolveOffsetsFromTable(LinkGraph &G) {
  // Code that counts from the origin has asked for its address first.
  Section *OriginSection = G.findSectionByName(section::OffsetOrigin);
  if (!OriginSection)
    return;
  uint64_t Origin = SectionRange(*OriginSection).getStart().getValue();
  for (Block *B : G.blocks())
    for (Edge &E : B->edges())
      if (E.getKind() == x86_64::Delta64FromGOT)
        E = Edge(x86_64::Pointer64, E.getOffset(), E.getTarget(),
                 E.getAddend() - Origin);
}

} // namespace outboard
