//===- CType.cpp - C's types, as values -----------------------------------===//

#include "outboard/CType.h"

#include "llvm/Support/MathExtras.h"

using namespace llvm;

namespace outboard {

/// Far past what a call may pass, and far short of an overflow.
static constexpr size_t MaxTypeBytes = size_t(1) << 40;

CType::CType(Kind Scalar) : What(Scalar) {
  // By Kind. They are the same on every 64-bit target.
  constexpr uint8_t Sizes[] = {0, 1, 1,  1, 2, 2,  4, 4,
                               8, 8, 16, 4, 8, 16, 8, 8};
  static_assert(std::size(Sizes) == Struct);
  if (Scalar >= Struct)
    Problem = "a struct, an array or a span must be made with its members";
  else if (Scalar != Void)
    Size = Alignment = Sizes[Scalar];
}

CType CType::holding(Kind What, std::vector<CType> Members) {
  CType New;
  New.What = What;
  for (CType &Member : Members) {
    New.Alignment = std::max(New.Alignment, Member.Alignment);
    Member.Offset = alignTo(New.Size, Member.Alignment);
    New.Size = Member.Offset + Member.Size;
    if (Member.Problem)
      New.Problem = Member.Problem;
    else if (Member.What == Void || Member.What >= Span)
      New.Problem = "a member or an element can't be void or a span";
    else if (New.Size > MaxTypeBytes)
      New.Problem = "it is too large";
  }
  New.Size = alignTo(New.Size, New.Alignment);
  New.Members = std::move(Members);
  return New;
}

CType CType::structOf(std::vector<CType> Members, size_t Alignment) {
  CType New = holding(Struct, std::move(Members));
  if (New.Members.empty())
    New.Problem = "a struct needs a member";
  else if (!isPowerOf2_64(Alignment) || Alignment > 16)
    New.Problem = "a struct's alignment must be a power of two, up to 16";
  else if (New.Size % Alignment)
    New.Problem = "a struct's alignment pads it; list the padding as a member";
  else
    New.Alignment = std::max(New.Alignment, Alignment);
  return New;
}

CType CType::matching(std::vector<CType> Members, ArrayRef<uint8_t> Sample,
                      size_t Alignment) {
  CType New = structOf(std::move(Members), Alignment);
  // An enum has been left zero, and any other integer has all its bits set.
  auto IsBitField = [&](const CType &Member) {
    ArrayRef<uint8_t> Bytes = Sample.slice(Member.Offset, Member.Size);
    return Member.What >= Int8 && Member.What <= Int128 && Bytes.front() &&
           size_t(count(Bytes, 0xff)) != Bytes.size();
  };
  if (New.Size != Sample.size() ||
      (!New.Problem && New.Alignment != Alignment) ||
      any_of(New.Members, IsBitField))
    New.Problem = "a struct is packed or empty, or has bit-fields or padding "
                  "from alignas; specialise outboard::CType::of() for it";
  return New;
}

CType CType::arrayOf(CType Element, size_t Count) {
  CType New = holding(Array, {std::move(Element)});
  if (Count == 0)
    New.Problem = "an array needs an element";
  else if (New.Size > MaxTypeBytes / Count)
    New.Problem = "it is too large";
  else
    New.Size *= Count;
  return New;
}

CType CType::spanOf(CType Element) {
  CType New = holding(Span, {std::move(Element)});
  New.Size = New.Alignment = sizeof(uint64_t);
  return New;
}

CType CType::mutableSpanOf(CType Element) {
  CType New = spanOf(std::move(Element));
  New.What = MutableSpan;
  return New;
}

} // namespace outboard
