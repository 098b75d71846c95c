//===- EHFrame.cpp - The formats of unwind tables -------------------------===//

#include "Support/EHFrame.h"
#include "Support/Error.h"

#include "llvm/ADT/DenseMap.h"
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
/// Reads the fields of one record. Past the end they are zero.
class FieldReader {
public:
  explicit FieldReader(StringRef Fields) : Rest(Fields) {}

  uint64_t readNumber(uint8_t Encoding);
  uint8_t readAddressEncoding();
  uint64_t address() const { return reinterpret_cast<uint64_t>(Rest.data()); }

  bool IsUnderstood = true;

private:
  template <typename T> T read() {
    IsUnderstood &= Rest.size() >= sizeof(T);
    if (!IsUnderstood)
      return 0;
    return support::endian::read<T>(
        std::exchange(Rest, Rest.drop_front(sizeof(T))).data(),
        endianness::little);
  }
  void skipLEB128() {
    while (read<uint8_t>() & 0x80)
      continue;
  }

  StringRef Rest;
};
} // namespace

uint64_t FieldReader::readNumber(uint8_t Encoding) {
  switch (Encoding & 0x0f) {
  case DW_EH_PE_absptr:
  case DW_EH_PE_udata8:
  case DW_EH_PE_sdata8:
    return read<uint64_t>();
  case DW_EH_PE_udata4:
    return read<uint32_t>();
  case DW_EH_PE_sdata4:
    return read<int32_t>();
  default:
    IsUnderstood = false;
    return 0;
  }
}

/// Reads the body of a CIE, for how its FDEs give their functions' addresses.
uint8_t FieldReader::readAddressEncoding() {
  uint8_t Version = read<uint8_t>();
  StringRef Augmentation;
  std::tie(Augmentation, Rest) = Rest.split('\0');
  if (!Augmentation.consume_front("z"))
    return DW_EH_PE_absptr;
  skipLEB128();                                        // Code alignment.
  skipLEB128();                                        // Data alignment.
  Version == 1 ? void(read<uint8_t>()) : skipLEB128(); // The return register.
  skipLEB128(); // The size of what follows.
  for (char Letter : Augmentation) {
    if (Letter == 'R')
      return read<uint8_t>();
    if (Letter == 'P')
      readNumber(read<uint8_t>());
    if (Letter == 'L')
      read<uint8_t>();
  }
  return DW_EH_PE_absptr;
}

Expected<std::vector<UnwoundFunction>> readUnwoundFunctions(StringRef Section) {
  std::vector<UnwoundFunction> Functions;
  SmallDenseMap<uint64_t, uint8_t> Encodings;
  auto Read = [&](const EHRecord &Record) {
    StringRef Bytes = Section.substr(Record.Offset, Record.Size);
    FieldReader Fields(Bytes.substr(EHRecord::FunctionField));
    if (!Record.CIE) {
      Encodings[Record.Offset] = Fields.readAddressEncoding();
      return Fields.IsUnderstood;
    }
    if (!Encodings.contains(*Record.CIE))
      return false;
    uint8_t Encoding = Encodings[*Record.CIE];
    uint64_t Origin =
        (Encoding & 0x70) == DW_EH_PE_pcrel ? Fields.address() : 0;
    uint64_t Start = Origin + Fields.readNumber(Encoding);
    if (uint64_t Size = Fields.readNumber(Encoding))
      Functions.push_back({Start, Size, Bytes.begin()});
    return Fields.IsUnderstood;
  };
  if (walkEHFrame(Section, Read))
    return makeError("an .eh_frame section is malformed");
  return Functions;
}

} // namespace outboard
