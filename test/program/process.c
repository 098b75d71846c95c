// The program has the process to itself: its first thread and whole stack, its
// descriptors and signals, and children of its own.
//
// UNSUPPORTED: guest
// RUN: %cc -c %s -o %t.o
// RUN: env --ignore-signal=USR1 --block-signal=USR2 %as_native --allow-processes --allow-read=/proc --no-jit %t.o | FileCheck %s
// CHECK:      first thread 1, alone 1, errno 0, descriptors 0
// CHECK-NEXT: ignored 1, blocked 1, SIGSEGV default 1
// CHECK-NEXT: recursed 6000
// CHECK-NEXT: child 7, system 5
// CHECK-NEXT: replaced
// CHECK-NEXT: status 9

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/single_threaded.h>
#include <sys/wait.h>
#include <unistd.h>

static int recurse(int Depth) {
  volatile char Room[1000] = {1};
  return Depth ? recurse(Depth - 1) + Room[0] : 0;
}

static sighandler_t handlerOf(int Signal) {
  struct sigaction Action;
  sigaction(Signal, NULL, &Action);
  return Action.sa_handler;
}

int main(void) {
  int Errno = errno, Open = 0;
  for (int FD = 3; FD < 4096; ++FD)
    Open += fcntl(FD, F_GETFD) >= 0;
  printf("first thread %d, alone %d, errno %d, descriptors %d\n", gettid() == getpid(),
         __libc_single_threaded, Errno, Open);
  sigset_t Mask;
  sigprocmask(SIG_BLOCK, NULL, &Mask);
  printf("ignored %d, blocked %d, SIGSEGV default %d\n", handlerOf(SIGUSR1) == SIG_IGN,
         sigismember(&Mask, SIGUSR2), handlerOf(SIGSEGV) == SIG_DFL);
  printf("recursed %d\n", recurse(6000));

  fflush(stdout);
  if (fork() == 0)
    return 7;
  int Status;
  wait(&Status);
  printf("child %d, system %d\n", WEXITSTATUS(Status), WEXITSTATUS(system("exit 5")));
  fflush(stdout);
  closefrom(3);
  execlp("sh", "sh", "-c", "echo replaced; exit 9", NULL);
}
