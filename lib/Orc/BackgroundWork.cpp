//===- BackgroundWork.cpp - ORC's work on hidden threads ------------------===//

#include "Orc/BackgroundWork.h"

#include <condition_variable>
#include <mutex>
#include <pthread.h>

namespace outboard {

namespace {
/// One for the process, since a fork handler takes no argument and can't be
/// removed.
struct ForkGate {
  static ForkGate &get();
  void beforeFork();

  std::mutex Mutex;
  std::condition_variable Changed;
  unsigned Running = 0, WaitingForks = 0;
};
} // namespace

static thread_local unsigned OwnScopes = 0;

ForkGate &ForkGate::get() {
  static ForkGate *const Gate = [] {
    ::pthread_atfork([] { get().beforeFork(); },
                     [] {
                       get().Changed.notify_all();
                       get().Mutex.unlock();
                     },
                     [] {
                       get().Mutex.unlock();
                       (new (&get()) ForkGate)->Running = OwnScopes;
                     });
    return new ForkGate;
  }();
  return *Gate;
}

/// Keeps the lock. The work may be waiting for a stopped executor, or for this
/// very thread, so the wait is limited.
void ForkGate::beforeFork() {
  std::unique_lock Lock(Mutex);
  ++WaitingForks;
  Changed.wait_for(Lock, std::chrono::seconds(2),
                   [&] { return Running == 0 || OwnScopes; });
  --WaitingForks;
  Lock.release();
}

BackgroundWork::Scope::Scope(BackgroundWork &Work, bool IsNew) : Work(Work) {
  ForkGate &Gate = ForkGate::get();
  std::unique_lock Lock(Gate.Mutex);
  if (IsNew) {
    Gate.Changed.wait(Lock, [&] { return !Gate.WaitingForks || OwnScopes; });
    IsAllowed = !Work.IsStopped;
  }
  ++Gate.Running, ++Work.Running, ++OwnScopes;
}

BackgroundWork::Scope::~Scope() {
  ForkGate &Gate = ForkGate::get();
  std::lock_guard Lock(Gate.Mutex);
  --Gate.Running, --Work.Running, --OwnScopes;
  Gate.Changed.notify_all();
}

void BackgroundWork::await(llvm::function_ref<bool()> IsDone) {
  ForkGate &Gate = ForkGate::get();
  std::unique_lock Lock(Gate.Mutex);
  Gate.Changed.wait(Lock, [&] { return IsStopped || IsDone(); });
}

void BackgroundWork::update(llvm::function_ref<void()> Change) {
  ForkGate &Gate = ForkGate::get();
  std::lock_guard Lock(Gate.Mutex);
  Change();
  Gate.Changed.notify_all();
}

void BackgroundWork::count(int Change) {
  update([&] { Running += Change, ForkGate::get().Running += Change; });
}

void BackgroundWork::stop() {
  update([this] { IsStopped = true; });
}

void BackgroundWork::join() {
  ForkGate &Gate = ForkGate::get();
  std::unique_lock Lock(Gate.Mutex);
  Gate.Changed.wait(Lock, [&] { return Running == 0 || OwnScopes; });
}

} // namespace outboard
