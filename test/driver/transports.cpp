// RUN: %cxx -c %s -o %t.o
// DEFINE: %{run} = echo 20 | %exits 3 %controller --exec=%executor %t.o
// RUN: %{run} -- 'a b' '' 2>&1 | FileCheck %s --match-full-lines
// RUN: %{run} --transport=shm -- 'a b' '' 2>&1 | FileCheck %s --match-full-lines
// RUN: %{run} --transport=socket -- 'a b' '' 2>&1 | FileCheck %s --match-full-lines
// RUN: %{run} --transport pipe -- 'a b' '' 2>&1 | FileCheck %s --match-full-lines
// CHECK: constructed
// CHECK-NEXT: [{{.*}}transports.cpp.tmp.o][a b][]
// CHECK-NEXT: caught 21
// CHECK-NEXT: atexit
// CHECK-NEXT: destroyed
// CHECK-NOT: {{.}}

// RUN: %{run} --trace 2>&1 >/dev/null | FileCheck %s --check-prefix=TRACE
// TRACE: trace: recv Setup seq=0 target=0x0 size={{[0-9]+}}
// TRACE-NEXT: trace: send CallWrapper seq=0 target=0x{{[0-9a-f]+}} size=56
// TRACE-NEXT: trace: recv Result seq=0
// TRACE: trace: recv Hangup seq=0 target=0x0 size=33

#include <cstdlib>
#include <iostream>
#include <stdexcept>

static struct Announcer {
  Announcer() { std::cout << "constructed\n"; }
  ~Announcer() { std::cout << "destroyed\n"; }
} announcer;

int main(int argc, char **argv) {
  std::atexit([] { std::cout << "atexit\n"; });
  for (int i = 0; i != argc; ++i)
    std::cout << '[' << argv[i] << ']';
  try {
    int number;
    std::cin >> number;
    throw std::runtime_error(std::to_string(number + 1));
  } catch (const std::exception &caught) {
    std::cerr << "\ncaught " << caught.what() << '\n';
  }
  return 3;
}
