//===- Signatures.cpp - Calls that send their signature -------------------===//

#include "Protocol/Signatures.h"
#include "Support/Error.h"
#include "Support/Units.h"

#include "llvm/Support/LEB128.h"
#include "llvm/Support/raw_ostream.h"

using namespace llvm;

namespace outboard {

static constexpr size_t MaxParameters = 1024, MaxTypeDepth = 64;
/// They are copied to the executor's stack.
static constexpr size_t MaxValueBytes = 256 << 10;

static size_t depthOf(const CType &Type) {
  size_t Deepest = 0;
  for (const CType &Member : Type.members())
    Deepest = std::max(Deepest, depthOf(Member));
  return Deepest + 1;
}

static const char *findProblem(const CType &Type, bool IsResult) {
  if (Type.problem())
    return Type.problem();
  if (Type.kind() == CType::Array)
    return "C passes no array by value; use a pointer, or put it in a struct";
  if (IsResult && isSpan(Type))
    return "a span can only be a parameter";
  if (!IsResult && Type.kind() == CType::Void)
    return "it is void";
  return depthOf(Type) > MaxTypeDepth ? "its structs are nested too deep"
                                      : nullptr;
}

static Error checkSignature(const CSignature &Signature) {
  if (const char *Problem = findProblem(Signature.Result, /*IsResult=*/true))
    return makeError(Twine("the result's type can't be used: ") + Problem);
  if (Signature.Parameters.size() > MaxParameters)
    return makeError("a function may have at most " + Twine(MaxParameters) +
                     " parameters");
  size_t Bytes = Signature.Result.size();
  for (auto [Index, Type] : enumerate(Signature.Parameters)) {
    if (const char *Problem = findProblem(Type, /*IsResult=*/false))
      return makeError("the type of parameter " + Twine(Index + 1) +
                       " can't be used: " + Problem);
    Bytes += Type.size();
  }
  if (Bytes > MaxValueBytes)
    return makeError("a call may pass at most " + formatSize(MaxValueBytes) +
                     " by value; pass the rest by pointer");
  return Error::success();
}

static void writeType(const CType &Type, raw_ostream &OS) {
  OS << char(Type.kind());
  if (Type.kind() == CType::Struct) {
    encodeULEB128(Type.alignment(), OS);
    encodeULEB128(Type.members().size(), OS);
  } else if (Type.kind() == CType::Array) {
    encodeULEB128(Type.size() / Type.members().front().size(), OS);
  }
  for (const CType &Member : Type.members())
    writeType(Member, OS);
}

Expected<std::string> encodeSignature(const CSignature &Signature) {
  if (Error Err = checkSignature(Signature))
    return Err;
  std::string Bytes;
  raw_string_ostream OS(Bytes);
  writeType(Signature.Result, OS);
  for (const CType &Type : Signature.Parameters)
    writeType(Type, OS);
  return Bytes;
}

namespace {
struct TypeReader {
  bool hasMore() const { return !Failure && Next != End; }
  uint64_t number() {
    // With more bytes than this, LLVM's decoder shifts too far.
    const uint8_t *Last = Next + std::min<ptrdiff_t>(End - Next, 10);
    return decodeULEB128AndInc(Next, Last, &Failure);
  }
  CType type(size_t Depth = 1);

  const uint8_t *Next, *End;
  const char *Failure = nullptr;
};
} // namespace

CType TypeReader::type(size_t Depth) {
  uint64_t Kind = number();
  if (Kind > CType::MutableSpan || Depth > MaxTypeDepth)
    Failure = "it has an unknown type, or is nested too deep";
  if (Failure)
    return {};
  if (Kind == CType::Span)
    return CType::spanOf(type(Depth + 1));
  if (Kind == CType::MutableSpan)
    return CType::mutableSpanOf(type(Depth + 1));
  if (Kind == CType::Array) {
    uint64_t Count = number();
    return CType::arrayOf(type(Depth + 1), Count);
  }
  if (Kind != CType::Struct)
    return CType::Kind(Kind);
  uint64_t Alignment = number();
  std::vector<CType> Members;
  for (uint64_t Count = number(); Count && !Failure; --Count)
    Members.push_back(type(Depth + 1));
  return CType::structOf(std::move(Members), Alignment);
}

Expected<CSignature> decodeSignature(StringRef Bytes) {
  TypeReader In{Bytes.bytes_begin(), Bytes.bytes_end()};
  CSignature Signature{In.type()};
  while (In.hasMore())
    Signature.Parameters.push_back(In.type());
  if (In.Failure)
    return makeError(Twine("a signature is malformed: ") + In.Failure);
  if (Error Err = checkSignature(Signature))
    return Err;
  return Signature;
}

} // namespace outboard
