// Frames that a stock controller registers go into the executor's own table:
// exceptions work, though libgcc has never heard of the code.
//
// RUN: %cxx -fPIC -c %s -o %t.o
// RUN: llvm-jitlink --oop-executor=%executor %t.o | FileCheck %s
// RUN: %clangxx -fno-pic -mcmodel=large -c %s -o %t.o
// RUN: llvm-jitlink --oop-executor=%executor %t.o | FileCheck %s
// CHECK: caught 5, executor 1, libgcc 0

#include <cstdio>
#include <dlfcn.h>

static void fail() { throw 5; }

static bool knowsFail(void *Library) {
  void *Bases[3];
  auto Find = (void *(*)(void *, void *))dlsym(Library, "_Unwind_Find_FDE");
  return Find((void *)fail, Bases);
}

int main() {
  try {
    fail();
  } catch (int Number) {
    std::printf("caught %d, executor %d, libgcc %d\n", Number, knowsFail(RTLD_DEFAULT), knowsFail(dlopen("libgcc_s.so.1", RTLD_NOW)));
  }
  std::fflush(stdout);
}
