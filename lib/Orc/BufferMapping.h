//===- BufferMapping.h - A buffer's pages in the executor -------*- C++ -*-===//

#ifndef OUTBOARD_ORC_BUFFERMAPPING_H
#define OUTBOARD_ORC_BUFFERMAPPING_H

#include "Controller/Session.h"
#include "outboard/Buffers.h"

namespace outboard {

/// Unmaps them as it goes, without waiting. It is a resource, and so has the
/// same address in every fork of a checkpoint.
class detail::BufferMapping {
public:
  using Range = llvm::orc::ExecutorAddrRange;
  /// Makes the call that maps \p Place, as the services of Services.h take it.
  using Mapper = llvm::function_ref<llvm::Expected<llvm::orc::ExecutorAddr>(
      Resources::Addition New, Range Place)>;

  static llvm::Expected<std::unique_ptr<BufferMapping>>
  create(std::shared_ptr<Session> TheSession, uint64_t Size, Mapper Map);
  /// What a buffer of \p Size takes.
  static uint64_t wholePages(Session &TheSession, uint64_t Size);
  ~BufferMapping();

  Session &session() const { return *TheSession; }
  llvm::orc::ExecutorAddr address() const { return Start; }
  uint64_t size() const { return Size; }

private:
  /// First, since the lease refers to it.
  std::shared_ptr<Session> TheSession;
  llvm::orc::ExecutorAddr Start;
  uint64_t Size = 0;
  /// If it is in the zone.
  Resources::Removal Resource;
};

using detail::BufferMapping;

} // namespace outboard

#endif // OUTBOARD_ORC_BUFFERMAPPING_H
