#include <stdio.h>
#include <stdlib.h>

extern __thread unsigned long state;
unsigned long step(unsigned long);

int main(int argc, char **argv) {
  unsigned long sum = 0;
  for (long left = atol(argv[1]); left; --left)
    sum += step(sum) ^ state;
  return printf("%lu\n", sum) < 0;
}
