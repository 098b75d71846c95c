// UNSUPPORTED: guest
// RUN: %cc -g -c %s -o %t.o

// RUN: %ending --each-transport %controller --timeout=300ms %t.o -- spin | FileCheck %s --check-prefix=SPIN
// SPIN: error: the program timed out after 300ms
// SPIN: status=124 outcome=timed_out orderly=false exit_code=null signal=SIGTERM
// SPIN-NEXT: frame: spin timeout.c:

// Asking where it is must not cut its sleep short.
// RUN: %ending %controller --timeout=300ms %t.o -- sleep | FileCheck %s --check-prefix=SLEEP
// SLEEP-NOT: woke
// SLEEP: status=124
// SLEEP: frame: main

// libc uses the same signal to cancel a thread, and both must work.
// RUN: %ending %controller --timeout=1 %t.o -- cancel | FileCheck %s --check-prefix=CANCEL
// CANCEL: cancelled twice
// CANCEL: status=124
// CANCEL-NEXT: frame: spin

// It blocks every signal, and has a grandchild in a session of its own.
// RUN: %ending %controller --timeout=300ms --kill-after=50ms %t.o -- resist | FileCheck %s --check-prefix=RESIST
// RESIST: status=124 outcome=timed_out orderly=false exit_code=null signal=SIGKILL
// RESIST-NEXT: frame: spin

// RUN: %ending %controller --timeout=300ms %t.o -- halt | FileCheck %s --check-prefix=STOPPED
// STOPPED: status=124 outcome=timed_out

// RUN: %ending --each-transport %controller --heartbeat-timeout=50ms %t.o -- halt | FileCheck %s --check-prefix=FROZEN
// FROZEN: error: the executor stayed stopped, by SIGSTOP, for the heartbeat timeout of 50ms
// FROZEN: status=125 outcome=disconnected orderly=false

// RUN: %ending %controller --cpu-limit=100ms %t.o -- spin | FileCheck %s --check-prefix=CPU
// CPU: SIGXCPU (CPU time limit exceeded): it used up its CPU limit of 100ms
// CPU: status=152 outcome=signaled orderly=false exit_code=null signal=SIGXCPU
// CPU-NEXT: frame: spin

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

void spin(void) {
  for (;;)
    ;
}

static void *rest(void *unused) {
  pause();
  return unused;
}

static int cancel(void) {
  pthread_t thread;
  void *result;
  pthread_create(&thread, NULL, rest, NULL);
  pthread_cancel(thread);
  pthread_join(thread, &result);
  return result == PTHREAD_CANCELED;
}

int main(int argc, char **argv) {
  if (!strcmp(argv[1], "cancel") && cancel() && cancel())
    fputs("cancelled twice\n", stderr);
  if (!strcmp(argv[1], "sleep")) {
    sleep(1000);
    return puts("woke");
  }
  if (!strcmp(argv[1], "halt"))
    raise(SIGSTOP);
  if (!strcmp(argv[1], "resist")) {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    if (fork() == 0) {
      setsid();
      if (fork() == 0)
        pause();
      _exit(0);
    }
  }
  spin();
}
