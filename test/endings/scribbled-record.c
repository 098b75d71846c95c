// The crash record is the program's to overwrite, so it can't name just any signal
// as the cause: --raise would pass that on to the controller.

// UNSUPPORTED: guest
// RUN: %cc -c %s -o %t.o
// RUN: %ending %controller %t.o | FileCheck %s
// CHECK: status=137 outcome=signaled orderly=false exit_code=null signal=SIGKILL

#include <signal.h>
#include <stdio.h>
#include <string.h>

int main(void) {
  FILE *maps = fopen("/proc/self/maps", "r");
  char line[512];
  int *word, *end;
  while (fgets(line, sizeof line, maps))
    if (strstr(line, "/dev/zero") && sscanf(line, "%p-%p", &word, &end) == 2) {
      while (word != end)
        *word++ = SIGSTOP;
      raise(SIGKILL);
    }
  return 1;
}
