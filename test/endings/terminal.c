// RUN: %cc -c %s -o %t.o
// RUN: %python %inputs/terminal.py %controller %t.o -- | FileCheck %s --match-full-lines
// CHECK: stopped
// CHECK-NEXT: end of input: 4
// CHECK-NEXT: resumed to exit: 4
// CHECK-NEXT: interrupt: 130 False False
// CHECK-NEXT: closed pipe: 141 False

#include <stdio.h>

int main(int argc, char **argv) {
  do
    puts("ready");
  while (argc > 1);
  for (char line[100]; fgets(line, sizeof line, stdin);)
    printf("got %s", line);
  return 4;
}
