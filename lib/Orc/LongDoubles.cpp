//===- LongDoubles.cpp - The one scalar that differs by target ------------===//

#include "Orc/LongDoubles.h"
#include "Support/Error.h"

#include "llvm/ADT/APFloat.h"

using namespace llvm;

namespace outboard {

static bool holdsLongDouble(const CType &Type) {
  return Type.kind() == CType::LongDouble ||
         (Type.kind() >= CType::Struct &&
          any_of(Type.members(), holdsLongDouble));
}

/// As CType::of() describes a large struct that is aligned as one would be.
static bool mayHideLongDouble(const CType &Type) {
  if (Type.kind() < CType::Struct)
    return false;
  const CType &First = Type.members().front();
  return (Type.size() > CType::MaxBytesInRegisters && Type.alignment() == 16 &&
          First.size() == Type.size() && First.alignment() == 1) ||
         any_of(Type.members(), mayHideLongDouble);
}

/// The executor's target, if \p Signature has such a type and the formats
/// differ.
static const Target *findDifference(const CSignature &Signature,
                                    StringRef Triple,
                                    bool (&Matters)(const CType &)) {
  if (!Matters(Signature.Result) && none_of(Signature.Parameters, Matters))
    return nullptr;
  const Target *Far = Target::find(Triple);
  return Far && Far->LongDouble != Target::host().LongDouble ? Far : nullptr;
}

LongDoubleConverter::LongDoubleConverter(const CSignature &Signature,
                                         StringRef ExecutorTriple)
    : Far(findDifference(Signature, ExecutorTriple, holdsLongDouble)) {}

Error LongDoubleConverter::check(const CSignature &Signature,
                                 StringRef ExecutorTriple) {
  if (const Target *Far =
          findDifference(Signature, ExecutorTriple, mayHideLongDouble))
    return argumentError(
        "a large struct that is aligned to 16 bytes may hold a long "
        "double, which has another format on " +
        Far->Name + "; specialise outboard::CType::of() to list its members");
  return Error::success();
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
