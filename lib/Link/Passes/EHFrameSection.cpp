//===- EHFrameSection.cpp - The records of an .eh_frame section -----------===//

#include "Link/Passes/EHFrameSection.h"

using namespace llvm;
using support::endian::read32le;

namespace outboard {

/// A record starts with its length, and then 0 if it is a CIE, or else the
/// distance back to its CIE.
static constexpr uint32_t CommonField = 4;

std::optional<uint32_t> EHFrameSection::find(uint64_t Offset) const {
  auto Found = partition_point(
      Pieces, [&](const Piece &R) { return R.Offset + R.Size <= Offset; });
  if (Found == Pieces.end() || Offset < Found->Offset)
    return std::nullopt;
  return Found - Pieces.begin();
}

/// An empty function shares its address with the next one, whose record a
/// search must find instead.
static bool coversNothing(StringRef Piece, uint32_t RelocationType) {
  bool IsWide = RelocationType == ELF::R_X86_64_64 ||
                RelocationType == ELF::R_X86_64_PC64;
  size_t Width = IsWide ? 8 : 4;
  return Piece.substr(EHFrameSection::FunctionField + Width, Width)
      .ltrim('\0')
      .empty();
}

Expected<EHFrameSection> EHFrameSection::select(const ObjectFile &Object,
                                                uint32_t Section,
                                                const BitVector &Discarded) {
  EHFrameSection Result;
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

    Piece Next = {uint32_t(Offset), uint32_t(Size), std::nullopt, true};
    if (uint32_t Distance = read32le(Bytes.data() + Offset + CommonField)) {
      uint64_t Target = Offset + CommonField - Distance;
      Next.Common = Result.find(Target);
      Next.IsKept = false; // Until a relocation shows that it has a function.
      if (!Next.Common || Result.Pieces[*Next.Common].Offset != Target ||
          Result.Pieces[*Next.Common].Common)
        return Bad();
    }
    Result.Pieces.push_back(Next);
  }

  for (const ELFRelocation &Relocation : Object.relocations(Section)) {
    std::optional<uint32_t> Position = Result.find(Relocation.r_offset);
    uint32_t Symbol = Relocation.getSymbol(false);
    if (!Position || Symbol >= Object.symbols().size())
      return Object.corrupt("a relocation of .eh_frame is invalid");
    Piece &Holder = Result.Pieces[*Position];
    if (!Holder.Common || Relocation.r_offset != Holder.Offset + FunctionField)
      continue;
    uint32_t Code = Object.sectionOf(Symbol);
    Holder.IsKept = Code && !Discarded[Code] &&
                    !coversNothing(Bytes.substr(Holder.Offset, Holder.Size),
                                   Relocation.getType(false));
  }

  for (Piece &R : Result.Pieces)
    if (R.IsKept)
      R.NewOffset = std::exchange(Result.KeptSize, Result.KeptSize + R.Size);
  return Result;
}

void EHFrameSection::copyTo(char *Output) const {
  for (const Piece &R : Pieces) {
    if (!R.IsKept)
      continue;
    copy(Bytes.substr(R.Offset, R.Size), Output + R.NewOffset);
    if (R.Common)
      support::endian::write32le(Output + R.NewOffset + CommonField,
                                 R.NewOffset + CommonField -
                                     Pieces[*R.Common].NewOffset);
  }
}

std::optional<uint32_t> EHFrameSection::translate(uint64_t Offset,
                                                  uint32_t Size) const {
  std::optional<uint32_t> Position = find(Offset);
  if (!Position)
    return std::nullopt;
  const Piece &R = Pieces[*Position];
  if (!R.IsKept || Offset + Size > R.Offset + R.Size)
    return std::nullopt;
  return R.NewOffset + (Offset - R.Offset);
}

} // namespace outboard
