//===- Futex.h - Spinning and sleeping on a word ----------------*- C++ -*-===//

#ifndef OUTBOARD_SYSTEM_FUTEX_H
#define OUTBOARD_SYSTEM_FUTEX_H

#include "outboard/Deadline.h"

#include <atomic>
#include <cstdint>

#include <sched.h>

namespace outboard {

using FutexWord = std::atomic<uint32_t>;

enum class FutexScope { Process, Shared };

/// Sleeps if \p Word holds \p Expected. May return early; false if it returned
/// because the deadline passed. Async-signal-safe, as is futexWake().
bool futexWait(FutexWord &Word, uint32_t Expected, Deadline Until,
               FutexScope Scope);
void futexWake(FutexWord &Word, FutexScope Scope);

/// Tells the processor that this is a spin loop.
inline void relaxCPU() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  // Most cores take no time over `yield`.
  __asm__ volatile("isb");
#endif
}

/// Waits for something that usually takes less time than going to sleep would.
///
/// Spinning pays only while the other side is running. So after a few
/// microseconds it offers the CPU between looks, and when a yield shows that
/// others want the CPU, it stops spinning for a while.
class Spinner {
public:
  Spinner();

  /// False if \p IsReady is still false when it is time to sleep.
  template <typename Predicate> bool spin(Deadline Until, Predicate IsReady) {
    if (IsReady())
      return true;
    if (!shouldSpin(Until))
      return false;
    for (Deadline::Clock::time_point Start{};;) {
      for (unsigned Look = 0; Look != LooksPerYield; ++Look) {
        relaxCPU();
        if (IsReady())
          return true;
      }
      if (!yield(Start, Until))
        return IsReady();
    }
  }

private:
  static constexpr unsigned LooksPerYield = 64;

  bool shouldSpin(Deadline Until);
  bool yield(Deadline::Clock::time_point &Start, Deadline Until);

  const bool HasOtherCPUs;
  /// Relaxed: a stale value changes only how long somebody spins.
  std::atomic<unsigned> WaitsToSkip{0};
  std::atomic<unsigned> Penalty{0};
};

/// A mutex for sections of a few instructions. Unlike std::mutex it spins
/// before it sleeps, since one sleep costs as much as a hundred calls.
///
/// Each way in acquires, and the way out releases, which orders the sections. A
/// sleeper is never missed, since both sides exchange the one word, and an
/// exchange sees the latest value whatever its ordering.
class AdaptiveMutex {
public:
  void lock() {
    uint32_t Seen = Free;
    if (!State.compare_exchange_strong(Seen, Held, std::memory_order_acquire))
      lockSlowly();
  }
  void unlock() {
    if (State.exchange(Free, std::memory_order_release) == Contended)
      futexWake(State, FutexScope::Process);
  }

private:
  enum : uint32_t { Free, Held, Contended };
  void lockSlowly();
  FutexWord State{Free};
};

} // namespace outboard

#endif // OUTBOARD_SYSTEM_FUTEX_H
