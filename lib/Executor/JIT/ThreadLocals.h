//===- ThreadLocals.h - Thread-local storage for a JIT ----------*- C++ -*-===//
///
/// \file
/// A compiler's code finds a thread-local variable at a fixed offset from the
/// thread pointer. glibc settles how much lies there before main, and spares
/// about a kilobyte. A whole program can be given more at launch, because its
/// needs are known by then. A JIT's never are.
///
/// So a JIT's variables go further out, at offsets that glibc knows nothing of:
///
///     | the thread's stack | far room |  gap  | glibc's TLS | thread pointer
///
/// For the thread that serves the session, the far room is a mapping at the
/// nearest free place below its thread pointer, and that fixes the offset.
/// Every thread that descends from it gets a stack larger by that much, and
/// steps over the room before it runs anything. Untouched pages cost nothing,
/// and glibc frees them with the stack.
///
/// There is also a small near room, in real TLS. It is used first, and is safe
/// even on a thread that libc starts by itself, though it is all zeros there.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_EXECUTOR_JIT_THREADLOCALS_H
#define OUTBOARD_EXECUTOR_JIT_THREADLOCALS_H

#include "System/Mapping.h"

#include "llvm/ADT/ArrayRef.h"

#include <map>
#include <memory>
#include <mutex>
#include <pthread.h>
#include <set>

namespace outboard {

/// Thread-safe. Offsets are from the thread pointer, and so are negative.
class ThreadLocals : public std::enable_shared_from_this<ThreadLocals> {
public:
  struct Room {
    int64_t Offset = 0;
    uint64_t Size = 0;
  };
  /// One object's variables.
  struct Block {
    Room Place;
    /// The first bytes. The rest are zero.
    llvm::ArrayRef<char> Image;
  };

  /// Every thread pointer is a multiple of this.
  static constexpr uint64_t Alignment = 256;

  /// Makes room for this thread, and for those that descend from it.
  void reserve();
  static Room nearRoom();
  Room farRoom() const { return Far; }

  /// Initialises it in every thread, now and to come. Of two that overlap, the
  /// one with the greater key wins: the other is on its way out.
  llvm::Error define(uint64_t Key, Block New);
  void undefine(uint64_t Key);

  /// pthread_create(), on any thread of the process.
  static int createThread(pthread_t *Handle, const pthread_attr_t *Attributes,
                          void *(*Routine)(void *), void *Argument);

private:
  struct Membership;
  struct Launch;

  static void *runThread(void *Start);
  void enrolThisThread();

  static thread_local Membership ThisThread;

  Room Far;
  Mapping FirstFarRoom;
  std::mutex Mutex;
  std::set<char *> ThreadPointers;
  std::map<uint64_t, Block> Blocks;
};

} // namespace outboard

#endif // OUTBOARD_EXECUTOR_JIT_THREADLOCALS_H
