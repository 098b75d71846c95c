//===- UnwindIndex.cpp - The .eh_frame_hdr section ------------------------===//
///
/// \file
/// A table of functions and their unwind records, sorted by address. Any
/// unwinder that asks the dynamic loader finds it, with nothing to register.
///
//===----------------------------------------------------------------------===//

#include "Link/Passes/EHFrameSection.h"
#include "Link/Passes/Passes.h"
#include "Support/Error.h"

#include "llvm/BinaryFormat/Dwarf.h"

using namespace llvm;
using namespace llvm::jitlink;
using orc::ExecutorAddr;
using support::little32_t;

namespace outboard {

namespace {
struct IndexHeader {
  uint8_t Version = 1;
  uint8_t FramesEncoding = dwarf::DW_EH_PE_pcrel | dwarf::DW_EH_PE_sdata4;
  uint8_t CountEncoding = dwarf::DW_EH_PE_udata4;
  uint8_t EntryEncoding = dwarf::DW_EH_PE_datarel | dwarf::DW_EH_PE_sdata4;
  little32_t Frames;
  little32_t Count;
};

/// Both are counted from the header.
struct IndexEntry {
  int32_t Function;
  int32_t Record;
};
} // namespace

/// Visits the edge from each FDE to its function.
static void
forEachFunction(Section &Frames,
                function_ref<void(const Block &, const Edge &)> Visit) {
  std::vector<uint64_t> Fields;
  for (const Block *B : Frames.blocks()) {
    Fields.clear();
    const char *Bytes = B->getContent().data();
    for (uint64_t At = 0; At + EHFrameSection::FunctionField <= B->getSize();
         At += 4 + uint64_t(support::endian::read32le(Bytes + At)))
      if (support::endian::read32le(Bytes + At + 4))
        Fields.push_back(At + EHFrameSection::FunctionField);
    for (const Edge &E : B->edges())
      if (binary_search(Fields, E.getOffset()))
        Visit(*B, E);
  }
}

Block &reserveUnwindIndex(LinkGraph &G) {
  static constexpr char Terminator[4] = {};
  Section &Frames = getSection(G, section::EHFrame, orc::MemProt::Read);
  G.createContentBlock(Frames, Terminator, SectionRange(Frames).getEnd(), 1, 0);

  size_t Count = 0;
  forEachFunction(Frames, [&](const Block &, const Edge &) { ++Count; });
  return G.createMutableContentBlock(
      getSection(G, ".eh_frame_hdr", orc::MemProt::Read),
      sizeof(IndexHeader) + Count * sizeof(IndexEntry), ExecutorAddr(), 4, 0);
}

Error fillUnwindIndex(LinkGraph &G, Block &Index) {
  Section &Frames = *G.findSectionByName(section::EHFrame);
  bool Fits = true;
  auto FromIndex = [&](ExecutorAddr Address) {
    int64_t Distance = Address - Index.getAddress();
    Fits &= isInt<32>(Distance);
    return static_cast<int32_t>(Distance);
  };

  std::vector<IndexEntry> Entries;
  forEachFunction(Frames, [&](const Block &B, const Edge &E) {
    Entries.push_back(
        {FromIndex(E.getTarget().getAddress() + E.getAddend()),
         FromIndex(B.getFixupAddress(E) - EHFrameSection::FunctionField)});
  });
  std::sort(Entries.begin(), Entries.end(),
            [](IndexEntry A, IndexEntry B) { return A.Function < B.Function; });
  IndexHeader Header;
  Header.Frames = FromIndex(SectionRange(Frames).getStart() -
                            offsetof(IndexHeader, Frames));
  Header.Count = Entries.size();
  if (!Fits)
    return makeError("code and read-only data exceed the limit of 2 GiB");

  char *Output = Index.getAlreadyMutableContent().data();
  std::memcpy(Output, &Header, sizeof(Header));
  std::copy_n(reinterpret_cast<const char *>(Entries.data()),
              Entries.size() * sizeof(IndexEntry), Output + sizeof(Header));
  return Error::success();
}

} // namespace outboard
