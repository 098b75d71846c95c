//===- Time.h - Converting and waiting on time ------------------*- C++ -*-===//

#ifndef OUTBOARD_SYSTEM_TIME_H
#define OUTBOARD_SYSTEM_TIME_H

#include "outboard/Deadline.h"

#include <condition_variable>
#include <ctime>
#include <mutex>

namespace outboard {

using namespace std::chrono_literals;

constexpr timespec toTimespec(Duration Time) {
  return {Time / 1s, (Time % 1s).count()};
}

/// Waits for \p IsDone. False if the deadline passed first.
template <typename Predicate>
bool waitUntil(std::condition_variable &Changed,
               std::unique_lock<std::mutex> &Lock, Deadline Until,
               Predicate IsDone) {
  if (!Until.isNever())
    return Changed.wait_until(Lock, Until.when(), IsDone);
  Changed.wait(Lock, IsDone);
  return true;
}

} // namespace outboard

#endif // OUTBOARD_SYSTEM_TIME_H
