// RUN: %cc -c %s -o %t.o
// RUN: %ending %controller --memory-limit=64M %t.o | FileCheck %s
// CHECK: killed by SIGSEGV {{.*}}; it ran under a memory limit of 64 MiB
// CHECK: status=139 outcome=signaled
// RUN: %controller --memory-limit=1G %t.o

#include <stdlib.h>

int main(void) {
  volatile char *block = malloc(128 << 20);
  return *block = 0;
}
