//===- ThreadGroup.h - Room beside every thread pointer ---------*- C++ -*-===//
///
/// \file
/// A compiler's code finds a thread-local variable at a fixed offset from the
/// thread pointer. glibc settles how much lies there before main, and spares
/// about a kilobyte. A whole program can be given more at launch, because its
/// needs are known by then. A JIT's never are.
///
/// So a JIT's variables go further out, at offsets that glibc knows nothing of:
///
///     | the thread's stack | far area |  gap  | glibc's TLS | thread pointer
///
/// (On AArch64, glibc's TLS lies on the other side of the thread pointer.)
///
/// For the thread that serves the session, the far area is a mapping at the
/// nearest free place below its thread pointer, and that fixes the offset.
/// Every thread that descends from it gets a stack larger by that much, and
/// steps over the area before it runs anything. Untouched pages cost nothing,
/// and glibc frees them with the stack.
///
/// There is also a small near area, in real TLS. It is used first, and is safe
/// even on a thread that libc starts by itself, though it is all zeros there.
///
/// Assumes that glibc puts a thread's TLS at the top of its stack, and counts
/// it in __pthread_get_minstack(); that a pthread_attr_t may be copied; and
/// that a C11 thread is a POSIX one. unittests/Executor/Glibc checks it.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_EXECUTOR_GLIBC_THREADGROUP_H
#define OUTBOARD_EXECUTOR_GLIBC_THREADGROUP_H

#include "System/Mapping.h"

#include <memory>
#include <optional>
#include <pthread.h>

namespace outboard {

/// A thread and those that descend from it. Thread-safe.
class ThreadGroup : public std::enable_shared_from_this<ThreadGroup> {
public:
  struct Area {
    /// From the thread pointer.
    int64_t Offset = 0;
    uint64_t Size = 0;
  };

  /// Every thread pointer is a multiple of this.
  static constexpr uint64_t Alignment = 256;

  virtual ~ThreadGroup() = default;

  /// Makes the calling thread the group's first.
  void reserve();
  static Area nearArea();
  Area farArea() const { return Far; }
  /// Whether a JIT'd symbol's value is an offset in one of those.
  static bool mayBeOffset(int64_t Value);

  /// Lowers RLIMIT_DATA, for a process with no other thread. The far area was
  /// sized for the old limit, so the difference isn't charged.
  void lowerDataLimit(uint64_t Bytes);

  /// The calling thread's, or null.
  static std::shared_ptr<ThreadGroup> current();
  /// pthread_create(), for a new thread of this group.
  int spawn(pthread_t *Handle, const pthread_attr_t *Attributes,
            void *(*Routine)(void *), void *Argument);

protected:
  /// Called on the thread itself, before and after it runs the program's code.
  virtual void threadJoined(char *ThreadPointer) = 0;
  virtual void threadLeft(char *ThreadPointer) = 0;

private:
  struct Membership;
  struct PendingThread;

  static void *runThread(void *Start);
  void addThisThread();

  static thread_local Membership ThisThread;

  Area Far;
  Mapping FirstFarArea;
  /// What the data limit is raised by while a thread starts.
  uint64_t Allowance = 0;
};

/// The offset of the executable's own block.
int64_t ownThreadLocalOffset();

} // namespace outboard

#endif // OUTBOARD_EXECUTOR_GLIBC_THREADGROUP_H
