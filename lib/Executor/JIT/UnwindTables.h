//===- UnwindTables.h - The unwind tables of a JIT's objects ----*- C++ -*-===//

#ifndef OUTBOARD_EXECUTOR_JIT_UNWINDTABLES_H
#define OUTBOARD_EXECUTOR_JIT_UNWINDTABLES_H

#include "Executor/Glibc/Unwinder.h"

#include <map>
#include <mutex>

namespace outboard {

/// What one session has told the unwinder. Thread-safe.
class UnwindTables {
public:
  UnwindTables() { prepareUnwinder(); }
  ~UnwindTables();

  /// \p Header is the .eh_frame_hdr of \p Code.
  llvm::Error addIndex(llvm::orc::ExecutorAddrRange Code,
                       llvm::orc::ExecutorAddr Header);
  llvm::Error removeIndex(llvm::orc::ExecutorAddr CodeStart);

  /// For an object that comes through LLVM's registration action. It has no
  /// index, and is given one.
  llvm::Error addEHFrame(llvm::orc::ExecutorAddrRange Section);
  llvm::Error removeEHFrame(llvm::orc::ExecutorAddrRange Section);

private:
  struct IndexedObject : UnwindIndex {
    /// The pages that it describes.
    llvm::SmallVector<llvm::orc::ExecutorAddrRange, 1> Code;
    /// Holds the entries, unless the object's own memory does.
    std::vector<UnwindIndexEntry> Storage;

    void setIndex(const UnwindIndex *To) const;
  };

  static std::optional<IndexedObject>
  buildIndex(llvm::orc::ExecutorAddr Origin,
             std::vector<UnwoundFunction> Functions);
  void add(llvm::orc::ExecutorAddr Key, IndexedObject New);
  bool remove(llvm::orc::ExecutorAddr Key);

  std::mutex Mutex;
  std::map<llvm::orc::ExecutorAddr, IndexedObject> Objects;
};

} // namespace outboard

#endif // OUTBOARD_EXECUTOR_JIT_UNWINDTABLES_H
