// Ordinary code needs no allowance.

// RUN: %cxx -fopenmp -c %s -o %t.o
// RUN: %controller --sandbox --memory-limit=256M --env=TZ=EST5EDT %t.o -lgomp \
// RUN:   2>&1 | FileCheck %s --implicit-check-not={{.}}
// RUN: %clangxx -fopenmp -c %s -o %t.o
// RUN: %if !guest %{ %controller --sandbox --env=TZ=EST5EDT %t.o -l:libomp.so.5 \
// RUN:   2>&1 | FileCheck %s --implicit-check-not={{.}} %}

#include <ctime>
#include <future>
#include <iomanip>
#include <iostream>
#include <locale>
#include <random>

int main() {
  try {
    std::async(std::launch::async, [] { throw std::range_error("far"); }).get();
  } catch (const std::exception &Caught) {
    std::cout << Caught.what() << "\n";
  }
  // CHECK: far

  std::cout << std::locale("C.UTF-8").name() << "\n";
  // CHECK-NEXT: C.UTF-8

  std::time_t Start = 0;
  std::cout << std::put_time(std::localtime(&Start), "%H %Z") << "\n";
  // CHECK-NEXT: 19 EST

  std::random_device Device("/dev/urandom");
  int Threads = Device() == Device() && Device() == Device();
#pragma omp parallel num_threads(3) reduction(+ : Threads)
  ++Threads;
  std::cout << Threads << " threads\n";
  // CHECK-NEXT: 3 threads
}
