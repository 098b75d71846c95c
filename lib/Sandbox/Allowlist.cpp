//===- Allowlist.cpp - The calls that need no decision --------------------===//
///
/// \file
/// A program of the build's, which prints the seccomp filters for Filter.cpp. A
/// call that isn't allowed here waits for the keeper; see Decisions.cpp.
///
/// libseccomp takes longer to compile a filter than an executor does to start,
/// so that is done once, here.
///
//===----------------------------------------------------------------------===//

#include <cstdio>
#include <cstdlib>
#include <fcntl.h>
#include <initializer_list>
#include <linux/filter.h>
#include <netinet/in.h>
#include <sched.h>
#include <seccomp.h>
#include <sstream>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static void require(bool Worked, const std::string &What) {
  if (Worked)
    return;
  std::fprintf(stderr, "error: libseccomp failed on %s\n", What.c_str());
  std::exit(1);
}

// The kernel ignores the top half of an int. So a condition says only what an
// argument must be, and never what it mustn't.
static scmp_arg_cmp is(unsigned Argument, uint64_t Value) {
  return {Argument, SCMP_CMP_EQ, Value, 0};
}
static scmp_arg_cmp masked(unsigned Argument, uint64_t Mask, uint64_t Value) {
  return {Argument, SCMP_CMP_MASKED_EQ, Mask, Value};
}
static scmp_arg_cmp lacks(unsigned Argument, uint64_t Bits) {
  return masked(Argument, Bits, 0);
}

static scmp_filter_ctx Filter;

static void allow(const char *Names,
                  std::initializer_list<scmp_arg_cmp> Conditions = {}) {
  std::istringstream Words(Names);
  for (std::string Name; Words >> Name;)
    require(seccomp_rule_add_array(Filter, SCMP_ACT_ALLOW,
                                   seccomp_syscall_resolve_name(Name.c_str()),
                                   Conditions.size(), Conditions.begin()) == 0,
            Name);
}

/// Landlock decides about the paths. splice() and its kin are left out, as they
/// can wait with a pipe locked, and so hold up whoever else uses it.
static void allowFiles() {
  allow("read write readv writev pread64 pwrite64 preadv pwritev preadv2 "
        "pwritev2 lseek close close_range dup dup2 dup3 pipe pipe2 "
        "copy_file_range fsync fdatasync sync_file_range fadvise64 "
        "readahead ftruncate fallocate flock getdents getdents64 stat fstat "
        "lstat newfstatat statx statfs fstatfs access faccessat faccessat2 "
        "readlink readlinkat getcwd chdir fchdir umask mkdir mkdirat rmdir "
        "unlink unlinkat rename renameat renameat2 link linkat symlink "
        "symlinkat");
  constexpr uint64_t SetID = S_ISUID | S_ISGID;
  allow("creat mknod", {lacks(1, SetID)});
  allow("mknodat", {lacks(2, SetID)});
  // It would let the right to read truncate, and a fourth mode open anything.
  for (auto [Name, Flags] : {std::pair("open", 1U), std::pair("openat", 2U)}) {
    allow(Name, {masked(Flags, O_ACCMODE | O_TRUNC, O_RDONLY),
                 lacks(Flags + 1, SetID)});
    for (int Mode : {O_WRONLY, O_RDWR})
      allow(Name, {masked(Flags, O_ACCMODE, Mode), lacks(Flags + 1, SetID)});
  }

  for (int Command :
       {F_DUPFD, F_DUPFD_CLOEXEC, F_GETFD, F_SETFD, F_GETFL, F_GETLK, F_SETLK,
        F_SETLKW, F_OFD_GETLK, F_OFD_SETLK, F_OFD_SETLKW, F_GETPIPE_SZ,
        F_SETPIPE_SZ, F_GET_SEALS, F_ADD_SEALS})
    allow("fcntl", {is(1, Command)});
  // On a terminal, that flag would signal the whole job.
  allow("fcntl", {is(1, F_SETFL), lacks(2, O_ASYNC)});
  constexpr uint32_t GetTermios2 = 0x802c542a;
  allow("ioctl", {masked(1, UINT32_MAX, GetTermios2)});
  for (int Request :
       {TCGETS, TIOCGWINSZ, TIOCGPGRP, FIONREAD, FIONBIO, FIOCLEX, FIONCLEX})
    allow("ioctl", {is(1, Request)});

  allow("poll ppoll select pselect6 epoll_create epoll_create1 epoll_ctl "
        "epoll_wait epoll_pwait epoll_pwait2 eventfd eventfd2");
}

static constexpr uint64_t NotForAnyClone =
    CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC |
    CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNET | CLONE_PARENT | CLONE_PTRACE;

