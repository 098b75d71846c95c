// UNSUPPORTED: guest
// RUN: %cc -c %s -o %t.o
// RUN: %ending %controller --transport=shm %t.o | FileCheck %s
// CHECK: error: protocol error: the shared-memory ring was overwritten
// CHECK: status=125 outcome=protocol_error

#include <stdio.h>
#include <string.h>

int main(void) {
  FILE *maps = fopen("/proc/self/maps", "r");
  char line[512], *start, *end;
  while (fgets(line, sizeof line, maps))
    if (strstr(line, "outboard-ring") && sscanf(line, "%p-%p", &start, &end) == 2)
      memset(start, 0xab, end - start);
  return 0;
}
