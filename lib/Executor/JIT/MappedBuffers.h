//===- MappedBuffers.h - Mapping memory for the user's data -----*- C++ -*-===//

#ifndef OUTBOARD_EXECUTOR_JIT_MAPPEDBUFFERS_H
#define OUTBOARD_EXECUTOR_JIT_MAPPEDBUFFERS_H

#include "Executor/JIT/Zone.h"

#include "llvm/ExecutionEngine/Orc/Shared/ExecutorAddress.h"

#include <map>
#include <mutex>

namespace outboard {

/// Thread-safe.
class MappedBuffers {
public:
  using Address = llvm::orc::ExecutorAddr;
  using Range = llvm::orc::ExecutorAddrRange;

  explicit MappedBuffers(const Zone &Repeatable) : Repeatable(Repeatable) {}
  ~MappedBuffers();

  /// \name Mapping
  /// \p Place is in the zone, or has a null start if anywhere will do.
  /// @{
  llvm::Expected<Address> mapZeros(Range Place, bool HugePages);
  llvm::Expected<Address> mapSegment(Range Place, bool IsWritable, uint64_t ID,
                                     uint64_t CreatedAt);
  /// Takes the first of \p Paths that leads to that very file.
  llvm::Expected<Address> mapFile(Range Place, bool IsWritable,
                                  const std::vector<std::string> &Paths,
                                  uint64_t Device, uint64_t Inode);
  /// @}

  /// For a controller that knows a segment by its first word, \p Mark.
  llvm::Expected<Address> attach(int32_t ID, uint64_t Mark);
  void unmap(Address Base);

private:
  /// \p Map gets the address that it must use, or null.
  llvm::Expected<Address>
  add(Range Place, llvm::function_ref<llvm::Expected<void *>(void *At)> Map);
  void release(Range Mapped) const;

  const Zone &Repeatable;
  std::mutex Mutex;
  std::map<Address, uint64_t> Sizes;
};

} // namespace outboard

#endif // OUTBOARD_EXECUTOR_JIT_MAPPEDBUFFERS_H
