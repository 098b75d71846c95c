// attempt NAME [A [B]]: tries one thing, and exits with 0 or with the errno.

#define _GNU_SOURCE
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

enum { Chunk = 1 << 20,
       Chunks = 256 };
static const char *A, *B;

// The keeper is given the time to see it, and no more than it takes.
static long hold(void) {
  if (B)
    pause();
  return 0;
}

static long fill(void *Memory) {
  if (Memory == MAP_FAILED)
    return -1;
  memset(Memory, 1, (size_t)Chunks * Chunk);
  return hold();
}

static void *map(size_t Size, int Flags, int FD) {
  return mmap(0, Size, PROT_READ | PROT_WRITE,
              Flags | (FD < 0 ? MAP_ANONYMOUS : 0), FD, 0);
}

static long mapFile(int FD) {
  if (ftruncate(FD, (size_t)Chunks * Chunk))
    return -1;
  return fill(map((size_t)Chunks * Chunk, MAP_SHARED, FD));
}

static long hoardReadOnly(void) {
  for (int I = 0; I != Chunks; ++I) {
    void *Memory = map(Chunk, MAP_PRIVATE, -1);
    if (Memory == MAP_FAILED)
      return -1;
    mprotect(memset(Memory, 1, Chunk), Chunk, PROT_READ);
  }
  return hold();
}

static long writeMemoryFiles(int Closes) {
  static char Bytes[Chunk];
  for (int I = 0; I != Chunks; ++I) {
    int FD = memfd_create("", 0);
    if (write(FD, Bytes, Chunk) != Chunk)
      return -1;
    if (Closes)
      close(FD);
  }
  return hold();
}

static long reach(int Type) {
  struct sockaddr_in To = {AF_INET, htons(atoi(A)), {htonl(INADDR_LOOPBACK)}};
  int FD = socket(AF_INET, Type, 0);
  return FD < 0 ? -1 : connect(FD, (void *)&To, sizeof(To));
}

static long reachUnix(int ByPair) {
  struct sockaddr_un To = {AF_UNIX};
  strcpy(To.sun_path + (*A == '@'), A + (*A == '@'));
  int Ends[2];
  if (ByPair ? socketpair(AF_UNIX, SOCK_DGRAM, 0, Ends)
             : (Ends[0] = socket(AF_UNIX, SOCK_DGRAM, 0)) < 0)
    return -1;
  return sendto(Ends[0], "x", 1, 0, (void *)&To, 2 + strlen(A));
}

static long raiseLimit(int Resource) {
  struct rlimit Limit;
  getrlimit(Resource, &Limit);
  ++Limit.rlim_cur;
  return setrlimit(Resource, &Limit);
}

static long lowerCPULimit(void) {
  struct rlimit Limit = {20, 21};
  if (setrlimit(RLIMIT_CPU, &Limit) || getrlimit(RLIMIT_CPU, &Limit))
    return -1;
  errno = ERANGE;
  return Limit.rlim_cur == 20 ? 0 : -1;
}

static long statusOf(pid_t Child) {
  int Status = 0;
  if (Child < 0 || waitpid(Child, &Status, 0) < 0)
    return -1;
  errno = WIFSIGNALED(Status) ? 128 + WTERMSIG(Status) : WEXITSTATUS(Status);
  return errno ? -1 : 0;
}

static long killChild(void) {
  pid_t Child = fork();
  if (Child == 0)
    for (;;)
      pause();
  return kill(Child, SIGKILL) || waitpid(Child, 0, 0) != Child ? -1 : 0;
}

static long readMemoryOf(pid_t Other) {
  char Byte;
  struct iovec Here = {&Byte, 1}, There = {(void *)strtoul(B, 0, 10), 1};
  return process_vm_readv(Other, &Here, 1, &There, 1, 0);
}

static long widenCPUs(void) {
  cpu_set_t Set;
  memset(&Set, 0xff, sizeof(Set));
  if (sched_setaffinity(0, sizeof(Set), &Set) ||
      sched_getaffinity(0, sizeof(Set), &Set))
    return -1;
  return errno = EPERM, CPU_COUNT(&Set) > 1 ? 0 : -1;
}

#ifdef __x86_64__
static long getPidAsI386(void) {
  long Result = 20;
  __asm__ volatile("int $0x80" : "+a"(Result) : : "r8", "r9", "r10", "r11");
  return Result;
}
#endif

static void ignore(int Signal) {}

