//===- EHFrameSection.cpp - The records of an .eh_frame section -----------===//

#include "Link/Passes/EHFrameSection.h"

using namespace llvm;
using support::endian::read32le;

namespace outboard {

/// A record starts with its length, and then 0 if it is a CIE, or else the
/// distance back to its CIE.
static constexpr uint32_t CommonField = 4;

std::optional<uint32_t> FrameRecords::find(uint64_t Offset) const {
  auto Found = partition_point(
      Records, [&](const Record &R) { return R.Offset + R.Size <= Offset; });
  if (Found == Records.end() || Offset < Found->Offset)
    return std::nullopt;
  return Found - Records.begin();
}

/// An empty function shares its address with the next one, whose record a
/// search must find instead.
static bool coversNothing(StringRef Record, uint32_t RelocationType) {
  bool IsWide = RelocationType == ELF::R_X86_64_64 ||
                RelocationType == ELF::R_X86_64_PC64;
  size_t Width = IsWide ? 8 : 4;
  return Record.substr(FrameRecords::FunctionField + Width, Width)
      .ltrim('\0')
      .empty();
}

Expected<FrameRecords> FrameRecords::select(const ObjectFile &Object,
                                            uint32_t Section,
                                            const BitVector &Discarded) {
  FrameRecords Result;
  StringRef Bytes = Result.Bytes = Object.contents(Object.sections()[Section]);
  for (uint64_t Offset = 0, Size = 0; Offset < Bytes.size(); Offset += Size) {
    auto Bad = [&] {
      return Object.corrupt("the .eh_frame record at offset " + Twine(Offset) +
                            " is invalid");
    };
    if (Bytes.size() - Offset < CommonField)
      return Bad();
    Size = CommonField + uint64_t(read32le(Bytes.data() + Offset));
    if (Size == CommonField)
      continue; // A terminator, which belongs only at the very end.
    if (Size < FunctionField || Size > Bytes.size() - Offset ||
        !isUInt<32>(Offset + Size))
      return Bad();

    Record Next = {uint32_t(Offset), uint32_t(Size), std::nullopt, true};
    if (uint32_t Distance = read32le(Bytes.data() + Offset + CommonField)) {
      uint64_t Target = Offset + CommonField - Distance;
      Next.Common = Result.find(Target);
      Next.IsKept = false; // Until a relocation shows that it has a function.
      if (!Next.Common || Result.Records[*Next.Common].Offset != Target ||
          Result.Records[*Next.Common].Common)
        return Bad();
    }
    Result.Records.push_back(Next);
  }

  for (const ELFRelocation &Relocation : Object.relocations(Section)) {
    std::optional<uint32_t> Position = Result.find(Relocation.r_offset);
    uint32_t Symbol = Relocation.getSymbol(false);
    if (!Position || Symbol >= Object.symbols().size())
      return Object.corrupt("a relocation of .eh_frame is invalid");
    Record &Holder = Result.Records[*Position];
    if (!Holder.Common || Relocation.r_offset != Holder.Offset + FunctionField)
      continue;
    uint32_t Code = Object.sectionOf(Symbol);
    Holder.IsKept = Code && !Discarded[Code] &&
                    !coversNothing(Bytes.substr(Holder.Offset, Holder.Size),
                                   Relocation.getType(false));
  }

  for (Record &R : Result.Records)
    if (R.IsKept)
      R.NewOffset = std::exchange(Result.KeptSize, Result.KeptSize + R.Size);
  return Result;
}

void FrameRecords::copyTo(char *Output) const {
  for (const Record &R : Records) {
    if (!R.IsKept)
      continue;
    copy(Bytes.substr(R.Offset, R.Size), Output + R.NewOffset);
    if (R.Common)
      support::endian::write32le(Output + R.NewOffset + CommonField,
                                 R.NewOffset + CommonField -
                                     Records[*R.Common].NewOffset);
  }
}

std::optional<uint32_t> FrameRecords::translate(uint64_t Offset,
                                                uint32_t Size) const {
  std::optional<uint32_t> Position = find(Offset);
  if (!Position)
    return std::nullopt;
  const Record &R = Records[*Position];
  if (!R.IsKept || Offset + Size > R.Offset + R.Size)
    return std::nullopt;
  return R.NewOffset + (Offset - R.Offset);
}

} // namespace outboard
