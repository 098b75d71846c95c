//===- Futex.cpp - Spinning and sleeping on a word ------------------------===//

#include "System/Futex.h"
#include "System/Thread.h"
#include "System/Time.h"

#include <cerrno>
#include <climits>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace outboard {

static int scopeFlag(FutexScope Scope) {
  return Scope == FutexScope::Process ? FUTEX_PRIVATE_FLAG : 0;
}

bool futexWait(FutexWord &Word, uint32_t Expected, Deadline Until,
               FutexScope Scope) {
  timespec When = toTimespec(Until.when().time_since_epoch());
  return ::syscall(SYS_futex, &Word, FUTEX_WAIT_BITSET | scopeFlag(Scope),
                   Expected, Until.isNever() ? nullptr : &When, nullptr,
                   FUTEX_BITSET_MATCH_ANY) == 0 ||
         errno != ETIMEDOUT;
}

void futexWake(FutexWord &Word, FutexScope Scope) {
  ::syscall(SYS_futex, &Word, FUTEX_WAKE | scopeFlag(Scope), INT_MAX);
}

/// Long enough to bridge the gaps between the calls of one small link.
static constexpr Duration SpinTime = 200us;
/// A yield that takes longer has run somebody else's time slice.
static constexpr Duration CrowdedYield = 500us;
static constexpr unsigned MaxPenalty = 4096;

/// A yield can take as long as a short call, which mustn't have to wait for
/// one. A count of looks won't do, since processors differ tenfold in a pause.
static constexpr std::chrono::microseconds BusyTime(2);

Spinner::Spinner() : HasOtherCPUs(usableCPUs() > 1) {}

bool Spinner::shouldSpin(Deadline Until) {
  if (!HasOtherCPUs || !(Deadline::immediate() < Until))
    return false;
  unsigned Skips = WaitsToSkip.load(std::memory_order_relaxed);
  if (Skips)
    WaitsToSkip.store(Skips - 1, std::memory_order_relaxed);
  return !Skips;
}

bool Spinner::yield(Deadline::Clock::time_point &Start, Deadline Until) {
  auto Before = Deadline::Clock::now();
  if (Start == Deadline::Clock::time_point())
    Start = Before;
  if (Before - Start >= SpinTime || Before >= Until.when())
    return false;
  if (Before - Start < BusyTime)
    return true;

  ::sched_yield();
  unsigned Last = Penalty.load(std::memory_order_relaxed);
  if (Deadline::Clock::now() - Before < CrowdedYield) {
    Penalty.store(Last - (Last != 0), std::memory_order_relaxed);
    return true;
  }
  unsigned Next = std::min(2 * Last + 16, MaxPenalty);
  Penalty.store(Next, std::memory_order_relaxed);
  WaitsToSkip.store(Next, std::memory_order_relaxed);
  return false;
}

void AdaptiveMutex::lockSlowly() {
  for (unsigned Look = 0; Look != 100; ++Look) {
    relaxCPU();
    uint32_t Seen = Free;
    if (State.load(std::memory_order_relaxed) == Free &&
        State.compare_exchange_strong(Seen, Held, std::memory_order_acquire))
      return;
  }
  while (State.exchange(Contended, std::memory_order_acquire) != Free)
    futexWait(State, Contended, Deadline::never(), FutexScope::Process);
}

} // namespace outboard
