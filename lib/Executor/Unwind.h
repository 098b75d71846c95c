//===- Unwind.h - Finding unwind records for JIT'd code ---------*- C++ -*-===//
///
/// \file
/// libgcc 12 keeps registered frames in a list under a mutex, and sorts them on
/// the first throw. With tens of thousands of objects that takes seconds, and a
/// crash handler that unwinds can deadlock on the mutex, or in malloc.
///
/// This is a skip list with a node for each function. Writers take a mutex.
/// Readers take nothing: a node is complete before it is linked, and one that
/// has been unlinked keeps its own links, and is freed only at a moment when no
/// reader is inside the list at all.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_EXECUTOR_UNWIND_H
#define OUTBOARD_EXECUTOR_UNWIND_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

#include <array>
#include <atomic>
#include <memory>
#include <mutex>

#include <unordered_map>
#include <vector>

namespace outboard {

class UnwindTable {
public:
  struct Function {
    uint64_t Start = 0;
    uint64_t Size = 0;
    /// Its FDE.
    const void *Record = nullptr;
  };

  UnwindTable();

  /// Adds the functions of an .eh_frame section, or none if it is malformed.
  llvm::Error add(llvm::ArrayRef<char> Section);
  llvm::Error remove(const char *Section);

  /// Async-signal-safe. Record is null if no function holds Address.
  Function find(uint64_t Address) const;

  /// Makes this the table that registration fills. The process must export an
  /// _Unwind_Find_FDE that consults it; in one that doesn't, frames are
  /// registered with libgcc.
  void install();

private:
  static constexpr unsigned MaxHeight = 12;

  struct Node {
    Function Covers;
    std::vector<std::atomic<Node *>> Next;
  };
  using Nodes = std::vector<std::unique_ptr<Node>>;

  /// At each level, the last node that comes before Target.
  std::array<Node *, MaxHeight> findPredecessors(const Node &Target);
  void link(Node &New);
  void unlink(const Node &Old);

  Node Head;
  mutable std::atomic<size_t> Readers = 0;

  std::mutex WriterMutex;
  std::unordered_map<const char *, Nodes> Sections;
  Nodes Unlinked;
  uint64_t NodesMade = 0;
};

} // namespace outboard

#endif // OUTBOARD_EXECUTOR_UNWIND_H
