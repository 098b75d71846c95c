// RUN: %cc -c %s -o %t.o
// RUN: %ending --each-transport %controller %t.o -- return | FileCheck %s --check-prefix=ORDERLY
// RUN: %ending --each-transport %controller %t.o -- exit | FileCheck %s --check-prefix=ORDERLY
// ORDERLY: status=7 outcome=exited orderly=true exit_code=7 signal=null

// RUN: %ending --each-transport %controller %t.o -- _exit | FileCheck %s --check-prefix=ABRUPT
// RUN: %ending --each-transport %controller %t.o -- replace | FileCheck %s --check-prefix=ABRUPT
// ABRUPT: status=7 outcome=exited orderly=false exit_code=7 signal=null

// A child that holds the channel open hides nothing, and lives on as it would
// natively.
// RUN: %if !guest %{ %ending --each-transport --orphans %controller %t.o -- fork | FileCheck %s --check-prefix=ABRUPT %}

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv) {
  if (!strcmp(argv[1], "return"))
    return 7;
  if (!strcmp(argv[1], "exit"))
    exit(7);
  if (!strcmp(argv[1], "replace"))
    execlp("sh", "sh", "-c", "exit 7", NULL);
  if (!strcmp(argv[1], "fork") && fork() == 0)
    pause();
  _exit(7);
}
