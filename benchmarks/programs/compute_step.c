#include "compute.h"

__thread unsigned long state = 1;
static __thread unsigned long calls;

#define DEFINE_STEP(n)                                                         \
  AFTER_NOPS(n) unsigned long step##n(unsigned long input) {                   \
    state = state * 6364136223846793005UL + ++calls;                           \
    return (state >> 33) + (input & 7) + (n);                                  \
  }
FOR_EACH_COPY(DEFINE_STEP)
