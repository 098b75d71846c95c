//===- Thread.h - A thread that can fail to start ---------------*- C++ -*-===//

#ifndef OUTBOARD_SYSTEM_THREAD_H
#define OUTBOARD_SYSTEM_THREAD_H

#include "llvm/ADT/FunctionExtras.h"
#include "llvm/Support/Error.h"

#include <csignal>
#include <optional>
#include <pthread.h>
#include <utility>

namespace outboard {

/// Unlike std::thread, reports failure as an Error and sets the signal mask
/// from the first instruction. Joins when destroyed.
class Thread {
public:
  Thread() = default;
  Thread(Thread &&Other) noexcept
      : Handle(std::exchange(Other.Handle, std::nullopt)) {}
  Thread &operator=(Thread &&Other) noexcept {
    std::swap(Handle, Other.Handle);
    return *this;
  }
  ~Thread() { join(); }

  /// The thread blocks every signal that another process could
  /// send, so that it never takes one meant for the host's own threads.
  static llvm::Expected<Thread> start(const char *Name,
                                      llvm::unique_function<void()> Body);

  /// The same, for work that is to overlap with the caller's. The kernel may
  /// leave a new thread queued behind its creator for a millisecond, while
  /// another CPU is idle; this one begins on another.
  static llvm::Expected<Thread> startBeside(const char *Name,
                                            llvm::unique_function<void()> Body);

  /// Lets an object know its own threads, which it must never wait for.
  static void setOwner(const void *Owner);
  static bool isOwnedBy(const void *Owner);

  explicit operator bool() const { return Handle.has_value(); }
  void join();
  void detach();

private:
  static llvm::Expected<Thread> create(const char *Name,
                                       llvm::unique_function<void()> Body,
                                       const pthread_attr_t *Attributes);

  std::optional<pthread_t> Handle;
};

/// How many CPUs the calling thread may run on.
unsigned usableCPUs();

/// For something whose destructor would wait for the calling thread. If no
/// thread can be started, it is leaked.
template <typename T> void destroyElsewhere(T Doomed) {
  auto Destroy = [Held = new T(std::move(Doomed))] { delete Held; };
  if (auto Reaper =
          llvm::expectedToOptional(Thread::start("outboard-reaper", Destroy)))
    Reaper->detach();
}

} // namespace outboard

#endif // OUTBOARD_SYSTEM_THREAD_H
