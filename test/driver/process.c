// RUN: %cc -c %s -o %t.o
// RUN: rm -rf '%t dir' && mkdir '%t dir'
// RUN: cpu=$(sed -n 's/^Cpus_allowed_list:\s*\([0-9]*\).*/\1/p' /proc/self/status)
// RUN: env KEPT=1 GONE=2 %controller %t.o --env=ADDED=a=b --unset-env GONE --chdir='%t dir' \
// RUN:   --cpus=$cpu --nice=40 | FileCheck %s
// CHECK: KEPT=1 ADDED=a=b GONE=(null)
// CHECK-NEXT: .tmp dir cpus=1 nice=19

// A response file may have quotes, Windows line ends and a byte-order mark. The
// program's own arguments are not expanded.
// RUN: printf '\357\273\277"%%s"\r\n--env "ADDED=two words"\r\n' %t.o > %t.rsp
// RUN: %controller @%t.rsp -- @%t.rsp | FileCheck %s --check-prefix=RESPONSE
// RESPONSE: ADDED=two words
// RESPONSE: argument @{{.*}}.rsp

// RUN: echo "%t.o -- ''" > %t.rsp
// RUN: %controller @%t.rsp | grep -x 'argument '

// The ring is a file as far as this limit goes, so the session does without it.
// RUN: (ulimit -f 100; %controller %t.o > /dev/null)
// RUN: env -i %controller --via=env %t.o > /dev/null
// RUN: (cd %bin; ./controller --exec=executor %t.o > /dev/null)

// Nothing that the controller hands its executor shows.
// RUN: %controller --entry=printEnvironment %t.o | not grep -e OUTBOARD_ -e GLIBC_TUNABLES

// The report has the program's own figures.
// RUN: %controller %t.o --report=%t.json > /dev/null
// RUN: FileCheck %s --check-prefix=REPORT < %t.json
// REPORT: "version": 1,
// REPORT: "message": null,
// REPORT: "backtrace": [],
// REPORT: "wall_seconds": {{[0-9]+\.[0-9]+}},
// REPORT: "cpu_seconds": {{[0-9]+\.[0-9]+}},
// REPORT: "max_rss_bytes": {{[1-9][0-9]+}}

#define _GNU_SOURCE
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

__thread char needsStaticTLS[100000];

int printEnvironment(void) {
  for (char **entry = environ; *entry; ++entry)
    puts(*entry);
  return 0;
}

int main(int argc, char **argv) {
  cpu_set_t cpus;
  sched_getaffinity(0, sizeof cpus, &cpus);
  printf("KEPT=%s ADDED=%s GONE=%s\n", getenv("KEPT"), getenv("ADDED"), getenv("GONE"));
  printf("%s cpus=%d nice=%d\n", getcwd(NULL, 0), CPU_COUNT(&cpus), nice(0));
  if (argc > 1)
    printf("argument %s\n", argv[1]);
  return 0;
}
