//===- Deadline.h - When to stop waiting ------------------------*- C++ -*-===//

#ifndef OUTBOARD_DEADLINE_H
#define OUTBOARD_DEADLINE_H

#include <algorithm>
#include <chrono>

namespace outboard {

using Duration = std::chrono::nanoseconds;

/// A moment on the steady clock. A duration converts to the moment that lies
/// that far ahead, so `Handle.wait(2s)` reads as it should.
class Deadline {
public:
  using Clock = std::chrono::steady_clock;

  /// Never passes.
  constexpr Deadline() = default;
  constexpr Deadline(Clock::time_point When) : When(When) {}
  template <typename Rep, typename Period>
  Deadline(std::chrono::duration<Rep, Period> FromNow) {
    // Anything longer would overflow the clock, and means "never" anyway.
    constexpr std::chrono::hours Century(24 * 365 * 100);
    if (std::chrono::duration<double>(FromNow) < Century)
      When = Clock::now() + std::chrono::duration_cast<Duration>(FromNow);
  }

  static constexpr Deadline never() { return {}; }
  /// Has always passed: do what can be done without waiting.
  static constexpr Deadline immediate() { return Clock::time_point(); }

  constexpr Clock::time_point when() const { return When; }
  constexpr bool isNever() const { return When == Clock::time_point::max(); }
  bool hasPassed() const {
    return When == Clock::time_point() || (!isNever() && Clock::now() >= When);
  }
  /// Zero once the deadline has passed.
  Duration remaining() const {
    return std::max(Duration(When - Clock::now()), Duration::zero());
  }

  friend constexpr bool operator<(Deadline L, Deadline R) {
    return L.When < R.When;
  }

private:
  Clock::time_point When = Clock::time_point::max();
};

} // namespace outboard

#endif // OUTBOARD_DEADLINE_H
