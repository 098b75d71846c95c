//===- WorkerPool.cpp - Who reads, and who runs what was read -------------===//

#include "Channel/WorkerPool.h"
#include "System/Time.h"

using namespace llvm;

namespace outboard {

static constexpr Duration Tick = 1ms;
/// The kernel adds its timer slack, usually 50us.
static constexpr Duration EarlyTick = 1us;
/// Looks at a settled reader before the standby ends. Resuming costs a wake-up.
static constexpr unsigned QuietTicks = 4;

bool WorkerPool::Waiter::sleep(Guard &Lock, Deadline Until, Spinner *Spin) {
  State = Spinning;
  Lock.unlock();
  uint32_t Seen = Spinning;
  bool IsInTime = (Spin && Spin->spin(Until, [&] { return State == Woken; })) ||
                  !State.compare_exchange_strong(Seen, Asleep) ||
                  futexWait(State, Asleep, Until, FutexScope::Process);
  Lock.lock();
  State = Woken;
  return IsInTime;
}

void WorkerPool::Waiter::wake() {
  // Relaxed is enough. The waiter left Woken under the mutex, which is held
  // here, and takes the mutex again before it looks at anything.
  if (State.load(std::memory_order_relaxed) != Woken &&
      State.exchange(Woken) == Asleep)
    futexWake(State, FutexScope::Process);
}

void WorkerPool::allowThreads() {
  MayStartThreads = true;
  if (roleIsFree() && PrimaryIsBusy)
    appointStandby();
}

void WorkerPool::workAsPrimary(Guard &Lock) {
  if (std::exchange(IsPaused, false))
    HasStandby = false;
  work(Lock, /*IsPrimary=*/true, /*StartsIdle=*/false);
}

Error WorkerPool::preparePrimary() {
  Error Err = startWorker(/*IsPrimary=*/true);
  IsHeld = !Err;
  return Err;
}

Error WorkerPool::startPrimary() {
  MayStartThreads = true;
  if (!std::exchange(IsHeld, false))
    return startWorker(/*IsPrimary=*/true);
  HeldPrimary.wake();
  return Error::success();
}

Error WorkerPool::startWorker(bool IsPrimary) {
  auto Body = [=, this] {
    Thread::setOwner(this);
    Guard Lock(Mutex);
    while (IsHeld && !IsStopping)
      HeldPrimary.sleep(Lock, Deadline::never(), nullptr);
    --Starting;
    work(Lock, IsPrimary, /*StartsIdle=*/true);
  };
  Expected<Thread> Started = Thread::start("outboard-worker", Body);
  if (!Started)
    return Started.takeError();
  ++Starting;
  Threads.push_back(std::move(*Started));
  return Error::success();
}

/// Whether a worker is idle or on its way. Starts one if need be.
bool WorkerPool::hasSpareWorker() {
  return !Idle.empty() || Starting ||
         (MayStartThreads && !IsStopping && !IsPaused &&
          Threads.size() < MaxWorkers &&
          !errorToBool(startWorker(/*IsPrimary=*/false)));
}

void WorkerPool::appointStandby() {
  HasStandby = hasSpareWorker();
  if (!Idle.empty())
    Idle.front().wake();
}

/// Puts a worker to work at once, the primary if it is idle.
void WorkerPool::wakeWorker() {
  if (Idle.empty()) {
    IsWanted = true;
    hasSpareWorker();
    return;
  }
  auto &Chosen = static_cast<Worker &>(Idle.front());
  Chosen.IsWoken = true;
  Chosen.wake();
}

void WorkerPool::wakeReader() {
  if (roleIsFree())
    wakeWorker();
}

bool WorkerPool::shouldRunHere(bool IsPrimary) {
  return Tasks.empty() && mayTakeTask(IsPrimary);
}

/// The last worker that there can be keeps to reading. The others may be
/// waiting for results that only it can bring them.
bool WorkerPool::mayTakeTask(bool IsPrimary) {
  return IsPrimary || IsStopping || (!primaryIsFree() && hasSpareWorker());
}

void WorkerPool::queue(Task Work) {
  Tasks.push_back(std::move(Work));
  if (Tasks.size() == 1 || primaryIsFree())
    wakeWorker();
  if (!HasStandby)
    appointStandby();
}

/// False if this worker should leave the reading to others.
bool WorkerPool::read(Guard &Lock, bool IsPrimary) {
  // A primary that has been handed a task will read when it is done.
  if ((!Tasks.empty() && primaryIsFree()) || !tryTakeRole())
    return false;
  PrimaryIsReading = IsPrimary;
  return Source.readAsWorker(Lock, IsPrimary);
}

void WorkerPool::work(Guard &Lock, bool IsPrimary, bool StartsIdle) {
  Worker Self;
  Self.IsPrimary = IsPrimary;
  if (IsPrimary)
    PrimaryThread = ::pthread_self();
  if (StartsIdle && !std::exchange(IsWanted, false))
    idle(Lock, Self);
  while (!IsPaused) {
    if (!Tasks.empty() && mayTakeTask(IsPrimary)) {
      Task Work = std::move(Tasks.front());
      Tasks.pop_front();
      ++TaskTurns;
      if (!HasStandby)
        appointStandby();
      runHere(Lock, IsPrimary, [&] { std::exchange(Work, nullptr)(); });
    } else if (IsStopping) {
      return;
    } else if (!read(Lock, IsPrimary)) {
      idle(Lock, Self);
    }
  }
}

void WorkerPool::idle(Guard &Lock, Worker &Self) {
  Idle.insert(Self.IsPrimary ? Idle.begin() : Idle.end(), Self);
  unsigned Quiet = 0;
  while (!IsStopping && !IsPaused && !std::exchange(Self.IsWoken, false)) {
    // The primary is owed what was queued for it while it was on its way here.
    if (Self.IsPrimary && !Tasks.empty())
      break;
    if (Standby && Standby != &Self) {
      Self.sleep(Lock, Deadline::never(), nullptr);
      continue;
    }
    if (Quiet >= QuietTicks) {
      Standby = nullptr;
      HasStandby = false;
      WasQuiet = true;
      Self.sleep(Lock, Deadline::never(), nullptr);
      Quiet = 0;
      continue;
    }

    Standby = &Self;
    HasStandby = true;
    unsigned RoleTurnsBefore = RoleTurns, TaskTurnsBefore = TaskTurns;
    bool RoleWasFree = !RoleIsTaken, HadTasks = !Tasks.empty();
    bool IsEarly = std::exchange(WasQuiet, false);
    if (Self.sleep(Lock, IsEarly ? EarlyTick : Tick, nullptr))
      continue;
    bool RoleIsStill = RoleTurns == RoleTurnsBefore;
    if (IsEarly && RoleIsStill && roleIsFree() && PrimaryIsBusy)
      break;
    if (IsEarly)
      continue;
    bool RoleIsNeeded = roleIsFree();
    if ((RoleIsStill && RoleWasFree && RoleIsNeeded) ||
        (HadTasks && !Tasks.empty() && TaskTurns == TaskTurnsBefore))
      break;
    Quiet = RoleIsStill && !RoleIsNeeded && Tasks.empty() ? Quiet + 1 : 0;
  }
  Idle.remove(Self);
  if (!Standby || Standby == &Self) {
    Standby = nullptr;
    HasStandby = false;
  }
}

void WorkerPool::stop() {
  ReadingIsOver = IsStopping = true;
  HeldPrimary.wake();
  for (Waiter &Each : Idle)
    Each.wake();
}

void WorkerPool::pause() {
  IsPaused = true;
  for (Waiter &Each : Idle)
    Each.wake();
}

void WorkerPool::join() {
  Guard Lock(Mutex);
  std::vector<Thread> Leaving = std::move(Threads);
  Threads.clear();
  Lock.unlock();
}

} // namespace outboard
