// Each runtime has started its threads before the checkpoint, and works after it:
// in the same process, in a restored one and in a branch.
//
// DEFINE: %{steps} = call=setUp call=team checkpoint=a call=team restore=a \
// DEFINE:   call=team checkpoint=b branch=a,team restore=b call=team
// RUN: %cc -c -fopenmp %s -o %t.gnu.o
// RUN: %jit library=libgomp.so.1 %t.gnu.o %{steps} 2>&1 | FileCheck %s
// RUN: %clang -c -fopenmp %s -o %t.llvm.o
// RUN: %if !guest %{ %jit library=libomp.so.5 %t.llvm.o %{steps} 2>&1 | FileCheck %s %}
//
// The same, with a runtime that was loaded after an earlier checkpoint.
//
// RUN: %jit checkpoint=z library=libgomp.so.1 %t.gnu.o call=setUp call=team \
// RUN:   restore=z %{steps} 2>&1 | tail -n +3 | FileCheck %s
// RUN: %if !guest %{ %jit checkpoint=z library=libomp.so.5 %t.llvm.o call=setUp call=team \
// RUN:   restore=z %{steps} 2>&1 | tail -n +3 | FileCheck %s %}
//
// CHECK:      setUp = 0
// CHECK-NEXT: team = 5
// CHECK-NEXT: team = 5
// CHECK-NEXT: team = 5
// CHECK-NEXT: team = 5 in a branch
// CHECK-NEXT: team = 5
// CHECK-NEXT: outcome exited

void omp_set_num_threads(int);

int setUp(void) {
  omp_set_num_threads(5);
  return 0;
}

int team(void) {
  int Threads = 0;
#pragma omp parallel reduction(+ : Threads)
  ++Threads;
  return Threads;
}
