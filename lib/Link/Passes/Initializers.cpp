//===- Initializers.cpp - Ordering constructors and destructors -----------===//

#include "Link/Passes/Passes.h"

#include "Support/Error.h"

using namespace llvm;
using namespace llvm::jitlink;
using orc::ExecutorAddr;
using orc::MemProt;

namespace outboard {

namespace {
/// The three ways, newest first, in which ELF lists functions to call.
struct Tables {
  /// Pointers; NAME.N has priority N.
  StringRef Array;
  /// Pointers in the opposite order; NAME.N has priority 65535 - N.
  StringRef List;
  /// Found of the body of one function.
  StringRef Code;
};

struct Table {
  int64_t Priority;
  Block *Pointers;
};
} // namespace

static constexpr int64_t LowestPriority = 65535;
static constexpr int64_t NoPriority = INT64_MAX;

/// Nothing if Name is not of Family.
static std::optional<int64_t> numberIn(StringRef Name, StringRef Family) {
  if (Name == Family)
    return NoPriority;
  uint32_t Number = 0;
  if (!Name.consume_front(Family) || !Name.consume_front("."))
    return std::nullopt;
  return Name.getAsInteger(10, Number) ? LowestPriority : Number;
}

static Error reversePointers(Block &B) {
  for (Edge &E : B.edges()) {
    if (E.getKind() != x86_64::Pointer64)
      return make_error<ReferenceError>(
          B, E.getOffset(), "a constructor is not given as a pointer");
    E.setOffset(B.getSize() - x86_64::PointerSize - E.getOffset());
  }
  return Error::success();
}

/// Adds what crti.o and crtn.o would, and gives the function.
static Symbol &completeFunction(LinkGraph &G, Section &Body) {
  static constexpr char Prologue[] = {'\x50'};         // push %rax
  static constexpr char Epilogue[] = {'\x58', '\xc3'}; // pop %rax; ret
  for (Block *B : Body.blocks())
    B->setAlignment(1);
  G.addAnonymousSymbol(G.createContentBlock(Body, Epilogue,
                                            SectionRange(Body).getEnd() + 1, 1,
                                            0),
                       0, 0, false, /*IsLive=*/true);
  return G.addAnonymousSymbol(
      G.createContentBlock(Body, Prologue, ExecutorAddr(), 1, 0), 0, 0, true,
      /*IsLive=*/true);
}

static Error sortTable(LinkGraph &G, const Tables &Names,
                       InitializerPriorities *Priorities) {
  std::vector<Table> Found;
  std::vector<Section *> Sources;
  for (Section &S : G.sections()) {
    std::optional<int64_t> InArray = numberIn(S.getName(), Names.Array);
    std::optional<int64_t> InList = numberIn(S.getName(), Names.List);
    if (!InArray && !InList)
      continue;
    int64_t Priority = InArray                 ? *InArray
                       : *InList == NoPriority ? NoPriority
                                               : LowestPriority - *InList;
    Sources.push_back(&S);
    for (Block *B : S.blocks()) {
      if (B->getSize() % x86_64::PointerSize)
        return make_error<ReferenceError>(
            *B, 0, "a table of constructors ends inside a pointer");
      if (InList)
        if (Error Err = reversePointers(*B))
          return Err;
      Found.push_back({Priority, B});
    }
  }

  Section *Code = G.findSectionByName(Names.Code);
  if (Found.empty() && !Code)
    return Error::success();
  Section &Array = getSection(G, Names.Array, MemProt::Read);
  if (Code) {
    Symbol &Pointer =
        x86_64::createAnonymousPointer(G, Array, &completeFunction(G, *Code));
    Pointer.setLive(true);
    Found.push_back({INT64_MIN, &Pointer.getBlock()});
  }
  for (Section *Source : Sources)
    G.mergeSections(Array, *Source);

  sort(Found, [](const Table &A, const Table &B) {
    return std::pair(A.Priority, A.Pointers->getAddress()) <
           std::pair(B.Priority, B.Pointers->getAddress());
  });
  // Far from the addresses that GraphBuilder gives, since JITLink rejects
  // blocks that overlap.
  ExecutorAddr Next(Names.Array == section::InitArray ? 1ULL << 61
                                                      : 1ULL << 62);
  for (const Table &P : Found) {
    // Padding would be called as a null pointer.
    P.Pointers->setAlignment(x86_64::PointerSize);
    P.Pointers->setAddress(Next);
    Next += P.Pointers->getSize();
    if (Priorities)
      (*Priorities)[P.Pointers] = P.Priority;
  }
  return Error::success();
}

Error sortInitializers(LinkGraph &G, InitializerPriorities *Priorities) {
  if (Error Err =
          sortTable(G, {section::InitArray, ".ctors", ".init"}, Priorities))
    return Err;
  return sortTable(G, {section::FiniArray, ".dtors", ".fini"}, Priorities);
}

} // namespace outboard
