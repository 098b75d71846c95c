// Each way for a program to end runs what it runs natively, and flushes as much.
//
// RUN: %cc -c %s -o %t.o
// RUN: %as_native %t.o -- return | FileCheck %s --check-prefix=FULL
// RUN: %as_native %t.o -- thread | FileCheck %s --check-prefix=FULL
// RUN: %as_native --no-jit %t.o -- constructor | FileCheck %s --check-prefix=FULL
// RUN: %as_native %t.o -- busy | FileCheck %s --check-prefix=FULL
// FULL:      buffered, atexit, destructor
// FULL-NEXT: status 3
//
// RUN: %as_native %t.o -- quick_exit | FileCheck %s --check-prefix=QUICK
// QUICK: {{^}}quick, status 3
// RUN: %as_native %t.o -- _exit | FileCheck %s --check-prefix=BARE
// BARE: {{^}}status 3
// RUN: %as_native --jit-says=pthread_exit %t.o -- pthread_exit | FileCheck %s --check-prefix=LAST
// LAST:      buffered, outlived main, atexit, destructor
// LAST-NEXT: status 0

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void onExit(void) { printf("atexit, "); }
static void onQuickExit(void) { dprintf(1, "quick, "); }
__attribute__((destructor)) static void down(void) { puts("destructor"); }

__attribute__((constructor)) static void up(int Argc, char **Argv) {
  printf("buffered, ");
  atexit(onExit);
  at_quick_exit(onQuickExit);
  if (Argc > 1 && !strcmp(Argv[1], "constructor"))
    exit(3);
}

static void *leave(void *Unused) { exit(3); }

static void *spin(void *Unused) {
  for (;;)
    free(strdup("still running"));
}

static void *outlive(void *Main) {
  pthread_join((pthread_t)Main, NULL);
  printf("outlived main, ");
  return NULL;
}

int main(int Argc, char **Argv) {
  pthread_t Thread;
  if (!strcmp(Argv[1], "thread")) {
    pthread_create(&Thread, NULL, leave, NULL);
    pthread_join(Thread, NULL);
  }
  if (!strcmp(Argv[1], "busy"))
    pthread_create(&Thread, NULL, spin, NULL);
  if (!strcmp(Argv[1], "quick_exit"))
    quick_exit(3);
  if (!strcmp(Argv[1], "_exit"))
    _exit(3);
  if (!strcmp(Argv[1], "pthread_exit")) {
    pthread_create(&Thread, NULL, outlive, (void *)pthread_self());
    pthread_exit(NULL);
  }
  return 3;
}
