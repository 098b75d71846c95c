#include "compute.h"

#include <stdio.h>
#include <stdlib.h>

extern __thread unsigned long state;

#define DEFINE_LOOP(n)                                                         \
  unsigned long step##n(unsigned long);                                        \
  AFTER_NOPS((n) * 27 % copies)                                                \
  static unsigned long loop##n(unsigned long sum, long left) {                 \
    for (; left; --left)                                                       \
      sum += step##n(sum) ^ state;                                             \
    return sum;                                                                \
  }
FOR_EACH_COPY(DEFINE_LOOP)

int main(int argc, char **argv) {
  unsigned long sum = 0;
#define RUN_LOOP(n) sum = loop##n(sum, atol(argv[1]) / copies);
  FOR_EACH_COPY(RUN_LOOP)
  return printf("%lu\n", sum) < 0;
}
