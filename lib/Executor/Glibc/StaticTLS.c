//===- StaticTLS.c - Fixing libstdc++'s thread-local block ----------------===//
///
/// \file
/// This becomes a library of its own; see DefaultLibraries.h.
///
//===----------------------------------------------------------------------===//

extern __thread __attribute__((tls_model("initial-exec"))) void *
    OnceCallable __asm__("_ZSt15__once_callable");

void *findOnceCallable(void) { return &OnceCallable; }
