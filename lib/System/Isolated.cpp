//===- Isolated.cpp - Work that may crash or never end --------------------===//

#include "System/Isolated.h"
#include "Support/Error.h"
#include "System/Descriptor.h"
#include "System/Mapping.h"
#include "System/Signals.h"
#include "System/Time.h"

#include "llvm/Support/Errno.h"
#include "llvm/Support/MemoryBuffer.h"

#include <cstdio>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

using namespace llvm;

extern "C" [[gnu::weak]] void __tsan_init();

namespace outboard {

static uint64_t dataBytesInUse() {
  uint64_t Pages = 0;
  SmallVector<StringRef> Fields;
  auto Sizes = MemoryBuffer::getFileAsStream("/proc/self/statm");
  if (Sizes)
    (*Sizes)->getBuffer().split(Fields, ' ');
  if (Fields.size() > 5)
    Fields[5].getAsInteger(10, Pages);
  return Pages * ::getpagesize();
}

/// Has every way of failing end this process, quietly and without running
/// anything of the host's.
static void confine(Duration Time, uint64_t DataBytes) {
  for (int Signal = 1; Signal < NSIG; ++Signal)
    ::signal(Signal, SIG_DFL);
  sigset_t Deadly =
      signalSet({SIGALRM, SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV});
  ::sigprocmask(SIG_UNBLOCK, &Deadly, nullptr);
  itimerval Alarm{{}, {Time / 1s, Time % 1s / 1us}};
  ::setitimer(ITIMER_REAL, &Alarm, nullptr);
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  ::prctl(PR_SET_DUMPABLE, 0);
  closeRange(0, ~0U);

  rlimit Data{};
  ::getrlimit(RLIMIT_DATA, &Data);
  Data.rlim_cur = std::min<rlim_t>(Data.rlim_cur, DataBytes);
  ::setrlimit(RLIMIT_DATA, &Data);

  auto Quit = [](auto...) { ::_exit(1); };
  std::set_new_handler(Quit);
  remove_fatal_error_handler();
  install_fatal_error_handler(Quit);
  remove_bad_alloc_error_handler();
  install_bad_alloc_error_handler(Quit);
}

static bool isAsleep(pid_t Pid) {
  auto Status = MemoryBuffer::getFileAsStream("/proc/" + Twine(Pid) + "/stat");
  return Status && (*Status)->getBuffer().rsplit(") ").second.starts_with("S");
}

/// False if it was killed for sleeping, as it does for ever if it was forked
/// while another thread held the allocator's lock. Otherwise its alarm ends it,
/// at the latest.
static bool awaitChild(pid_t Child) {
  // It isn't there to wait for if the host has reaped it.
  for (int Naps = 0; ::waitpid(Child, nullptr, WNOHANG) == 0;) {
    Naps = isAsleep(Child) ? Naps + 1 : 0;
    if (Naps == 50) {
      ::kill(Child, SIGKILL);
      sys::RetryAfterSignal(-1, ::waitpid, Child, nullptr, 0);
      return false;
    }
    std::this_thread::sleep_for(1ms);
  }
  return true;
}

Expected<std::vector<std::optional<std::string>>>
runIsolated(size_t Count, function_ref<std::string(size_t)> Work,
            IsolationLimits Limits) {
  // Where each result ends, plus one, and after those the results' bytes.
  Expected<Mapping> Shared =
      Mapping::create(Count * sizeof(uint64_t) + Limits.ResultBytes,
                      PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE);
  if (!Shared)
    return Shared.takeError();
  // The child may be killed anywhere, so it stores an end only after the bytes.
  auto *Ends = reinterpret_cast<std::atomic<uint64_t> *>(Shared->base());
  char *Bytes = Shared->base() + Count * sizeof(uint64_t);
  uint64_t DataBytes = dataBytesInUse() + Limits.MemoryBytes, Used = 0;

  std::vector<std::optional<std::string>> Results(Count);
  BlockedSignals Blocked;
  constexpr unsigned MaxTries = 4;
  for (size_t Next = 0, Tries = 0; Next < Count && !Limits.Until.hasPassed();) {
    // Not fork(): the host's handlers for that may block, or stop its threads.
    // But ThreadSanitizer must be told, or it sees races with threads that are
    // gone.
    pid_t Child = __tsan_init ? ::fork() : ::_Fork();
    if (Child < 0)
      return systemError("cannot start a process");
    if (Child == 0) {
      confine(
          std::max<Duration>(Limits.Until.when() - Deadline::Clock::now(), 1ms),
          DataBytes);
      for (; Next != Count; ++Next) {
        std::string Result = Work(Next);
        if (Result.size() > Limits.ResultBytes - Used)
          break;
        Used += Result.copy(Bytes + Used, Result.size());
        Ends[Next] = Used + 1;
      }
      ::_exit(0);
    }
    bool WasStuck = !awaitChild(Child);
    for (; Next != Count && Ends[Next] > Used &&
           Ends[Next] <= Limits.ResultBytes + 1;
         ++Next) {
      Results[Next].emplace(Bytes + Used, Bytes + Ends[Next] - 1);
      Used = Ends[Next] - 1;
    }
    if (!WasStuck || ++Tries % MaxTries == 0)
      ++Next;
  }
  return Results;
}

} // namespace outboard
