// Does one thing, named by its first argument. A mode that lasts first prints a
// line with the pids that are to be gone when it has been ended.

#define _GNU_SOURCE
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

static char Block[65536];

static void announce(pid_t Other) {
  printf("%d %d\n", getpid(), Other ? Other : getpid());
  fflush(stdout);
}

static int copyInput(int AlsoToStderr) {
  for (ssize_t Size; (Size = read(0, Block, sizeof(Block))) > 0;) {
    fwrite(Block, 1, Size, stdout);
    fflush(stdout);
    if (AlsoToStderr)
      fwrite(Block, 1, Size, stderr);
  }
  return 0;
}

// Leaves a descendant that has done its best to get away.
static pid_t forkStray(void) {
  int Ready[2];
  if (pipe(Ready) != 0)
    abort();
  pid_t Child = fork();
  if (Child == 0) {
    setsid();
    signal(SIGTERM, SIG_IGN);
    close(Ready[1]);
    for (;;)
      pause();
  }
  close(Ready[1]);
  return read(Ready[0], Block, 1) == 0 ? Child : -1;
}

__attribute__((noinline)) void crashHere(volatile int *Where) { *Where = 1; }

__attribute__((noinline)) void spinHere(void) {
  for (volatile int Turns = 0;; ++Turns)
    ;
}

static int reportSignals(void) {
  sigset_t Set;
  sigemptyset(&Set);
  for (int Signal = SIGHUP; Signal <= SIGTERM; ++Signal)
    sigaddset(&Set, Signal);
  sigprocmask(SIG_BLOCK, &Set, NULL);
  announce(0);
  for (int Signal = 0; Signal != SIGTERM && sigwait(&Set, &Signal) == 0;) {
    printf("SIG%s\n", sigabbrev_np(Signal));
    fflush(stdout);
  }
  return 7;
}

static int describeProcess(void) {
  struct rlimit Data;
  cpu_set_t CPUs;
  getrlimit(RLIMIT_DATA, &Data);
  sched_getaffinity(0, sizeof(CPUs), &CPUs);
  printf("cwd=%s\n", getcwd(Block, sizeof(Block)));
  printf("data=%ld\ncpus=%d\n", (long)Data.rlim_cur, CPU_COUNT(&CPUs));
  printf("nice=%d\n", getpriority(PRIO_PROCESS, 0));
  printf("ignores_sigint=%d\n", signal(SIGINT, SIG_DFL) == SIG_IGN);
  for (char **Entry = environ; *Entry; ++Entry)
    if (!strchr(*Entry, '\n'))
      puts(*Entry);
  return 0;
}

// Relies on stdio's buffering at a terminal: it never flushes.
static int converse(void) {
  struct winsize Size = {0};
  ioctl(1, TIOCGWINSZ, &Size);
  printf("%d columns\n", Size.ws_col);
  while (printf("name? "), fgets(Block, sizeof(Block), stdin))
    printf("hello, %s", Block);
  return 5;
}

int main(int Count, char **Arguments) {
  const char *Mode = Arguments[1];
  long Number = Count > 2 ? atol(Arguments[2]) : 0;
  if (!strcmp(Mode, "exit"))
    return printf("exit %ld\n", Number), Number;
  if (!strcmp(Mode, "cat"))
    return copyInput(0);
  if (!strcmp(Mode, "tee"))
    return copyInput(1);
  if (!strcmp(Mode, "echo"))
    return announce(0), copyInput(0);
  if (!strcmp(Mode, "close"))
    return close(1), copyInput(0);
  if (!strcmp(Mode, "crash"))
    return announce(0), crashHere((int *)16), 0;
  if (!strcmp(Mode, "spin"))
    return announce(forkStray()), spinHere(), 0;
  if (!strcmp(Mode, "wait"))
    for (announce(forkStray());;)
      pause();
  if (!strcmp(Mode, "abandon"))
    return announce(forkStray()), 3;
  if (!strcmp(Mode, "signals"))
    return reportSignals();
  if (!strcmp(Mode, "describe"))
    return describeProcess();
  if (!strcmp(Mode, "converse"))
    return converse();
  if (!strcmp(Mode, "alternate")) {
    for (long Line = 0; Line != Number; ++Line)
      dprintf(1 + Line % 2, "%ld\n", Line);
    return 0;
  }
  // Number blocks of zeros, or with none given, blocks for ever.
  if (!strcmp(Mode, "flood")) {
    announce(0);
    do
      fwrite(Block, 1, sizeof(Block), stdout);
    while (--Number);
    return 0;
  }
  abort();
}
