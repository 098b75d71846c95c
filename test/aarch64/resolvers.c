// An indirect function's resolver is told what the processor can do.
// RUN: %as_native %s | FileCheck %s
// CHECK: status 7

#include <stdint.h>
#include <sys/auxv.h>
#include <sys/ifunc.h>

static int told(void) { return 7; }
static int untold(void) { return 1; }

static int (*resolve(uint64_t First, const __ifunc_arg_t *Rest))(void) {
  return First == (Rest->_hwcap | _IFUNC_ARG_HWCAP) && (First & HWCAP_ASIMD) &&
                 Rest->_size >= 3 * sizeof(uint64_t)
             ? told
             : untold;
}
int chosen(void) __attribute__((ifunc("resolve")));

int main(void) { return chosen(); }
