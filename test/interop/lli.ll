; RUN: %exits 3 lli --jit-kind=mcjit --remote-mcjit --mcjit-remote-process=%executor %s

@answer = global i32 3

define i32 @main() {
  %value = load i32, ptr @answer
  ret i32 %value
}
