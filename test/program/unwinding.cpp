// Exceptions pass through libc and come out of libstdc++, whether that is shared
// or static. Cancellation and pthread_exit unwind too.
//
// RUN: %cxx -c %s -o %t.o
// RUN: %as_native --jit-says=pthread_exit %t.o | FileCheck %s
// RUN: %as_native --jit-says=pthread_exit %t.o -l:libstdc++.a | FileCheck %s
// RUN: %as_native --jit-says=pthread_exit %t.o -l:libstdc++.a -l:libgcc_eh.a | FileCheck %s --check-prefix=THROWN
// RUN: %as_native --jit-says=pthread_exit --with='clang -O2' %s | FileCheck %s
// THROWN:     caught stoi
// CHECK:      caught from qsort
// CHECK-NEXT: caught stoi
// CHECK-NEXT: caught std::bad_alloc
// CHECK-NEXT: unwound cancelled thread
// CHECK-NEXT: unwound main
// CHECK-NEXT: status 0

#include <cstdio>
#include <cstdlib>
#include <pthread.h>
#include <stdexcept>
#include <string>
#include <unistd.h>

struct Guard {
  const char *Name;
  ~Guard() { std::printf("unwound %s\n", Name); }
};

static void *block(void *) {
  Guard Held = {"cancelled thread"};
  for (;;)
    pause();
}

template <typename Fn>
static void attempt(Fn Work) {
  try {
    Work();
  } catch (const std::exception &Error) {
    std::printf("caught %s\n", Error.what());
    std::fflush(stdout);
  }
}

int main() {
  attempt([] {
    int Items[2] = {};
    std::qsort(Items, 2, sizeof(int), [](const void *, const void *) -> int {
      throw std::runtime_error("from qsort");
    });
  });
  attempt([] { std::stoi("no number"); });
  attempt([] { std::printf("%p", ::operator new(size_t(1) << 60)); });

  pthread_t Thread;
  pthread_create(&Thread, nullptr, block, nullptr);
  pthread_cancel(Thread);
  pthread_join(Thread, nullptr);
  Guard Held = {"main"};
  pthread_exit(nullptr);
}
