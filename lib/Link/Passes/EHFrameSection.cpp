//===- EHFrameSection.cpp - An object's unwind records --------------------===//

#include "Link/Passes/EHFrameSection.h"

#include "Support/EHFrame.h"

using namespace llvm;

namespace outboard {

std::optional<uint32_t> EHFrameSection::find(uint64_t Offset) const {
  // Relocations nearly always come in order.
  for (uint32_t Near : {LastFound, LastFound + 1})
    if (Near < Records.size() &&
        Offset - Records[Near].Offset < Records[Near].Size)
      return LastFound = Near;
  auto Found = partition_point(Records, [&](const InputRecord &R) {
    return R.Offset + R.Size <= Offset;
  });
  if (Found == Records.end() || Offset < Found->Offset)
    return std::nullopt;
  return LastFound = Found - Records.begin();
}

/// An empty function shares its address with the next one, whose record a
/// search must find instead.
static bool coversNothing(StringRef FDE, size_t Width) {
  return FDE.substr(EHRecord::FunctionField + Width, Width).ltrim('\0').empty();
}

Expected<EHFrameSection> EHFrameSection::select(const ObjectFile &Object,
                                                uint32_t Section,
                                                const BitVector &Discarded) {
  EHFrameSection Result;
  StringRef Bytes = Result.Bytes = Object.contents(Object.sections()[Section]);
  auto Add = [&](const EHRecord &Record) {
    // An FDE isn't kept until a relocation shows that it has a function.
    InputRecord Next = {Record.Offset, Record.Size, std::nullopt, !Record.CIE};
    if (Record.CIE) {
      Next.CIE = Result.find(*Record.CIE);
      if (!Next.CIE || Result.Records[*Next.CIE].Offset != *Record.CIE ||
          Result.Records[*Next.CIE].CIE)
        return false;
    }
    Result.Records.push_back(Next);
    return true;
  };
  if (std::optional<uint64_t> Bad = walkEHFrame(Bytes, Add))
    return Object.corrupt("the .eh_frame record at offset " + Twine(*Bad) +
                          " is invalid");

  for (const ELFRelocation &Relocation : Object.relocations(Section)) {
    std::optional<uint32_t> Position = Result.find(Relocation.r_offset);
    uint32_t Symbol = Relocation.getSymbol(false);
    if (!Position || Symbol >= Object.symbols().size())
      return Object.corrupt("a relocation of .eh_frame is invalid");
    InputRecord &Holder = Result.Records[*Position];
    if (!Holder.CIE ||
        Relocation.r_offset != Holder.Offset + EHRecord::FunctionField)
      continue;
    uint32_t Code = Object.sectionOf(Symbol);
    Holder.IsKept =
        Code && !Discarded[Code] &&
        !coversNothing(
            Bytes.substr(Holder.Offset, Holder.Size),
            Object.target().describe(Relocation.getType(false)).Size == 8 ? 8
                                                                          : 4);
  }

  for (InputRecord &R : Result.Records)
    if (R.IsKept)
      R.NewOffset = std::exchange(Result.KeptSize, Result.KeptSize + R.Size);
  return Result;
}

void EHFrameSection::copyTo(char *Output) const {
  for (const InputRecord &R : Records) {
    if (!R.IsKept)
      continue;
    copy(Bytes.substr(R.Offset, R.Size), Output + R.NewOffset);
    if (R.CIE)
      support::endian::write32le(Output + R.NewOffset + EHRecord::CIEField,
                                 R.NewOffset + EHRecord::CIEField -
                                     Records[*R.CIE].NewOffset);
  }
}

std::optional<uint32_t> EHFrameSection::translate(uint64_t Offset,
                                                  uint32_t Size) const {
  std::optional<uint32_t> Position = find(Offset);
  if (!Position)
    return std::nullopt;
  const InputRecord &R = Records[*Position];
  if (!R.IsKept || Offset + Size > R.Offset + R.Size)
    return std::nullopt;
  return R.NewOffset + (Offset - R.Offset);
}

} // namespace outboard
