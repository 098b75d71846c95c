//===- ThreadLocals.h - Thread-local storage for a JIT ----------*- C++ -*-===//

#ifndef OUTBOARD_EXECUTOR_JIT_THREADLOCALS_H
#define OUTBOARD_EXECUTOR_JIT_THREADLOCALS_H

#include "Executor/Glibc/ThreadGroup.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ExecutionEngine/Orc/Shared/ExecutorAddress.h"

#include <map>
#include <mutex>
#include <set>

namespace outboard {

/// Keeps each object's variables initialised in every thread of the group.
/// Thread-safe.
class ThreadLocals final : public ThreadGroup {
public:
  /// One object's variables.
  struct VariableBlock {
    Area Place;
    /// The first bytes. The rest are zero.
    llvm::ArrayRef<char> Image;
  };

  /// The thread pointers' alignment, and each area's offset and size.
  using AreaList =
      std::tuple<uint64_t, std::vector<std::pair<int64_t, uint64_t>>>;
  AreaList listAreas();

  /// Initialises a block in every thread, now and to come. Of two that overlap,
  /// the one with the greater key wins: the other is on its way out.
  llvm::Error define(uint64_t Key, int64_t Offset, uint64_t Size,
                     llvm::orc::ExecutorAddrRange Image);
  llvm::Error undefine(uint64_t Key);

  static llvm::Expected<int64_t> findInLibrary(const std::string &Name);

  /// \name Around a fork, which only the calling thread survives
  /// @{
  void beforeFork() { Mutex.lock(); }
  void afterFork(bool IsChild);
  /// @}

private:
  void threadJoined(char *ThreadPointer) override;
  void threadLeft(char *ThreadPointer) override;

  std::mutex Mutex;
  std::set<char *> ThreadPointers;
  std::map<uint64_t, VariableBlock> Blocks;
};

} // namespace outboard

#endif // OUTBOARD_EXECUTOR_JIT_THREADLOCALS_H
