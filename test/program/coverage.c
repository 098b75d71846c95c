// The runtime that --coverage needs is found, and writes its counts at exit.
//
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: %cc --coverage -c %s -o gnu.o && %controller gnu.o
// RUN: gcov -t gnu.o | FileCheck %s
// RUN: %if !guest %{ %clang --coverage -c %s -o llvm.o && %controller llvm.o %}
// RUN: %if !guest %{ llvm-cov gcov -t llvm.o | FileCheck %s %}
// RUN: rm *.gcda && %confined --allow-write=. gnu.o
// RUN: %if !guest %{ %confined --allow-write=. llvm.o %}
// RUN: gcov -t gnu.o | FileCheck %s
// RUN: %if !guest %{ llvm-cov gcov -t llvm.o | FileCheck %s %}

int main(void) {
  int Total = 0;
  for (int I = 0; I < 5; ++I)
    Total += I; // CHECK: {{^ *}}5: [[#@LINE]]:
  return Total - 10;
}
