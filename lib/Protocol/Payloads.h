//===- Payloads.h - What Setup, Hangup and a throw carry --------*- C++ -*-===//

#ifndef OUTBOARD_PROTOCOL_PAYLOADS_H
#define OUTBOARD_PROTOCOL_PAYLOADS_H

#include "llvm/ADT/StringMap.h"
#include "llvm/ExecutionEngine/Orc/Shared/ExecutorAddress.h"
#include "llvm/Support/Error.h"

#include <optional>
#include <vector>

namespace outboard {

struct SetupInfo {
  std::string Triple;
  uint64_t PageSize = 0;
  llvm::StringMap<std::vector<char>> Values;
  llvm::StringMap<llvm::orc::ExecutorAddr> Symbols;

  std::string encode() const;
  static llvm::Expected<SetupInfo> decode(llvm::ArrayRef<char> Payload);

  /// Outboard's own values are each one u64.
  void setNumber(llvm::StringRef Key, uint64_t Number);
  std::optional<uint64_t> number(llvm::StringRef Key) const;
};

struct HangupInfo {
  /// Why the sender gave up, unless this is a normal end.
  std::optional<std::string> Problem;

  std::string encode() const;
  static llvm::Expected<HangupInfo> decode(llvm::ArrayRef<char> Payload);
};

/// An exception's mangled type, and its what().
using ThrownException = std::pair<std::string, std::string>;
/// Only constructors can throw more than one in a call.
inline constexpr size_t MaxThrownExceptions = 64, MaxWhatBytes = 1 << 20;

std::string encodeThrown(llvm::ArrayRef<ThrownException> Exceptions);
/// Gives a Threw for each, and never success.
llvm::Error decodeThrown(llvm::ArrayRef<char> Payload);

} // namespace outboard

#endif // OUTBOARD_PROTOCOL_PAYLOADS_H