static void allowOwnProcess() {
  allow("brk munmap mremap mprotect madvise msync mincore mlock mlock2 munlock "
        "mlockall munlockall membarrier mbind get_mempolicy set_mempolicy "
        "pkey_alloc pkey_free pkey_mprotect shmdt");
  allow("mmap", {lacks(3, MAP_SHARED)});
  allow("mmap", {lacks(3, MAP_ANONYMOUS)});

  allow("clone", {masked(0, NotForAnyClone | CLONE_THREAD, CLONE_THREAD)});
  allow("futex set_robust_list set_tid_address rseq arch_prctl sched_yield "
        "exit exit_group wait4 waitid setsid");
  allow("rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending rt_sigsuspend "
        "rt_sigtimedwait sigaltstack signalfd signalfd4 pause restart_syscall");
  allow("time times gettimeofday clock_gettime clock_getres nanosleep "
        "clock_nanosleep alarm getitimer setitimer timer_create timer_delete "
        "timer_gettime timer_settime timer_getoverrun timerfd_create "
        "timerfd_gettime timerfd_settime getrandom");
  allow("getpid getppid gettid getpgrp getpgid getsid getuid geteuid getgid "
        "getegid getresuid getresgid getgroups capget uname sysinfo getcpu "
        "getrusage getrlimit getpriority sched_getaffinity "
        "sched_getparam sched_getscheduler sched_getattr "
        "sched_get_priority_min sched_get_priority_max");
  allow("sched_setparam sched_setscheduler", {is(0, 0)});
  // Any limit may be read, and any set but that on CPU time.
  static_assert(RLIMIT_CPU == 0 && RLIMIT_NLIMITS <= 16);
  allow("prlimit64", {is(0, 0), is(2, 0)});
  for (uint64_t Bit : {1, 2, 4, 8}) {
    allow("setrlimit", {masked(0, Bit, Bit)});
    allow("prlimit64", {is(0, 0), masked(1, Bit, Bit)});
  }
  allow("setpriority", {is(0, PRIO_PROCESS), is(1, 0)});
  allow("setpgid", {is(0, 0), is(1, 0)});
  for (int Option :
       {PR_GET_NAME, PR_SET_NAME, PR_GET_DUMPABLE, PR_GET_PDEATHSIG,
        PR_SET_PDEATHSIG, PR_GET_TIMERSLACK, PR_SET_TIMERSLACK,
        PR_GET_NO_NEW_PRIVS, PR_SET_NO_NEW_PRIVS, PR_CAPBSET_READ})
    allow("prctl", {is(0, Option)});
  allow("prctl", {is(0, PR_SET_DUMPABLE), is(1, 1)});
  // These can only take rights away.
  allow("landlock_create_ruleset landlock_add_rule");
  allow("landlock_restrict_self", {is(1, 0)});
}

static scmp_arg_cmp hasSocketType(int Type) {
  return masked(1, ~uint32_t(SOCK_CLOEXEC | SOCK_NONBLOCK), Type);
}

/// A pair of datagram sockets could send to any address.
static void allowSocketPairs() {
  for (int Type : {SOCK_STREAM, SOCK_SEQPACKET})
    allow("socketpair", {is(0, AF_UNIX), hasSocketType(Type)});
  allow("sendto sendmsg sendmmsg recvfrom recvmsg recvmmsg shutdown "
        "getsockname getpeername getsockopt");
}

static void allowNetwork() {
  for (int Family : {AF_INET, AF_INET6})
    for (auto [Type, Protocol] : {std::pair(SOCK_STREAM, IPPROTO_TCP),
                                  std::pair(SOCK_DGRAM, IPPROTO_UDP)})
      for (int Named : {0, int(Protocol)})
        allow("socket", {is(0, Family), hasSocketType(Type), is(2, Named)});
  allow("connect bind listen accept accept4");
}

static void allowProcesses() {
  allow("fork vfork execve execveat");
  allow("clone", {lacks(0, NotForAnyClone | CLONE_THREAD)});
}

static void printFilter(bool HasNetwork, bool HasProcesses) {
  Filter = seccomp_init(SCMP_ACT_NOTIFY);
  constexpr unsigned AsBinaryTree = 2;
  require(
      Filter &&
          seccomp_attr_set(Filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_NOTIFY) ==
              0 &&
          seccomp_attr_set(Filter, SCMP_FLTATR_CTL_OPTIMIZE, AsBinaryTree) == 0,
      "a new filter");
  allowFiles();
  allowOwnProcess();
  allowSocketPairs();
  if (HasNetwork)
    allowNetwork();
  if (HasProcesses)
    allowProcesses();

  int File = ::memfd_create("filter", 0);
  require(seccomp_export_bpf(Filter, File) == 0 &&
              ::lseek(File, 0, SEEK_SET) == 0,
          "the export");
  seccomp_release(Filter);
  std::printf("static constexpr sock_filter Filter%d%d[] = {\n", HasNetwork,
              HasProcesses);
  for (sock_filter Step; ::read(File, &Step, sizeof(Step)) > 0;)
    std::printf("{%u, %u, %u, %u},\n", Step.code, Step.jt, Step.jf, Step.k);
  std::puts("};");
}

int main() {
  // What the building machine's kernel has doesn't matter.
  constexpr unsigned LevelWithNotifications = 5;
  require(seccomp_api_set(LevelWithNotifications) == 0, "its API level");
  for (bool HasNetwork : {false, true})
    for (bool HasProcesses : {false, true})
      printFilter(HasNetwork, HasProcesses);

  std::printf("static constexpr uint32_t OwnABI = %u;\n",
              seccomp_arch_native());
  std::puts("static constexpr char SyscallNames[][32] = {");
  for (int Number = 0; Number != 512; ++Number) {
    char *Name = seccomp_syscall_resolve_num_arch(SCMP_ARCH_NATIVE, Number);
    std::printf("\"%s\",\n", Name ? Name : "");
    std::free(Name);
  }
  std::puts("};");
}
