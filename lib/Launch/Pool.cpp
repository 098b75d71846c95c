//===- Pool.cpp - Executors that are ready when wanted --------------------===//
///
/// \file
/// Each slot in the pool has a thread that fills it. A launch may wait minutes
/// in a scheduler's queue, and then holds up no other; and neither launching
/// nor disconnecting an executor falls to the thread that takes one.
///
//===----------------------------------------------------------------------===//

#include "outboard/Pool.h"
#include "Orc/ExecutorAccess.h"
#include "Support/Error.h"
#include "System/ForkDetector.h"
#include "System/Thread.h"
#include "System/Time.h"

#include "llvm/Support/BuryPointer.h"

using namespace llvm;

namespace outboard {

/// An executor that dies in the pool sooner than this has failed to start.
static constexpr Duration MinimumLifetime = 1s;
/// Whoever takes an executor is about to call it, and a launch would compete
/// with that for the CPUs. So it waits this long, unless the pool runs dry.
static constexpr Duration RefillDelay = 2ms;

class Pool::Slots {
public:
  Slots(Launcher Launch, const PoolOptions &Options)
      : Launch(std::move(Launch)), Options(Options),
        Shared(std::make_shared<Conditions>(Options.Size)), All(Options.Size) {}
  ~Slots() { close(); }

  Error start();
  /// Ends the executors. False if one's filler is left, waiting for this
  /// thread.
  bool close();
  Expected<std::unique_ptr<RemoteExecutor>> take(Deadline Until);
  Error waitUntilFull(Deadline Until);
  std::vector<ExecutorHandle> ready();

  /// A forked child has the pool's memory, and none of its threads.
  const ForkDetector Origin;

private:
  /// An Error that can be given to any number of callers.
  class Failure {
  public:
    void set(Error Err) {
      Ending.reset();
      Message =
          toString(handleErrors(std::move(Err), [&](const SessionEnded &E) {
            Ending = E.outcome();
          }));
    }
    Error get() const {
      return Ending ? make_error<SessionEnded>(*Ending) : makeError(Message);
    }

  private:
    std::optional<Outcome> Ending;
    std::string Message;
  };

  /// An executor's listener can't be removed, and may outlive the pool.
  struct Conditions {
    explicit Conditions(size_t Slots) : ForFillers(Slots) {}

    std::mutex Mutex;
    std::condition_variable ForTakers;
    std::vector<std::condition_variable> ForFillers;
  };

  using Guard = std::unique_lock<std::mutex>;

  struct Slot {
    std::unique_ptr<RemoteExecutor> Executor;
    /// That executor's, until it has been taken or is quite gone.
    std::shared_ptr<Session> TheSession;
    unsigned Failures = 0;
    Thread Filler;

    bool isReady() const {
      return Executor && Executor->handle().state() < ExecutorState::Completed;
    }
  };

  void keepFilled(size_t Index);
  Error fillOnce(Guard &Lock, size_t Index);
  bool keepsFailing(const Slot &Each) const {
    return !Each.Executor && Each.Failures >= std::max(Options.MaxFailures, 1U);
  }

