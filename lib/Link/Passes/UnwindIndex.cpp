//===- UnwindIndex.cpp - The .eh_frame_hdr section ------------------------===//
///
/// \file
/// A table of functions and their unwind records, sorted by address. Any
/// unwinder that asks the dynamic loader finds it, with nothing to register.
///
//===----------------------------------------------------------------------===//

#include "Link/Passes/Passes.h"
#include "Support/EHFrame.h"
#include "Support/Error.h"

using namespace llvm;
using namespace llvm::jitlink;
using orc::ExecutorAddr;

namespace outboard {

/// Visits the edge from each FDE to its function.
static void
forEachFunction(Section &EHFrame,
                function_ref<void(const Block &, const Edge &)> Visit) {
  std::vector<uint64_t> Fields;
  for (const Block *B : EHFrame.blocks()) {
    Fields.clear();
    walkEHFrame({B->getContent().data(), B->getSize()},
                [&](const EHRecord &Record) {
                  if (Record.CIE)
                    Fields.push_back(Record.Offset + EHRecord::FunctionField);
                  return true;
                });
    for (const Edge &E : B->edges())
      if (binary_search(Fields, E.getOffset()))
        Visit(*B, E);
  }
}

Error reserveUnwindIndex(LinkGraph &G, LinkContext &Context) {
  if (!G.findSectionByName(section::EHFrame))
    return Error::success();
  static constexpr char Terminator[4] = {};
  Section &EHFrame = getSection(G, section::EHFrame, orc::MemProt::Read);
  G.createContentBlock(EHFrame, Terminator, SectionRange(EHFrame).getEnd(), 1,
                       0);

  size_t Count = 0;
  forEachFunction(EHFrame, [&](const Block &, const Edge &) { ++Count; });
  Context.UnwindIndex = &G.createMutableContentBlock(
      getSection(G, ".eh_frame_hdr", orc::MemProt::Read),
      sizeof(UnwindIndexHeader) + Count * sizeof(UnwindIndexEntry),
      ExecutorAddr(), 4, 0);
  return Error::success();
}

Error fillUnwindIndex(LinkGraph &G, LinkContext &Context) {
  if (!Context.UnwindIndex)
    return Error::success();
  Block &Index = *Context.UnwindIndex;
  Section &EHFrame = *G.findSectionByName(section::EHFrame);
  bool Fits = true;
  auto FromIndex = [&](ExecutorAddr Address) {
    int64_t Distance = Address - Index.getAddress();
    Fits &= isInt<32>(Distance);
    return static_cast<int32_t>(Distance);
  };

  std::vector<UnwindIndexEntry> Entries;
  forEachFunction(EHFrame, [&](const Block &B, const Edge &E) {
    Entries.push_back(
        {FromIndex(E.getTarget().getAddress() + E.getAddend()),
         FromIndex(B.getFixupAddress(E) - EHRecord::FunctionField)});
  });
  std::sort(Entries.begin(), Entries.end(),
            [](UnwindIndexEntry A, UnwindIndexEntry B) {
              return A.Function < B.Function;
            });
  UnwindIndexHeader Header;
  Header.EHFrame = FromIndex(SectionRange(EHFrame).getStart() -
                             offsetof(UnwindIndexHeader, EHFrame));
  Header.Count = Entries.size();
  if (!Fits)
    return makeError("code and read-only data exceed the limit of 2 GiB");

  char *Output = Index.getAlreadyMutableContent().data();
  std::memcpy(Output, &Header, sizeof(Header));
  std::copy_n(reinterpret_cast<const char *>(Entries.data()),
              Entries.size() * sizeof(UnwindIndexEntry),
              Output + sizeof(Header));
  return Error::success();
}

} // namespace outboard
