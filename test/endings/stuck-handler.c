// A sanitizer's runtime wraps libc's functions, and a signal may arrive while it
// holds the lock that they take. The crash must still end the process.

// RUN: %cc -c %s -o %t.o
// RUN: %cc -shared -fPIC -DWRAPPED=getauxval %s -o %t.early.so
// RUN: %cc -shared -fPIC -DWRAPPED=raise %s -o %t.late.so

// RUN: %ending %controller --timeout=60 --env=LD_PRELOAD=%t.early.so %t.o %t.early.so -- abort \
// RUN:   | FileCheck %s --check-prefix=EARLY
// EARLY: error: the program was killed by SIGABRT
// EARLY: status=134 outcome=signaled orderly=false exit_code=null signal=SIGABRT

// RUN: %ending %controller --timeout=60 --env=LD_PRELOAD=%t.late.so %t.o %t.late.so \
// RUN:   | FileCheck %s --check-prefix=LATE
// LATE: error: the program was killed by SIGSEGV (segmentation fault) at address 0x10
// LATE: status=139 outcome=signaled orderly=false exit_code=null signal=SIGSEGV
// LATE-NEXT: frame: main

#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

#ifdef WRAPPED
#define QUOTE(x) #x
#define NAME(x) QUOTE(x)

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
void enterRuntime(void) { pthread_mutex_lock(&mutex); }

long WRAPPED(long argument) {
  pthread_mutex_lock(&mutex);
  pthread_mutex_unlock(&mutex);
  return ((long (*)(long))dlsym(RTLD_NEXT, NAME(WRAPPED)))(argument);
}
#else
void enterRuntime(void);
static int *volatile wild = (int *)16;

int main(int argc, char **argv) {
  enterRuntime();
  if (argc > 1)
    abort();
  *wild = 1;
}
#endif
