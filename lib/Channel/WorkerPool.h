//===- WorkerPool.h - Who reads, and who runs what was read -----*- C++ -*-===//
///
/// \file
/// Waking a thread costs as much as a hundred calls through shared memory. So
/// no thread is the listener. Reading is a *role* that any thread may take, and
/// whoever reads a frame deals with it:
///
///  - A caller takes the role and reads its own reply.
///  - A worker reads a call, releases the role, and runs the call itself.
///
/// Neither wakes anyone. The price is that the role may be left lying, because
/// the callers have gone or the worker's task blocks. One idle worker is
/// therefore on *standby*: it looks about once a millisecond, and steps in if
/// the role or the queue of tasks hasn't been touched since its last look. Once
/// a reader has settled down to wait, the standby ends, and an idle session
/// never wakes. The first look after that comes early, in case the call that
/// ended the pause is a long one. In a busy session, that would pass each call
/// of middling length from one thread to another.
///
/// The first worker is the *primary*. It gets every task while it is free, so
/// that calls which don't overlap all run on one thread: in an executor, the
/// main one.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_CHANNEL_WORKERPOOL_H
#define OUTBOARD_CHANNEL_WORKERPOOL_H

#include "System/Futex.h"
#include "System/Thread.h"

#include "llvm/ADT/simple_ilist.h"

#include <deque>
#include <mutex>
#include <vector>

namespace outboard {

/// Every member function needs the mutex that it was made with to be held,
/// except where it says otherwise.
class WorkerPool {
public:
  using Guard = std::unique_lock<AdaptiveMutex>;
  using Task = llvm::unique_function<void()>;

  /// Tasks beyond what this many threads can run wait their turn.
  static constexpr unsigned MaxWorkers = 1024;

  /// A thread that waits for another to do something for it.
  class Waiter : public llvm::ilist_node<Waiter> {
  public:
    /// Drops the lock meanwhile. May return early; false at the deadline.
    bool sleep(Guard &Lock, Deadline Until, Spinner *Spin);
    void wake();

  private:
    enum : uint32_t { Woken, Spinning, Asleep };
    FutexWord State{Woken};
  };

  class Reader {
  public:
    /// Called with the role held. Reads one frame and deals with it, dropping
    /// the lock as needed, and releases the role. False if this worker should
    /// now leave the reading to callers.
    virtual bool readAsWorker(Guard &Lock, bool IsPrimary) = 0;

  protected:
    ~Reader() = default;
  };

  WorkerPool(AdaptiveMutex &Mutex, Reader &Source)
      : Mutex(Mutex), Source(Source) {}

  /// Lets more workers start as they are needed.
  void allowThreads();
  /// Works as the primary until stop() or pause().
  void workAsPrimary(Guard &Lock);
  /// Starts a thread that does nothing until startPrimary().
  llvm::Error preparePrimary();
  /// Has a thread of its own be the primary, and allows more.
  llvm::Error startPrimary();

  /// Nobody may take the role from now on.
  void stopReading() { ReadingIsOver = true; }
  /// Workers leave once the queue is empty.
  void stop();
  /// Workers leave at once, and none starts, until workAsPrimary().
  void pause();

  /// Waits for the workers' threads. Call it without the mutex.
  void join();

  bool hasThreads() const { return MayStartThreads; }
  bool isStartingWorker() const { return Starting; }
  /// Needs no mutex.
  bool isPrimaryThread() const { return PrimaryThread == ::pthread_self(); }

  bool roleIsFree() const { return !RoleIsTaken && !ReadingIsOver; }
  bool tryTakeRole() {
    if (!roleIsFree())
      return false;
    ++RoleTurns;
    return RoleIsTaken = true;
  }
  void releaseRole() {
    RoleIsTaken = PrimaryIsReading = false;
    if (!HasStandby && !ReadingIsOver)
      appointStandby();
  }
  /// If the role is free, has a worker take it now rather than at the next
  /// look.
  void wakeReader();

  /// Whether the worker that read a task should run it, rather than queue it.
  bool shouldRunHere(bool IsPrimary);
  /// Runs \p Work on this worker, without the lock.
  template <typename Fn> void runHere(Guard &Lock, bool IsPrimary, Fn &&Work) {
    if (IsPrimary)
      PrimaryIsBusy.store(true, std::memory_order_relaxed);
    Lock.unlock();
    Work();
    Lock.lock();
    if (IsPrimary)
      primaryIsFinishing();
  }
  void queue(Task Work);

  /// Call this, without the mutex if need be, before the primary's answer goes
  /// out. The next call may arrive before the primary is back, and is still
  /// its. Whoever reads that call has acquired it from the peer, which had
  /// acquired the answer, so a relaxed store is seen. It guards no data.
  void primaryIsFinishing() {
    PrimaryIsBusy.store(false, std::memory_order_relaxed);
  }

private:
  struct Worker : Waiter {
    bool IsPrimary = false;
    bool IsWoken = false;
  };

  void work(Guard &Lock, bool IsPrimary, bool StartsIdle);
  void idle(Guard &Lock, Worker &Self);
  bool primaryIsFree() const {
    return !PrimaryIsBusy.load(std::memory_order_relaxed) && !PrimaryIsReading;
  }
  bool mayTakeTask(bool IsPrimary);
  bool read(Guard &Lock, bool IsPrimary);
  void appointStandby();
  void wakeWorker();
  bool hasSpareWorker();
  llvm::Error startWorker(bool IsPrimary);

  AdaptiveMutex &Mutex;
  Reader &Source;

  bool RoleIsTaken = false, ReadingIsOver = false, IsStopping = false;
  bool IsPaused = false;
  /// Whether an idle worker is ticking, or has been told to.
  bool HasStandby = false;
  /// Whether the standby has ended since the last look.
  bool WasQuiet = false;
  /// Whether a worker was asked for while none was idle.
  bool IsWanted = false;
  /// These only count, so that the standby worker can tell movement from a
  /// standstill.
  unsigned RoleTurns = 0, TaskTurns = 0;
  std::atomic<bool> PrimaryIsBusy{false};
  bool PrimaryIsReading = false;
  std::atomic<pthread_t> PrimaryThread{};

  std::deque<Task> Tasks;
  /// The primary, when it is idle, comes first.
  llvm::simple_ilist<Waiter> Idle;
  Worker *Standby = nullptr;

  /// Whether the primary's thread has been started early, and is to wait.
  bool IsHeld = false;
  Waiter HeldPrimary;

  bool MayStartThreads = false;
  /// Threads that have been started but haven't yet run.
  unsigned Starting = 0;
  std::vector<Thread> Threads;
};

} // namespace outboard

#endif // OUTBOARD_CHANNEL_WORKERPOOL_H
