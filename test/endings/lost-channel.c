// A program may close every descriptor and reuse the numbers. It runs on past the
// time that an executor gets to follow its channel, and no Hangup lands in its
// files.
// RUN: %cc -c %s -o %t.o
// RUN: %ending %controller --transport=pipe --kill-after=1ms %t.o -- %t.file | FileCheck %s
// RUN: count 0 < %t.file
// CHECK: status=5 outcome=exited orderly=false

#define _GNU_SOURCE
#include <fcntl.h>
#include <unistd.h>

int main(int argc, char **argv) {
  closefrom(3);
  int file = open(argv[1], O_WRONLY | O_CREAT | O_TRUNC, 0600);
  for (int fd = file + 1; fd < 1024; ++fd)
    dup2(file, fd);
  usleep(600000);
  return 5;
}
