//===- DirectMemory.h - One copy between two processes ----------*- C++ -*-===//

#ifndef OUTBOARD_CONTROLLER_DIRECTMEMORY_H
#define OUTBOARD_CONTROLLER_DIRECTMEMORY_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ExecutionEngine/Orc/Shared/ExecutorAddress.h"

namespace outboard {

struct SetupInfo;

/// Has the kernel copy to or from a local executor. A container or a security
/// module may refuse that, and an address may be bad: then these return false,
/// perhaps after part of the copy, and the caller goes through the channel.
class DirectMemory {
public:
  /// Refuses every copy.
  DirectMemory() = default;
  /// \p Own is what this very process said, and \p First what the session's
  /// first did.
  DirectMemory(const SetupInfo &Own, const SetupInfo &First);

  bool write(llvm::orc::ExecutorAddr To, llvm::ArrayRef<char> Bytes) const;
  bool read(llvm::orc::ExecutorAddr From, llvm::MutableArrayRef<char> To) const;
  /// \p Bytes must be empty.
  bool read(llvm::orc::ExecutorAddrRange From,
            std::vector<uint8_t> &Bytes) const;

private:
  bool isTheExecutor() const;

  int Pid = 0;
  uint64_t Token = 0;
  llvm::orc::ExecutorAddr TokenAddress;
};

} // namespace outboard

#endif // OUTBOARD_CONTROLLER_DIRECTMEMORY_H
