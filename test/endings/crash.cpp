// RUN: %cxx -g -c %s -o %t.o

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <string>
#include <sys/resource.h>
#include <thread>
#include <unistd.h>

// RUN: %ending --each-transport %controller %t.o -- store | FileCheck %s --check-prefix=STORE
// RUN: %clangxx -g -O2 -gz -ffunction-sections -c %s -o %t.clang.o
// RUN: %ending %controller %t.clang.o -- store | FileCheck %s --check-prefix=STORE
// STORE: error: the program was killed by SIGSEGV (segmentation fault) at address 0x10
// STORE-NEXT: #0 {{.*}} app::store(int volatile*) at {{.*}}crash.cpp:[[@LINE+6]]
// STORE: status=139 outcome=signaled orderly=false exit_code=null signal=SIGSEGV
// STORE-NEXT: frame: app::store(int volatile*) crash.cpp:[[@LINE+4]]
// STORE-NEXT: frame: main crash.cpp:
// STORE-NOT: frame:
namespace app {
void store(volatile int *where) { *where = 1; }
} // namespace app
static int *volatile wild = (int *)16;

// RUN: %ending %controller %t.o -- thread | FileCheck %s --check-prefix=THREAD
// THREAD: status=139
// THREAD-NEXT: frame: app::store
// THREAD-NEXT: frame: inThread()
void inThread() { app::store(wild); }

// RUN: %ending %controller --env=EARLY=1 %t.o | FileCheck %s --check-prefix=EARLY
// EARLY: status=139
// EARLY: frame: Early::Early()
struct Early {
  Early() {
    if (getenv("EARLY"))
      app::store(wild);
  }
} early;

// RUN: %ending %controller %t.o -- null-call | FileCheck %s --check-prefix=NULL
// NULL: at address 0x0
// NULL: frame: None
// NULL-NEXT: frame: callNull() crash.cpp:[[@LINE+3]]
// NULL-NEXT: frame: main
void (*volatile nothing)();
void callNull() { nothing(); }

// The heap is corrupt, and its lock is held.
// RUN: %ending %controller %t.o -- heap | FileCheck %s --check-prefix=HEAP
// HEAP: status=134 outcome=signaled orderly=false exit_code=null signal=SIGABRT
// HEAP: frame: {{(.*_)?}}abort
// HEAP: frame: corruptHeap()
void *volatile kept;
void corruptHeap() {
  std::thread([] {}).join();
  kept = malloc(100000);
  memset((char *)kept + 100000, 0xff, 32);
  kept = malloc(100000);
}

// RUN: %ending %controller %t.o -- throw | FileCheck %s --check-prefix=THROW
// THROW: what(): nobody listens
// THROW: SIGABRT (aborted)
// THROW: frame: std::terminate()
// THROW: frame: fail() crash.cpp:[[@LINE+1]]
void fail() { throw std::runtime_error("nobody listens"); }

// RUN: %ending %controller %t.o -- recurse | FileCheck %s --check-prefix=DEEP
// DEEP: SIGSEGV {{.*}}: stack overflow
// DEEP-DAG: ping(int) {{.*}} (repeated {{[0-9][0-9][0-9][0-9]+}} times)
// DEEP-DAG: pong(int) {{.*}} (repeated {{[0-9][0-9][0-9][0-9]+}} times)
// DEEP: #{{[23]}} {{.*}} main
int pong(int depth);
int ping(int depth) {
  volatile char room[512] = {1};
  return pong(depth + 1) + room[0];
}
int pong(int depth) { return ping(depth) + 1; }
// The walk has a time limit, which an emulator may need for a whole stack.
void shrinkStack() {
  rlimit limit = {1 << 20, 1 << 20};
  setrlimit(RLIMIT_STACK, &limit);
}

// RUN: %ending %controller %t.o -- overrun \
// RUN:   | FileCheck %s --check-prefix=PAST --implicit-check-not='stack overflow'
// PAST: frame: overrun()
void overrun() {
  volatile char room[1] = {};
  for (size_t at = 0;; ++at)
    room[0] = room[at];
}

// The unwinder faults on this stack, and the first signal must still be the cause.
// RUN: %ending %controller %t.o -- smash | FileCheck %s --check-prefix=SMASH
// SMASH: status={{132|133}} outcome=signaled orderly=false exit_code=null signal={{SIGILL|SIGTRAP}}
// SMASH-NEXT: frame: smash()
void smash() {
  memset(__builtin_frame_address(0), 0x41, 64);
  __builtin_trap();
}

// A program's own handler wins, and it sees none of ours.
// RUN: %ending %controller %t.o -- handle | FileCheck %s --check-prefix=HANDLED
// HANDLED: status=42 outcome=exited
// RUN: %ending %controller %t.o -- restore | FileCheck %s --check-prefix=THREAD
void handle() {
  if (signal(SIGSEGV, [](int) { _exit(42); }) == SIG_DFL)
    app::store(wild);
}
void restore() {
  signal(SIGSEGV, [](int) { signal(SIGSEGV, SIG_DFL); });
  inThread();
}

// Nor does its handler run on our small stack.
// RUN: %ending %controller %t.o -- on-stack | FileCheck %s --check-prefix=HANDLED
void onStack() {
  struct sigaction action = {};
  action.sa_flags = SA_ONSTACK;
  action.sa_handler = [](int) {
    char room[1 << 20];
    memset(room, 42, sizeof room);
    _exit(room[7]);
  };
  sigaction(SIGUSR1, &action, nullptr);
  raise(SIGUSR1);
}

// RUN: %ending --each-transport %controller %t.o -- kill | FileCheck %s --check-prefix=KILL
// KILL: error: the program was killed by SIGKILL
// KILL-NEXT: status=137 outcome=signaled orderly=false exit_code=null signal=SIGKILL

int main(int argc, char **argv) {
  std::string how = argv[1];
  if (how == "store")
    app::store(wild);
  if (how == "thread")
    std::thread(inThread).join();
  if (how == "null-call")
    callNull();
  if (how == "heap")
    corruptHeap();
  if (how == "throw")
    fail();
  if (how == "overrun")
    overrun();
  if (how == "recurse") {
    shrinkStack();
    return ping(0);
  }
  if (how == "smash")
    smash();
  if (how == "handle")
    handle();
  if (how == "restore")
    restore();
  if (how == "on-stack")
    onStack();
  raise(SIGKILL);
}
