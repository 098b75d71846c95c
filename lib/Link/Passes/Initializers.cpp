//===- Initializers.cpp - Ordering constructors and destructors -----------===//

#include "Link/Passes/Passes.h"

#include "Support/SPS.h"

using namespace llvm;
using namespace llvm::jitlink;
using orc::ExecutorAddr;
using orc::MemProt;

namespace outboard {

namespace {
/// The three ways, newest first, in which ELF lists functions to call.
struct TableNames {
  /// Pointers; NAME.N has priority N.
  StringRef Array;
  /// Pointers in the opposite order; NAME.N has priority 65535 - N.
  StringRef List;
  /// Found of the body of one function.
  StringRef Code;
};

using PointerTables = std::vector<Prioritized<Block *>>;
} // namespace

static constexpr TableNames ConstructorNames = {section::InitArray, ".ctors",
                                                ".init"};
static constexpr TableNames DestructorNames = {section::FiniArray, ".dtors",
                                               ".fini"};
static constexpr int64_t LowestPriority = 65535;

/// Nothing if Name is not of Family.
static std::optional<int64_t> numberIn(StringRef Name, StringRef Family) {
  if (Name == Family)
    return priority::Unspecified;
  uint32_t Number = 0;
  if (!Name.consume_front(Family) || !Name.consume_front("."))
    return std::nullopt;
  return Name.getAsInteger(10, Number) ? LowestPriority : Number;
}

bool holdsInitializers(StringRef Section) {
  for (const TableNames &Names : {ConstructorNames, DestructorNames})
    if (numberIn(Section, Names.Array) || numberIn(Section, Names.List) ||
        Section == Names.Code)
      return true;
  return Section == section::PreinitArray;
}

static Error reversePointers(const Target &Arch, Block &B) {
  for (Edge &E : B.edges()) {
    if (E.getKind() != Arch.PointerEdge)
      return make_error<ReferenceError>(
          B, E.getOffset(), "a constructor is not given as a pointer");
    E.setOffset(B.getSize() - PointerSize - E.getOffset());
  }
  return Error::success();
}

/// Adds what crti.o and crtn.o would, and gives the function.
static Symbol &completeFunction(LinkGraph &G, const Target &Arch,
                                Section &Body) {
  ArrayRef<char> Prologue = asBytes(Arch.InitPrologue),
                 Epilogue = asBytes(Arch.InitEpilogue);
  for (Block *B : Body.blocks())
    B->setAlignment(1);
  G.addAnonymousSymbol(G.createContentBlock(Body, Epilogue,
                                            SectionRange(Body).getEnd() + 1, 1,
                                            0),
                       0, 0, false, /*IsLive=*/true);
  return G.addAnonymousSymbol(
      G.createContentBlock(Body, Prologue, ExecutorAddr(), PointerSize, 0), 0,
      0, true,
      /*IsLive=*/true);
}

static Error sortTable(LinkGraph &G, const Target &Arch,
                       const TableNames &Names, PointerTables &Found) {
  std::vector<Section *> Sources;
  for (Section &S : G.sections()) {
    std::optional<int64_t> InArray = numberIn(S.getName(), Names.Array);
    std::optional<int64_t> InList = numberIn(S.getName(), Names.List);
    if (!InArray && !InList)
      continue;
    int64_t Priority = InArray ? *InArray
                       : *InList == priority::Unspecified
                           ? priority::Unspecified
                           : LowestPriority - *InList;
    Sources.push_back(&S);
    for (Block *B : S.blocks()) {
      if (B->getSize() % PointerSize)
        return make_error<ReferenceError>(
            *B, 0, "a table of constructors ends inside a pointer");
      if (InList)
        if (Error Err = reversePointers(Arch, *B))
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
        createPointer(G, Arch, Array, completeFunction(G, Arch, *Code));
    Found.push_back({priority::InitFunction, &Pointer.getBlock()});
  }
  for (Section *Source : Sources)
    G.mergeSections(Array, *Source);

  sort(Found, [](const auto &A, const auto &B) {
    return A.Value->getAddress() < B.Value->getAddress();
  });
  sortByPriority(Found);
  // Far from the addresses that GraphBuilder gives, since JITLink rejects
  // blocks that overlap.
  ExecutorAddr Next(Names.Array == section::InitArray ? 1ULL << 61
                                                      : 1ULL << 62);
  for (auto [Priority, Pointers] : Found) {
    // Padding would be called as a null pointer.
    Pointers->setAlignment(PointerSize);
    Pointers->setAddress(Next);
    Next += Pointers->getSize();
  }
  return Error::success();
}

Error sortInitializers(LinkGraph &G, LinkContext &Context) {
  if (Error Err =
          sortTable(G, Context.Arch, ConstructorNames, Context.Constructors))
    return Err;
  // These keep their own section, since the libraries' constructors come next.
  if (Section *Preinit = G.findSectionByName(section::PreinitArray)) {
    for (Block *B : blocksInOrder(*Preinit))
      Context.Constructors.push_back({priority::PreinitArray, B});
    sortByPriority(Context.Constructors);
  }
  return sortTable(G, Context.Arch, DestructorNames, Context.Destructors);
}

} // namespace outboard
