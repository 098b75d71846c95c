//===- LongDoubles.cpp - The one scalar that differs by target ------------===//

#include "Orc/LongDoubles.h"

#include "llvm/ADT/APFloat.h"

using namespace llvm;

namespace outboard {

static bool holdsLongDouble(const CType &Type) {
  return Type.kind() == CType::LongDouble ||
         (Type.kind() >= CType::Struct &&
          any_of(Type.members(), holdsLongDouble));
}

LongDoubleConverter::LongDoubleConverter(const CSignature &Signature,
                                         StringRef ExecutorTriple) {
  if (holdsLongDouble(Signature.Result) ||
      any_of(Signature.Parameters, holdsLongDouble))
    Far = Target::find(ExecutorTriple);
  if (Far && Far->LongDouble == Target::host().LongDouble)
    Far = nullptr;
}

void LongDoubleConverter::convert(const CType &Type,
                                  MutableArrayRef<char> Bytes,
                                  const Target &From, const Target &To) {
  if (!holdsLongDouble(Type))
    return;
  if (Type.kind() == CType::Struct) {
    for (auto [Index, Member] : enumerate(Type.members()))
      convert(Member, Bytes.slice(Type.offsetOf(Index), Member.size()), From,
              To);
    return;
  }
  if (Type.kind() != CType::LongDouble) {
    const CType &Element = Type.members().front();
    for (; !Bytes.empty(); Bytes = Bytes.drop_front(Element.size()))
      convert(Element, Bytes.take_front(Element.size()), From, To);
    return;
  }

  uint64_t Words[2];
  std::memcpy(Words, Bytes.data(), sizeof(Words));
  APFloat Value(From.LongDouble(),
                APInt(APFloat::getSizeInBits(From.LongDouble()), Words));
  bool IsRounded = false;
  Value.convert(To.LongDouble(), APFloat::rmNearestTiesToEven, &IsRounded);
  std::memcpy(Bytes.data(), Value.bitcastToAPInt().getRawData(), sizeof(Words));
}

} // namespace outboard
