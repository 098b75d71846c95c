//===- Await.h - Waiting for a continuation ---------------------*- C++ -*-===//

#ifndef OUTBOARD_SUPPORT_AWAIT_H
#define OUTBOARD_SUPPORT_AWAIT_H

#include <future>

namespace outboard {

/// Gives \p Start a continuation, and returns what that is called with, on
/// whichever thread.
template <typename T, typename Fn> T awaitResult(Fn Start) {
  std::promise<T> Done;
  std::future<T> Result = Done.get_future();
  Start([Done = std::move(Done)](T Value) mutable {
    Done.set_value(std::move(Value));
  });
  return Result.get();
}

} // namespace outboard

#endif // OUTBOARD_SUPPORT_AWAIT_H
