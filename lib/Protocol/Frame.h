//===- Frame.h - The unit of the wire format --------------------*- C++ -*-===//
///
/// \file
/// docs/protocol.md is the specification.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_PROTOCOL_FRAME_H
#define OUTBOARD_PROTOCOL_FRAME_H

#include "llvm/ExecutionEngine/Orc/Shared/WrapperFunctionUtils.h"

#include <bit>

namespace outboard {

using WrapperBuffer = llvm::orc::shared::WrapperFunctionBuffer;

enum class Opcode : uint64_t { Setup, Hangup, Result, CallWrapper };

inline llvm::StringRef toString(Opcode Op) {
  constexpr const char *Names[] = {"Setup", "Hangup", "Result", "CallWrapper"};
  return Names[uint64_t(Op)];
}

/// As it is on the wire.
struct FrameHeader {
  /// Includes the header.
  uint64_t Size = 0;
  Opcode Op = Opcode::Setup;
  uint64_t Sequence = 0;
  /// Of a call, the function. Of a Result, zero or one of the tags below.
  uint64_t Tag = 0;
};
static_assert(sizeof(FrameHeader) == 32 &&
              std::endian::native == std::endian::little);

/// Marks a Result whose payload is an error message.
inline constexpr uint64_t OutOfBandErrorTag = 1;
/// Marks an executor's Result whose payload is what the code threw.
inline constexpr uint64_t ThrewTag = 2;

struct Frame : FrameHeader {
  WrapperBuffer Payload;
};

inline llvm::ArrayRef<char> bytesOf(const WrapperBuffer &Buffer) {
  return {Buffer.data(), Buffer.size()};
}

} // namespace outboard

#endif // OUTBOARD_PROTOCOL_FRAME_H