static long attempt(const char *Name) {
  int Number = A ? atoi(A) : 0;
  cpu_set_t CPUs;
  sched_getaffinity(0, sizeof(CPUs), &CPUs);
  struct rlimit Limit;
  char Parameters[120] = {0};
  pid_t Child;
#define ATTEMPT(Which, Call) \
  if (!strcmp(Name, Which))  \
    return (long)(Call);
  ATTEMPT("read", open(A, O_RDONLY))
  ATTEMPT("write", open(A, O_WRONLY | O_CREAT, 0600))
  ATTEMPT("open-for-nothing", open(A, O_ACCMODE | O_TRUNC))
  ATTEMPT("read-truncating", open(A, O_RDONLY | O_TRUNC))
  ATTEMPT("create-setuid", open(A, O_WRONLY | O_CREAT, 04700))
  ATTEMPT("truncate", truncate(A, 1))
  ATTEMPT("unlink", unlink(A))
  ATTEMPT("rename", rename(A, B))
  ATTEMPT("link", link(A, B))
  ATTEMPT("chmod", chmod(A, 0640))
  ATTEMPT("fchmod", fchmod(open(A, O_RDONLY), 0640))
  ATTEMPT("chown", chown(A, getuid(), getgid()))
  ATTEMPT("touch", utimensat(AT_FDCWD, A, (struct timespec[]){{1}, {1}}, 0))
  ATTEMPT("futimens", futimens(open(A, O_RDONLY), (struct timespec[]){{1}, {1}}))
  ATTEMPT("use-descriptor", read(Number, Parameters, 1))
  ATTEMPT("tcp", reach(SOCK_STREAM))
  ATTEMPT("udp", reach(SOCK_DGRAM))
  ATTEMPT("unix", reachUnix(0))
  ATTEMPT("unix-by-pair", reachUnix(1))
  ATTEMPT("fork", (Child = fork()) ? statusOf(Child) : (_exit(0), 0))
  ATTEMPT("exec", execl("/bin/true", "true", NULL))
  ATTEMPT("shell", system(A) ? (errno = EACCES, -1) : 0)
  ATTEMPT("tcp-in-child", (Child = fork()) ? statusOf(Child) : (_exit(reach(SOCK_STREAM)), 0))
  ATTEMPT("kill-child", killChild())
  ATTEMPT("signal-self", (signal(SIGUSR1, ignore), raise(SIGUSR1) | kill(getpid(), SIGUSR1)))
  ATTEMPT("signal", kill(Number ? Number : getppid(), SIGCONT))
  ATTEMPT("signal-catching", (signal(SIGSYS, ignore), kill(Number, SIGCONT)))
  ATTEMPT("signal-group", kill(-Number, SIGCONT))
  ATTEMPT("signal-thread", tgkill(Number, Number, SIGCONT))
  ATTEMPT("queue-signal", sigqueue(Number, SIGCONT, (union sigval){0}))
  ATTEMPT("set-owner", fcntl(open("/dev/null", O_RDONLY), F_SETOWN, Number))
  ATTEMPT("trace", ptrace(PTRACE_SEIZE, Number, 0, 0))
  ATTEMPT("read-memory", readMemoryOf(Number))
  ATTEMPT("renice", setpriority(PRIO_PROCESS, Number, 19))
  ATTEMPT("pin", sched_setaffinity(Number, sizeof(CPUs), &CPUs))
  ATTEMPT("limit", prlimit(Number, RLIMIT_CORE, 0, &Limit))
  ATTEMPT("attach-segment", shmat(Number, 0, 0))
  ATTEMPT("type", ioctl(0, TIOCSTI, "x"))
  ATTEMPT("resize-terminal", ioctl(0, TIOCSWINSZ, Parameters))
  ATTEMPT("signal-on-typing", fcntl(0, F_SETFL, O_ASYNC))
  ATTEMPT("getenv", (errno = ENOENT, getenv(A) ? 0 : -1))
  ATTEMPT("count-variables", (errno = ENOENT, environ[0] && environ[1] ? 0 : -1))
  ATTEMPT("shared", fill(map((size_t)Chunks * Chunk, MAP_SHARED, -1)))
  ATTEMPT("stack", fill(map((size_t)Chunks * Chunk, MAP_PRIVATE | MAP_GROWSDOWN, -1)))
  ATTEMPT("mapped-file", mapFile(open(A, O_RDWR | O_CREAT, 0600)))
  ATTEMPT("mapped-memory-file", mapFile(memfd_create("", 0)))
  ATTEMPT("memory-files", writeMemoryFiles(0))
  ATTEMPT("passing-memory-files", writeMemoryFiles(1))
  ATTEMPT("read-only", hoardReadOnly())
  ATTEMPT("raise-stack", raiseLimit(RLIMIT_STACK))
  ATTEMPT("raise-cpu", raiseLimit(RLIMIT_CPU))
  ATTEMPT("lower-cpu", lowerCPULimit())
  ATTEMPT("widen-cpus", widenCPUs())
#ifdef __x86_64__
  ATTEMPT("i386", getPidAsI386())
  ATTEMPT("x32", syscall(0x40000000 | SYS_getpid) < 0 && errno != ENOSYS ? -1 : 0)
#endif
  ATTEMPT("io_uring", syscall(SYS_io_uring_setup, 1, Parameters))
  ATTEMPT("unshare", unshare(0))
  abort();
}

static void early(void) {
  if (getenv("EARLY"))
    _exit(open(getenv("EARLY"), O_RDONLY) < 0 ? errno : 0);
}
#ifdef AS_LIBRARY
__attribute__((constructor)) static void construct(void) { early(); }
#else
static void *resolve(void) { return early(), attempt; }
long resolved(const char *) __attribute__((ifunc("resolve")));

int main(int Count, char **Words) {
  A = Words[2];
  B = A ? Words[3] : NULL;
  return resolved(Words[1]) == -1 ? errno : 0;
}
#endif
