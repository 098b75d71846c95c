// RUN: %cc -c %s -o %t.o
// DEFINE: %{send} = %python %inputs/signal_controller.py

// RUN: %{send} SIGTERM %controller %t.o | FileCheck %s --check-prefix=TERM
// TERM: error: the program was killed by SIGTERM
// TERM-NEXT: status 143

// RUN: %{send} SIGHUP %controller %t.o | FileCheck %s --check-prefix=HUP
// HUP: status 9

// RUN: %{send} SIGINT %controller %t.o | FileCheck %s --check-prefix=INT
// INT: ready
// INT-NEXT: status -2

// Nothing outlives a killed controller, not even a child in another session.
// RUN: %{send} SIGKILL %controller %t.o -- fork | FileCheck %s --check-prefix=KILL
// RUN: %{send} SIGKILL %controller --exec=llvm-jitlink-executor %t.o | FileCheck %s --check-prefix=KILL
// RUN: env WHOLE_GROUP=1 %{send} SIGKILL %controller %t.o -- fork | FileCheck %s --check-prefix=KILL
// KILL: status -9
// KILL-NEXT: no process remains

#include <signal.h>
#include <unistd.h>

static void onHangup(int number) { _exit(9); }

int main(int argc, char **argv) {
  signal(SIGHUP, onHangup);
  signal(SIGINT, SIG_DFL);
  if (argc == 1 || (fork() == 0 && setsid() > 0))
    write(1, "ready\n", 6);
  for (;;)
    pause();
}
