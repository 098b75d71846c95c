//===- CallGate.h - Calls that run on other sessions' threads ---*- C++ -*-===//

#ifndef OUTBOARD_CONTROLLER_CALLGATE_H
#define OUTBOARD_CONTROLLER_CALLGATE_H

#include <condition_variable>
#include <mutex>
#include <utility>

namespace outboard {

/// A session waits for its own handlers by joining its threads. This lets it
/// wait for those that its branches are running. Thread-safe.
class CallGate {
public:
  /// Held for the length of a call.
  class Pass {
  public:
    explicit Pass(CallGate &Gate)
        : Gate(Gate), Outer(std::exchange(Inside, &Gate)) {
      std::lock_guard Lock(Gate.Mutex);
      ++Gate.Running;
      IsValid = !Gate.IsClosed;
    }
    Pass(const Pass &) = delete;

    ~Pass() {
      Inside = Outer;
      std::lock_guard Lock(Gate.Mutex);
      if (--Gate.Running == 0)
        Gate.Emptied.notify_all();
    }

    /// False if the gate had closed, and the call must not go on.
    explicit operator bool() const { return IsValid; }

  private:
    CallGate &Gate;
    const CallGate *Outer;
    bool IsValid;
  };

  bool isInside() const { return Inside == this; }

  /// Waits for the calls. Not for one of them.
  void close() {
    std::unique_lock Lock(Mutex);
    IsClosed = true;
    Emptied.wait(Lock, [&] { return Running == 0; });
  }

private:
  static inline thread_local const CallGate *Inside = nullptr;

  std::mutex Mutex;
  std::condition_variable Emptied;
  unsigned Running = 0;
  bool IsClosed = false;
};

} // namespace outboard

#endif // OUTBOARD_CONTROLLER_CALLGATE_H
