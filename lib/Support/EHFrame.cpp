//===- EHFrame.cpp - The functions of an .eh_frame section ----------------===//

#include "Support/EHFrame.h"

#include "Support/Error.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/BinaryFormat/Dwarf.h"
#include "llvm/Support/DataExtractor.h"

using namespace llvm;
using namespace llvm::dwarf;

namespace outboard {

namespace {
class EHFrameReader {
public:
  explicit EHFrameReader(ArrayRef<char> Section)
      : Data(StringRef(Section.data(), Section.size()), /*IsLittleEndian=*/true,
             8) {}

  Expected<std::vector<FrameFunction>> readFunctions();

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

Expected<std::vector<FrameFunction>> EHFrameReader::readFunctions() {
  std::vector<FrameFunction> Functions;
  SmallDenseMap<uint64_t, uint8_t> Encodings;
  while (At && IsUnderstood && !Data.eof(At)) {
    uint64_t Start = At.tell();
    const void *Record = reinterpret_cast<const void *>(address());
    uint64_t Length = Data.getU32(At);
    if (Length == 0)
      break;
    uint64_t Body = At.tell();
    IsUnderstood = Length <= Data.size() - Body;
    uint64_t Distance = Data.getU32(At);
    if (Distance == 0) {
      Encodings[Start] = readAddressEncoding();
    } else if (Distance <= Body && Encodings.contains(Body - Distance)) {
      uint8_t Encoding = Encodings[Body - Distance];
      uint64_t Origin = (Encoding & 0x70) == DW_EH_PE_pcrel ? address() : 0;
      uint64_t First = Origin + readNumber(Encoding);
      if (uint64_t Size = readNumber(Encoding))
        Functions.push_back({First, Size, Record});
    } else {
      IsUnderstood = false;
    }
    At.seek(Body + Length);
  }
  if (errorToBool(At.takeError()) || !IsUnderstood)
    return makeError("an .eh_frame section is malformed");
  return Functions;
}

Expected<std::vector<FrameFunction>>
readFrameFunctions(ArrayRef<char> Section) {
  return EHFrameReader(Section).readFunctions();
}

} // namespace outboard
