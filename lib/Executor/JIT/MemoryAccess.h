//===- MemoryAccess.h - Reading and writing for the controller --*- C++ -*-===//
///
/// \file
/// LLVM has these too, but keeps them private to its own server.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_EXECUTOR_JIT_MEMORYACCESS_H
#define OUTBOARD_EXECUTOR_JIT_MEMORYACCESS_H

#include "llvm/ExecutionEngine/Orc/Shared/TargetProcessControlTypes.h"

namespace outboard {

/// A lazy function's stub may be reading its pointer meanwhile. An aligned word
/// is stored whole, and the code that it leads to was flushed by an earlier
/// call, which on AArch64 waits until every processor would fetch it.
template <typename T>
void writeValues(
    const std::vector<std::pair<llvm::orc::ExecutorAddr, T>> &Writes) {
  for (const auto &[Address, Value] : Writes)
    std::memcpy(Address.template toPtr<void *>(), &Value, sizeof(T));
}

inline void
writeBuffers(const std::vector<llvm::orc::tpctypes::BufferWrite> &Writes) {
  for (const llvm::orc::tpctypes::BufferWrite &Write : Writes)
    llvm::copy(Write.Buffer, Write.Addr.toPtr<char *>());
}

template <typename T>
std::vector<T>
readValues(const std::vector<llvm::orc::ExecutorAddr> &Addresses) {
  std::vector<T> Values(Addresses.size());
  for (auto [Address, Value] : llvm::zip_equal(Addresses, Values))
    std::memcpy(&Value, Address.template toPtr<void *>(), sizeof(T));
  return Values;
}

// These two give views, which SPS copies whole and not a byte at a time.

inline std::vector<llvm::StringRef>
readBuffers(const std::vector<llvm::orc::ExecutorAddrRange> &Ranges) {
  std::vector<llvm::StringRef> Views;
  Views.reserve(Ranges.size());
  for (llvm::orc::ExecutorAddrRange Range : Ranges)
    Views.emplace_back(Range.Start.toPtr<const char *>(), Range.size());
  return Views;
}

inline std::vector<llvm::StringRef>
readStrings(const std::vector<llvm::orc::ExecutorAddr> &Addresses) {
  std::vector<llvm::StringRef> Views;
  Views.reserve(Addresses.size());
  for (llvm::orc::ExecutorAddr Address : Addresses)
    Views.emplace_back(Address.toPtr<const char *>());
  return Views;
}

} // namespace outboard

#endif // OUTBOARD_EXECUTOR_JIT_MEMORYACCESS_H
