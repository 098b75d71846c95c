//===- Signatures.h - Calls that send their signature -----------*- C++ -*-===//
///
/// \file
/// The payloads of service::CallDynamic, and of the calls that a thunk from
/// service::MakeDynamicThunk makes. docs/protocol.md gives the bytes.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_PROTOCOL_SIGNATURES_H
#define OUTBOARD_PROTOCOL_SIGNATURES_H

#include "outboard/CType.h"

#include "llvm/Support/Error.h"
#include "llvm/Support/MathExtras.h"

namespace outboard {

/// Fails, saying what is wrong, unless C could have such a function.
llvm::Expected<std::string> encodeSignature(const CSignature &Signature);
/// Safe on any bytes.
llvm::Expected<CSignature> decodeSignature(llvm::StringRef Bytes);

inline bool isSpan(const CType &Type) {
  return Type.kind() == CType::Span || Type.kind() == CType::MutableSpan;
}

/// Each value has whole words to itself.
inline size_t slotBytes(const CType &Type) {
  return llvm::alignTo(Type.size(), sizeof(uint64_t));
}

/// In a call to the controller, each string or span starts on a multiple of
/// this.
inline constexpr size_t ContentsAlignment = 16;

/// What a call to the executor begins with.
struct DynamicCallHeader {
  enum Flag : uint16_t {
    IsTimed = 1,
    /// The copies lie in a shared segment, and not in the frames.
    IsStaged = 2,
  };

  uint64_t Callee;
  uint32_t SignatureBytes;
  uint16_t Copies, Flags;
};

/// Says that a pointer's slot holds a size, and that the function is to get the
/// address of a copy.
struct CopyEntry {
  enum Flag : uint16_t { In = 1, Out = 2 };
  uint16_t Parameter, Flags;
};

/// The copies lie one after another, each followed by a zero byte.
inline constexpr size_t CopyAlignment = 64;
inline constexpr uint64_t MaxCopyBytes = uint64_t(1) << 44;
inline uint64_t roomForCopy(uint64_t Size) {
  return llvm::alignTo(Size + 1, CopyAlignment);
}

/// Neither side keeps a larger segment from one call to the next.
inline constexpr size_t MaxKeptStagingBytes = 256 << 20;
/// The out-of-band error of an executor that can't attach the segment. It has
/// not called the function.
inline constexpr char StagingRefused[] = "cannot attach the staging segment";

} // namespace outboard

#endif // OUTBOARD_PROTOCOL_SIGNATURES_H
