//===- Graph.cpp - What Outboard's LinkGraphs have in common --------------===//

#include "Link/Passes/Graph.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;
using namespace llvm::jitlink;

namespace outboard {

char ReferenceError::ID;

void ReferenceError::log(raw_ostream &OS) const {
  OS << Cause << "\n>>> referenced in " << SectionName;
}

std::error_code ReferenceError::convertToErrorCode() const {
  return inconvertibleErrorCode();
}

std::unique_ptr<LinkGraph>
createGraph(const Target &Arch, StringRef Name,
            std::shared_ptr<orc::SymbolStringPool> Names) {
  return std::make_unique<LinkGraph>(Name.str(), std::move(Names),
                                     Triple(Arch.Triple), SubtargetFeatures(),
                                     Arch.EdgeKindName);
}

Section &getSection(LinkGraph &G, StringRef Name, orc::MemProt Protection) {
  Section *Found = G.findSectionByName(Name);
  if (!Found)
    return G.createSection(G.allocateName(Name), Protection);
  Found->setMemProt(Found->getMemProt() | Protection);
  return *Found;
}

std::vector<Block *> blocksInOrder(const Section &Section) {
  // Sorting through the pointers would miss the cache at every comparison.
  std::vector<std::pair<orc::ExecutorAddr, Block *>> Keyed;
  Keyed.reserve(Section.blocks_size());
  for (Block *B : Section.blocks())
    Keyed.emplace_back(B->getAddress(), B);
  std::sort(Keyed.begin(), Keyed.end(), less_first());
  auto Blocks = make_second_range(Keyed);
  return {Blocks.begin(), Blocks.end()};
}

Symbol &createPointer(LinkGraph &G, const Target &Arch, Section &Table,
                      Symbol &Destination) {
  Block &Word = G.createContentBlock(Table, NullPointer, orc::ExecutorAddr(),
                                     PointerSize, 0);
  Word.addEdge(Arch.PointerEdge, 0, Destination, 0);
  return G.addAnonymousSymbol(Word, 0, PointerSize, false, /*IsLive=*/true);
}

bool SectionBound::canName(StringRef Section) {
  return !Section.empty() &&
         all_of(Section, [](char C) { return isAlnum(C) || C == '_'; });
}

std::optional<SectionBound> SectionBound::parse(StringRef Symbol) {
  bool IsStart = Symbol.consume_front("__start_");
  if ((IsStart || Symbol.consume_front("__stop_")) && canName(Symbol))
    return SectionBound{Symbol, IsStart};
  return std::nullopt;
}

} // namespace outboard
