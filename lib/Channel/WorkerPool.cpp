//===- WorkerPool.cpp - Who reads, and who runs what was read -------------===//

#include "Channel/WorkerPool.h"
#include "System/Time.h"

using namespace llvm;

namespace outboard {

static constexpr Duration Tick = 1ms;
/// Looks at a settled reader before the watch ends. Resuming costs a wake-up.
static constexpr unsigned QuietTicks = 4;

bool Crew::Sleeper::sleep(Guard &Lock, Deadline Until, Spinner *Spin) {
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

void Crew::Sleeper::wake() {
  if (State.load(std::memory_order_relaxed) != Woken &&
      State.exchange(Woken) == Asleep)
    futexWake(State, FutexScope::Process);
}

void Crew::allowThreads(std::optional<sigset_t> Mask) {
  MayStartThreads = true;
  ThreadMask = Mask;
  if (roleIsFree() && PrimaryIsBusy)
    postWatch();
}

void Crew::workAsPrimary(Guard &Lock) {
  work(Lock, /*IsPrimary=*/true, /*StartsIdle=*/false);
}

Error Crew::startPrimary() {
  MayStartThreads = true;
  return startWorker(/*IsPrimary=*/true);
}

Error Crew::startWorker(bool IsPrimary) {
  auto Body = [=, this] {
    Thread::workFor(this);
    Guard Lock(Mutex);
    --Starting;
    work(Lock, IsPrimary, /*StartsIdle=*/true);
  };
  Expected<Thread> Started = Thread::start("outboard-worker", Body,
                                           ThreadMask ? &*ThreadMask : nullptr);
  if (!Started)
    return Started.takeError();
  ++Starting;
  Threads.push_back(std::move(*Started));
  return Error::success();
}

/// Whether a worker is idle or on its way. Starts one if need be.
bool Crew::hasSpareWorker() {
  return !Idle.empty() || Starting ||
         (MayStartThreads && !IsDismissed && Threads.size() < MaxWorkers &&
          !errorToBool(startWorker(/*IsPrimary=*/false)));
}

void Crew::postWatch() {
  OnWatch = hasSpareWorker();
  if (!Idle.empty())
    Idle.front().wake();
}

/// Puts a worker to work at once, the primary if it is idle.
void Crew::summon() {
  if (Idle.empty()) {
    IsWanted = true;
    hasSpareWorker();
    return;
  }
  auto &Chosen = static_cast<Worker &>(Idle.front());
  Chosen.IsSummoned = true;
  Chosen.wake();
}

void Crew::summonReader() {
  if (roleIsFree())
    summon();
}

bool Crew::shouldRunHere(bool IsPrimary) {
  return Jobs.empty() && mayTakeJob(IsPrimary);
}

/// The last worker that there can be keeps to reading. The others may be
/// waiting for results that only it can bring them.
bool Crew::mayTakeJob(bool IsPrimary) {
  return IsPrimary || IsDismissed || (!primaryIsFree() && hasSpareWorker());
}

void Crew::queue(Job Work) {
  Jobs.push_back(std::move(Work));
  if (Jobs.size() == 1 || primaryIsFree())
    summon();
  if (!OnWatch)
    postWatch();
}

/// False if this worker should leave the reading to others.
bool Crew::read(Guard &Lock, bool IsPrimary) {
  // A primary that has been handed a job will read when it is done.
  if ((!Jobs.empty() && primaryIsFree()) || !tryTakeRole())
    return false;
  PrimaryIsReading = IsPrimary;
  return Frames.readAsWorker(Lock, IsPrimary);
}

void Crew::work(Guard &Lock, bool IsPrimary, bool StartsIdle) {
  Worker Self;
  Self.IsPrimary = IsPrimary;
  if (IsPrimary)
    PrimaryThread = ::pthread_self();
  if (StartsIdle && !std::exchange(IsWanted, false))
    idle(Lock, Self);
  for (;;) {
    if (!Jobs.empty() && mayTakeJob(IsPrimary)) {
      Job Work = std::move(Jobs.front());
      Jobs.pop_front();
      ++JobTurns;
      if (!OnWatch)
        postWatch();
      runHere(Lock, IsPrimary, [&] { std::exchange(Work, nullptr)(); });
    } else if (IsDismissed) {
      return;
    } else if (!read(Lock, IsPrimary)) {
      idle(Lock, Self);
    }
  }
}

void Crew::idle(Guard &Lock, Worker &Self) {
  Idle.insert(Self.IsPrimary ? Idle.begin() : Idle.end(), Self);
  unsigned Quiet = 0;
  while (!IsDismissed && !std::exchange(Self.IsSummoned, false)) {
    // The primary is owed what was queued for it while it was on its way here.
    if (Self.IsPrimary && !Jobs.empty())
      break;
    if (Watch && Watch != &Self) {
      Self.sleep(Lock, Deadline::never(), nullptr);
      continue;
    }
    if (Quiet >= QuietTicks) {
      Watch = nullptr;
      OnWatch = false;
      Self.sleep(Lock, Deadline::never(), nullptr);
      Quiet = 0;
      continue;
    }

    Watch = &Self;
    OnWatch = true;
    unsigned RoleTurnsBefore = RoleTurns, JobTurnsBefore = JobTurns;
    bool RoleWasFree = !RoleIsTaken, HadJobs = !Jobs.empty();
    if (Self.sleep(Lock, Tick, nullptr))
      continue;
    bool RoleIsStill = RoleTurns == RoleTurnsBefore;
    bool RoleIsNeeded = roleIsFree();
    if ((RoleIsStill && RoleWasFree && RoleIsNeeded) ||
        (HadJobs && !Jobs.empty() && JobTurns == JobTurnsBefore))
      break;
    Quiet = RoleIsStill && !RoleIsNeeded && Jobs.empty() ? Quiet + 1 : 0;
  }
  Idle.remove(Self);
  if (!Watch || Watch == &Self) {
    Watch = nullptr;
    OnWatch = false;
  }
}

void Crew::dismiss() {
  ReadingIsOver = IsDismissed = true;
  for (Sleeper &Each : Idle)
    Each.wake();
}

void Crew::join() {
  Guard Lock(Mutex);
  std::vector<Thread> Leaving = std::move(Threads);
  Threads.clear();
  Lock.unlock();
}

} // namespace outboard
