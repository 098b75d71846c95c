// A sanitizer's runtime wraps libc's functions, and a signal may arrive while it
// holds the lock that they take. The crash must still end the process.

// RUN: %cc -c %s -o %t.o
// RUN: %cc -shared -fPIC -DRUNTIME %s -o %t.so
// DEFINE: %{run} = %ending %controller --timeout=60 --env=LD_PRELOAD=%t.so %t.o %t.so --

// RUN: %{run} abort | FileCheck %s --check-prefix=ABORT
// ABORT: error: the program was killed by SIGABRT
// ABORT: status=134 outcome=signaled orderly=false exit_code=null signal=SIGABRT

// A thread that crashes meanwhile isn't the cause.
// RUN: %{run} thread | FileCheck %s --check-prefix=THREAD
// THREAD: status=139 outcome=signaled orderly=false exit_code=null signal=SIGSEGV

// A child's parent sees the true signal.
// RUN: %{run} fork | FileCheck %s --check-prefix=FORK
// FORK: status=11 outcome=exited

#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>

#ifdef RUNTIME
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static sem_t stuck;

__attribute__((constructor)) static void start(void) { sem_init(&stuck, 0, 0); }
void enterRuntime(void) { pthread_mutex_lock(&mutex); }
void awaitStuck(void) { sem_wait(&stuck); }

#define WRAP(name)                                              \
  long name(long argument) {                                    \
    if (pthread_mutex_trylock(&mutex) != 0) {                   \
      sem_post(&stuck);                                         \
      pthread_mutex_lock(&mutex);                               \
    }                                                           \
    pthread_mutex_unlock(&mutex);                               \
    return ((long (*)(long))dlsym(RTLD_NEXT, #name))(argument); \
  }
WRAP(getauxval)
WRAP(getpid)
WRAP(raise)
#else
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

void enterRuntime(void), awaitStuck(void);
static int *volatile wild = (int *)16;

static void *crashToo(void *unused) {
  awaitStuck();
  abort();
}

int main(int argc, char **argv) {
  pthread_t thread;
  int status;
  if (!strcmp(argv[1], "thread"))
    pthread_create(&thread, NULL, crashToo, NULL);
  if (!strcmp(argv[1], "fork") && fork() && wait(&status) > 0)
    return WTERMSIG(status);
  enterRuntime();
  if (!strcmp(argv[1], "abort"))
    abort();
  *wild = 1;
}
#endif
