// Each spelling of signal() finds the default action, and sets a handler.
//
// RUN: %cc -c %s -o %t.o && %as_native %t.o
// RUN: %cc -std=c99 -c %s -o %t.o && %as_native %t.o

#include <signal.h>
#include <stdio.h>

typedef void (*handler)(int);
handler bsd_signal(int, handler), sysv_signal(int, handler);

static void hear(int number) { printf("heard %d\n", number); }

int main(void) {
  handler (*ways[])(int, handler) = {signal, bsd_signal, sysv_signal};
  int numbers[] = {SIGSEGV, SIGTERM};
  for (int i = 0; i != 6; ++i) {
    printf("was default: %d\n", ways[i / 2](numbers[i % 2], hear) == SIG_DFL);
    raise(numbers[i % 2]);
    printf("was kept: %d\n", ways[i / 2](numbers[i % 2], SIG_DFL) == hear);
  }
  return 0;
}
