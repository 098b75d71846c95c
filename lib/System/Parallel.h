//===- Parallel.h - Sharing work among the CPUs -----------------*- C++ -*-===//
///
/// \file
/// LLVM's own loops keep a pool of threads, which would take the host's signals
/// and end the process if one couldn't start. These threads last for one job.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_SYSTEM_PARALLEL_H
#define OUTBOARD_SYSTEM_PARALLEL_H

#include "System/Thread.h"
#include "outboard/Deadline.h"

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/Error.h"

#include <condition_variable>
#include <mutex>
#include <vector>

namespace outboard {

/// Calls \p Body with each index below \p Count, and gives the error of the
/// lowest that fails; some higher ones are then left out. \p Estimate is a
/// rough time for them all, since short work isn't worth a thread.
llvm::Error forEachInParallel(size_t Count, Duration Estimate,
                              llvm::function_ref<llvm::Error(size_t)> Body);

/// Calls both, at once if \p Estimate for the shorter makes that worth while.
void runBoth(Duration Estimate, llvm::function_ref<void()> Here,
             llvm::function_ref<void()> Elsewhere);

/// Runs tasks one at a time and in order, behind the thread that adds them.
class Follower {
public:
  using Task = llvm::unique_function<void()>;

  ~Follower() { finish(); }

  void add(Duration Estimate, Task Work);
  /// Returns once all have run, here if they were never worth a thread.
  void finish();

private:
  /// False once there will be no more.
  bool runBatch();

  std::mutex Mutex;
  std::condition_variable IsDue;
  std::vector<Task> Batch;
  Duration BatchTime{};
  bool IsFinishing = false;
  std::vector<Thread> Helper;
};

} // namespace outboard

#endif // OUTBOARD_SYSTEM_PARALLEL_H