  const Launcher Launch;
  const PoolOptions Options;
  const std::shared_ptr<Conditions> Shared;
  std::vector<Slot> All;
  /// Where take() looks first, so that no executor waits for ever.
  size_t Next = 0;
  unsigned Takers = 0;
  Failure LastFailure;
  bool IsClosing = false;
};

Error Pool::Slots::start() {
  for (size_t Index = 0; Index != All.size(); ++Index)
    if (Error Err = Thread::start("outboard-pool", [this, Index] {
                      keepFilled(Index);
                    }).moveInto(All[Index].Filler))
      return Err;
  return Error::success();
}

bool Pool::Slots::close() {
  Guard Lock(Shared->Mutex);
  IsClosing = true;
  auto Own = find_if(All, [](const Slot &Each) {
    return Each.TheSession && Each.TheSession->isOnOwnThread();
  });
  if (Own != All.end())
    Own->TheSession->disown();
  Lock.unlock();
  for (std::condition_variable &Filler : Shared->ForFillers)
    Filler.notify_one();
  for (auto Each = All.begin(); Each != All.end(); ++Each)
    if (Each != Own)
      Each->Filler.join();
  return Own == All.end();
}

void Pool::Slots::keepFilled(size_t Index) {
  Slot &Mine = All[Index];
  Duration Backoff{};
  Guard Lock(Shared->Mutex);
  while (!IsClosing) {
    Error Err = fillOnce(Lock, Index);
    bool HasFailed = bool(Err);
    if (HasFailed) {
      LastFailure.set(std::move(Err));
      Backoff = std::min(Mine.Failures++ ? 2 * Backoff : Options.FirstBackoff,
                         Options.MaxBackoff);
      Shared->ForTakers.notify_all();
    } else {
      Mine.Failures = 0;
    }
    waitUntil(Shared->ForFillers[Index], Lock,
              HasFailed ? Backoff : RefillDelay,
              [&] { return IsClosing || (Takers && !HasFailed); });
  }
}

/// Launches an executor, and returns when it has left the pool.
Error Pool::Slots::fillOnce(Guard &Lock, size_t Index) {
  Lock.unlock();
  Expected<std::unique_ptr<RemoteExecutor>> New = Launch();
  if (New && *New)
    (*New)->handle().subscribe([Shared = Shared, Index](ExecutorState) {
      Guard Lock(Shared->Mutex);
      Shared->ForFillers[Index].notify_one();
    });
  Lock.lock();
  if (!New)
    return New.takeError();
  if (!*New)
    return makeError("the pool's launcher gave no executor");

  Slot &Mine = All[Index];
  Deadline Established = MinimumLifetime;
  Mine.Executor = std::move(*New);
  Mine.TheSession = ExecutorAccess::session(*Mine.Executor);
  Shared->ForTakers.notify_all();
  Shared->ForFillers[Index].wait(Lock,
                                 [&] { return IsClosing || !Mine.isReady(); });
  std::unique_ptr<RemoteExecutor> Unwanted = std::move(Mine.Executor);
  if (!Unwanted)
    return Error::success();

  std::optional<Outcome> Ending = Unwanted->handle().outcome();
  Lock.unlock();
  Unwanted.reset();
  Lock.lock();
  Mine.TheSession.reset();
  if (Ending && !Established.hasPassed())
    return make_error<SessionEnded>(std::move(*Ending));
  return Error::success();
}

Expected<std::unique_ptr<RemoteExecutor>> Pool::Slots::take(Deadline Until) {
  Guard Lock(Shared->Mutex);
  for (bool HasTime = true;;) {
    for (size_t Left = All.size(); Left; --Left) {
      size_t Index = std::exchange(Next, (Next + 1) % All.size());
      if (!All[Index].isReady())
        continue;
      std::unique_ptr<RemoteExecutor> Taken = std::move(All[Index].Executor);
      All[Index].TheSession.reset();
      All[Index].Failures = 0;
      Lock.unlock();
      Shared->ForFillers[Index].notify_one();
      return Taken;
    }
    if (all_of(All, [&](const Slot &Each) { return keepsFailing(Each); }))
      return LastFailure.get();
    if (!HasTime)
      return make_error<TimedOut>();

    ++Takers;
    for (std::condition_variable &Filler : Shared->ForFillers)
      Filler.notify_one();
    HasTime = waitUntil(Shared->ForTakers, Lock, Until, [&] {
      return any_of(All, std::mem_fn(&Slot::isReady)) ||
             all_of(All, [&](const Slot &Each) { return keepsFailing(Each); });
    });
    --Takers;
  }
}

Error Pool::Slots::waitUntilFull(Deadline Until) {
  Guard Lock(Shared->Mutex);
  bool IsFull = false;
  if (!waitUntil(Shared->ForTakers, Lock, Until, [&] {
        IsFull = all_of(All, std::mem_fn(&Slot::isReady));
        return IsFull || any_of(All, [&](const Slot &Each) {
                 return keepsFailing(Each);
               });
      }))
    return make_error<TimedOut>();
  return IsFull ? Error::success() : LastFailure.get();
}

std::vector<ExecutorHandle> Pool::Slots::ready() {
  Guard Lock(Shared->Mutex);
  std::vector<ExecutorHandle> Handles;
  for (const Slot &Each : All)
    if (Each.isReady())
      Handles.push_back(Each.Executor->handle());
  return Handles;
}

Expected<Pool> Pool::create(Launcher Launch, const PoolOptions &Options) {
  if (!Launch || Options.Size == 0)
    return makeError("a pool needs a launcher, and a size of at least one");
  auto Impl = std::make_unique<Slots>(std::move(Launch), Options);
  if (Error Err = Impl->start())
    return Err;
  return Pool(std::move(Impl));
}

Pool::Pool(std::unique_ptr<Slots> Impl) : Impl(std::move(Impl)) {}
Pool::Pool(Pool &&) noexcept = default;
Pool &Pool::operator=(Pool &&Other) noexcept {
  Pool Old(std::exchange(Impl, std::move(Other.Impl)));
  return *this;
}

Pool::~Pool() {
  if (Impl && Impl->Origin.hasForked())
    BuryPointer(std::move(Impl));
  else if (Impl && !Impl->close())
    destroyElsewhere(std::move(Impl));
}

static Error inheritedPool() {
  return makeError("this process is a fork of the one that the pool belongs "
                   "to; create another pool here");
}

Expected<std::unique_ptr<RemoteExecutor>> Pool::take(Deadline Until) {
  if (Impl->Origin.hasForked())
    return inheritedPool();
  return Impl->take(Until);
}
Error Pool::waitUntilFull(Deadline Until) {
  return Impl->Origin.hasForked() ? inheritedPool()
                                  : Impl->waitUntilFull(Until);
}

std::vector<ExecutorHandle> Pool::ready() const {
  return Impl->Origin.hasForked() ? std::vector<ExecutorHandle>()
                                  : Impl->ready();
}

} // namespace outboard
