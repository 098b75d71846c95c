//===- EHFrame.cpp - The formats of unwind tables -------------------------===//

#include "Support/EHFrame.h"

#include "Support/Error.h"

#include "llvm/ADT/DenseMap.h"

#include "llvm/Support/DataExtractor.h"
#include "llvm/Support/Endian.h"

using namespace llvm;
using namespace llvm::dwarf;

namespace outboard {

std::optional<uint64_t>
walkEHFrame(StringRef Section, function_ref<bool(const EHRecord &)> Visit) {
  using support::endian::read32le;
  for (uint64_t Offset = 0, Size = 0; Offset < Section.size(); Offset += Size) {
    uint64_t Left = Section.size() - Offset;
    if (Left < EHRecord::CIEField)
      return Offset;
    Size = EHRecord::CIEField + uint64_t(read32le(Section.data() + Offset));
    if (Size == EHRecord::CIEField)
      continue;
    if (Size < EHRecord::FunctionField || Size > Left ||
        !isUInt<32>(Offset + Size))
      return Offset;

    EHRecord Record = {uint32_t(Offset), uint32_t(Size)};
    uint32_t Field = Offset + EHRecord::CIEField;
    uint32_t Distance = read32le(Section.data() + Field);
    if (Distance)
      Record.CIE = Field - Distance;
    if (Distance > Field || !Visit(Record))
      return Offset;
  }
  return std::nullopt;
}

namespace {
class EHFrameReader {
public:
  explicit EHFrameReader(StringRef Section)
      : Data(Section, /*IsLittleEndian=*/true, 8) {}

  Expected<std::vector<UnwoundFunction>> readFunctions();

private:
  uint64_t readNumber(uint8_t Encoding);
  uint8_t readAddressEncoding();
  uint64_t address() const {
    return reinterpret_cast<uint64_t>(Data.getData().data()) + At.tell();
  }

  DataExtractor Data;
  DataExtractor::Cursor At{0};
  bool IsUnderstood = true;
};
} // namespace

uint64_t EHFrameReader::readNumber(uint8_t Encoding) {
  switch (Encoding & 0x0f) {
  case DW_EH_PE_absptr:
  case DW_EH_PE_udata8:
  case DW_EH_PE_sdata8:
    return Data.getU64(At);
  case DW_EH_PE_udata4:
    return Data.getU32(At);
  case DW_EH_PE_sdata4:
    return SignExtend64<32>(Data.getU32(At));
  default:
    IsUnderstood = false;
    return 0;
  }
}

/// Reads the body of a CIE, for how its FDEs give their functions' addresses.
uint8_t EHFrameReader::readAddressEncoding() {
  uint8_t Version = Data.getU8(At);
  StringRef Augmentation = Data.getCStrRef(At);
  if (!Augmentation.consume_front("z"))
    return DW_EH_PE_absptr;
  Data.getULEB128(At);                                 // Code alignment.
  Data.getSLEB128(At);                                 // Data alignment.
  Version == 1 ? Data.getU8(At) : Data.getULEB128(At); // The return register.
  Data.getULEB128(At); // The size of what follows.
  for (char Letter : Augmentation) {
    if (Letter == 'R')
      return Data.getU8(At);
    if (Letter == 'P')
      readNumber(Data.getU8(At));
    if (Letter == 'L')
      Data.getU8(At);
  }
  return DW_EH_PE_absptr;
}

Expected<std::vector<UnwoundFunction>> EHFrameReader::readFunctions() {
  std::vector<UnwoundFunction> Functions;
  SmallDenseMap<uint64_t, uint8_t> Encodings;
  auto Read = [&](const EHRecord &Record) {
    At.seek(Record.Offset + EHRecord::FunctionField);
    if (!Record.CIE) {
      Encodings[Record.Offset] = readAddressEncoding();
      return At && IsUnderstood;
    }
    if (!Encodings.contains(*Record.CIE))
      return false;
    uint8_t Encoding = Encodings[*Record.CIE];
    uint64_t Origin = (Encoding & 0x70) == DW_EH_PE_pcrel ? address() : 0;
    uint64_t Start = Origin + readNumber(Encoding);
    if (uint64_t Size = readNumber(Encoding))
      Functions.push_back({Start, Size, Data.getData().data() + Record.Offset});
    return At && IsUnderstood;
  };
  bool IsMalformed = walkEHFrame(Data.getData(), Read).has_value();
  if (errorToBool(At.takeError()) || IsMalformed)
    return makeError("an .eh_frame section is malformed");
  return Functions;
}

Expected<std::vector<UnwoundFunction>> readUnwoundFunctions(StringRef Section) {
  return EHFrameReader(Section).readFunctions();
}

} // namespace outboard
