//===- Layout.cpp - Where each block of a program goes --------------------===//

#include "Link/Image/Layout.h"

#include "Support/Error.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;
using namespace llvm::jitlink;
using orc::MemProt;

namespace outboard {

namespace {
enum class Rank {
  LargeFirst,
  GroupedCode,
  Code,
  WritableCode,
  ReadOnly,
  Data,
  ZeroFill,
  LargeLast
};
} // namespace

static Rank rankOf(const Target &Arch, const Section &S, bool HasFixedAddress) {
  bool IsWritable = (S.getMemProt() & MemProt::Write) != MemProt::None;
  if (Arch.isLarge(S))
    return HasFixedAddress ? Rank::LargeLast : Rank::LargeFirst;
  if ((S.getMemProt() & MemProt::Exec) != MemProt::None) {
    if (IsWritable)
      return Rank::WritableCode;
    return S.getName().starts_with(".text.") ? Rank::GroupedCode : Rank::Code;
  }
  if (!IsWritable)
    return Rank::ReadOnly;
  return all_of(S.blocks(), std::mem_fn(&Block::isZeroFill)) ? Rank::ZeroFill
                                                             : Rank::Data;
}

Error Layout::append(Section &S, uint64_t PageSize) {
  // Sending a shorter gap as zeros is cheaper than starting another run.
  constexpr uint64_t LongestGap = 16 << 10;
  // A run is fixed up and sent while it is still in the cache.
  constexpr uint64_t FullRun = 256 << 10;
  std::vector<Block *> Own = blocksInOrder(S);
  append_range(Blocks, Own);
  if (Segments.empty() || Segments.back().Protection != S.getMemProt()) {
    Size = alignTo(Size, PageSize);
    Segments.push_back({{Size, 0}, S.getMemProt()});
  }
  uint64_t SectionAlignment = 1;
  for (Block *B : Own)
    SectionAlignment = std::max(SectionAlignment, B->getAlignment());
  Alignment = std::max(Alignment, SectionAlignment);
  uint64_t Start = Size = alignTo(Size, SectionAlignment);

  for (Block *B : Own) {
    uint64_t Offset = alignToBlock(Size, *B);
    B->setAddress(orc::ExecutorAddr(Offset));
    Size = Offset + B->getSize();
    if (Size > ObjectFile::MaxSize)
      return makeError("the program exceeds the size limit of 1 TiB");
    if (B->isZeroFill() || B->getSize() == 0)
      continue;
    if (Runs.empty() || Offset - Runs.back().end() > LongestGap ||
        Runs.back().Size >= FullRun)
      Runs.push_back({{Offset, 0}});
    Runs.back().Size = Size - Runs.back().Offset;
    Runs.back().Blocks.push_back(B);
  }
  Sections[S.getName()] = {Start, Size - Start};
  Segments.back().Size = Size - Segments.back().Offset;
  return Error::success();
}

Expected<Layout> Layout::create(LinkGraph &G, const Target &Arch,
                                bool HasFixedAddress) {
  std::vector<std::tuple<Rank, SectionOrdinal, StringRef, Section *>> Order;
  for (Section &S : G.sections())
    Order.emplace_back(rankOf(Arch, S, HasFixedAddress), S.getOrdinal(),
                       S.getName(), &S);
  sort(Order);

  Layout Result;
  Result.Alignment = Arch.PageSize;
  for (auto [SectionRank, Ordinal, Name, S] : Order) {
    if (Error Err = Result.append(*S, Arch.PageSize))
      return Err;
    if (SectionRank <= Rank::WritableCode)
      Result.CodeEnd = Result.Size;
    if (SectionRank <= Rank::Data)
      Result.DataEnd = Result.Size;
  }
  erase_if(Result.Segments, [](const Segment &S) { return S.Size == 0; });
  return Result;
}

std::optional<uint64_t> Layout::findSymbol(StringRef Name) const {
  if (is_contained({"etext", "_etext", "__etext"}, Name))
    return CodeEnd;
  if (is_contained({"edata", "_edata", "__bss_start"}, Name))
    return DataEnd;
  if (is_contained({"end", "_end"}, Name))
    return Size;
  if (Name == "__GNU_EH_FRAME_HDR")
    return section(".eh_frame_hdr").Offset;

  static constexpr std::pair<StringRef, StringRef> Tables[] = {
      {"__preinit_array", section::PreinitArray},
      {"__init_array", section::InitArray},
      {"__fini_array", section::FiniArray},
      {"__ifunc_slots", section::IndirectSlots}};
  for (auto [Prefix, Table] : Tables) {
    StringRef Rest = Name;
    if (Rest.consume_front(Prefix) && (Rest == "_start" || Rest == "_end"))
      return Rest == "_start" ? section(Table).Offset : section(Table).end();
  }

  if (auto Bound = SectionBound::parse(Name);
      Bound && Sections.contains(Bound->Section))
    return Bound->IsStart ? section(Bound->Section).Offset
                          : section(Bound->Section).end();
  return std::nullopt;
}

} // namespace outboard
