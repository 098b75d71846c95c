//===- CallInterface.cpp - A signature, as libffi takes it ----------------===//

#include "Executor/JIT/CallInterface.h"
#include "Executor/Arch/Arch.h"
#include "Support/Error.h"

using namespace llvm;

namespace outboard {

/// Null for what libffi knows only as a struct.
static ffi_type *scalarType(CType::Kind Kind) {
  switch (Kind) {
  case CType::Void:
    return &ffi_type_void;
  case CType::Int8:
    return &ffi_type_sint8;
  case CType::Bool:
  case CType::UInt8:
    return &ffi_type_uint8;
  case CType::Int16:
    return &ffi_type_sint16;
  case CType::UInt16:
    return &ffi_type_uint16;
  case CType::Int32:
    return &ffi_type_sint32;
  case CType::UInt32:
    return &ffi_type_uint32;
  case CType::Int64:
    return &ffi_type_sint64;
  case CType::UInt64:
    return &ffi_type_uint64;
  case CType::Float:
    return &ffi_type_float;
  case CType::Double:
    return &ffi_type_double;
  case CType::LongDouble:
    return &ffi_type_longdouble;
  case CType::Pointer:
  case CType::String:
  case CType::Span:
  case CType::MutableSpan:
    return &ffi_type_pointer;
  case CType::Int128:
  case CType::Struct:
  case CType::Array:
    return nullptr;
  }
  llvm_unreachable("the decoder checks the kind");
}

/// libffi has no arrays.
void CallInterface::lowerMember(const CType &Type,
                                std::vector<ffi_type *> &Elements) {
  if (Type.kind() != CType::Array)
    return Elements.push_back(lower(Type));
  const CType &Element = Type.members().front();
  for (size_t Offset = 0; Offset != Type.size(); Offset += Element.size())
    lowerMember(Element, Elements);
}

ffi_type *CallInterface::lower(const CType &Type) {
  if (ffi_type *Scalar = scalarType(Type.kind()))
    return Scalar;
  std::vector<ffi_type *> Elements;
  if (Type.kind() == CType::Int128)
    Elements.assign(2, &ffi_type_uint64);
  else if (Type.size() > CType::MaxBytesInRegisters)
    Elements.push_back(&ffi_type_uint8);
  else
    for (const CType &Member : Type.members())
      lowerMember(Member, Elements);
  // It is passed as its only member is, and libffi would look for a wrapped
  // long double's result in the wrong registers.
  if (Elements.size() == 1 && Elements.front()->size == Type.size())
    return Elements.front();

  Elements.push_back(nullptr);
  Aggregate &New = Aggregates.emplace_front();
  New.Elements = std::move(Elements);
  New.Type = {Type.size(), uint16_t(arch::argumentAlignment(Type)),
              FFI_TYPE_STRUCT, New.Elements.data()};
  return &New.Type;
}

bool CallInterface::prepare() {
  return ::ffi_prep_cif(&CIF, FFI_DEFAULT_ABI, Types.size(), ResultType,
                        Types.data()) == FFI_OK;
}

bool CallInterface::isLastInRegisters() {
  ffi_type *Last = Types.back();
  Types.pop_back();
  prepare();
  unsigned StackBytes = CIF.bytes;
  Types.push_back(Last);
  return prepare() && CIF.bytes == StackBytes;
}

Expected<std::shared_ptr<const CallInterface>>
CallInterface::create(StringRef Encoded, Use Purpose) {
  auto New = std::make_shared<CallInterface>();
  if (Error Err = decodeSignature(Encoded).moveInto(New->Signature))
    return Err;
  if (Purpose == ForCalls && any_of(New->parameters(), isSpan))
    return makeError("only an exposed function takes a span");
  New->ResultType = New->lower(New->result());
  std::vector<ffi_type *> &Types = New->Types;
  for (auto [Index, Type] : enumerate(New->parameters())) {
    if (arch::mustPadForLibffi(New->parameters().take_front(Index), Type)) {
      Types.push_back(&ffi_type_uint64);
      New->Padded.push_back(Index);
    }
    Types.push_back(New->lower(Type));
    if (isSpan(Type))
      Types.push_back(&ffi_type_uint64);
    if (Purpose == ForCalls && arch::mustSplitForLibffi(Type) &&
        New->isLastInRegisters()) {
      Types.back() = &ffi_type_uint64;
      Types.push_back(&ffi_type_double);
      New->Split.push_back(Index);
    }
  }
  if (!New->prepare())
    return makeError("libffi refuses the signature");
  return New;
}

void CallInterface::call(uint64_t Callee, void *Result,
                         SmallVectorImpl<void *> &Arguments) const {
  for (unsigned Index : reverse(Split))
    Arguments.insert(Arguments.begin() + Index + 1,
                     static_cast<uint64_t *>(Arguments[Index]) + 1);
  // No architecture has both kinds, so the indices still hold.
  for (unsigned Index : reverse(Padded))
    Arguments.insert(Arguments.begin() + Index, Arguments[Index]);
  ::ffi_call(cif(), reinterpret_cast<void (*)()>(Callee), Result,
             Arguments.data());
}

} // namespace outboard
