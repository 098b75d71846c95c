//===- StubPointers.h - The writes that don't roll back ---------*- C++ -*-===//
///
/// \file
/// ORC points a stub at its function through MemoryAccess, just as a user
/// writes data. The user's writes roll back with a restore. These are part of
/// the JIT's view, and so are resources. They are told by where they go.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_ORC_STUBPOINTERS_H
#define OUTBOARD_ORC_STUBPOINTERS_H

#include "Controller/Resources.h"

namespace outboard {

/// Thread-safe.
class StubPointers {
public:
  using Address = llvm::orc::ExecutorAddr;

  explicit StubPointers(Resources &Contents) : Contents(Contents) {}

  void addTable(llvm::orc::ExecutorAddrRange Table);
  void removeTable(Address Start);

  /// Whether \p First and \p Last are both stubs' pointers.
  bool holds(Address First, Address Last);

  /// The resource \p Write has set \p Count pointers, from the one at \p First.
  void written(Address First, size_t Count, Resources::Key Write);

private:
  struct Table {
    Address End;
    /// A stub that is redirected for ever needs only its latest.
    std::map<Address, Resources::Key> SingleWrites;
    std::vector<Resources::Key> Batches;
  };

  /// Needs the lock.
  Table *find(Address Pointer);

  Resources &Contents;
  std::atomic<bool> HasAny{false};
  std::mutex Mutex;
  std::map<Address, Table> Tables;
};

} // namespace outboard

#endif // OUTBOARD_ORC_STUBPOINTERS_H
