//===- DefaultLibraries.h - What a JIT finds at first -----------*- C++ -*-===//
///
/// \file
/// The executor needs only libc, and a program names its own libraries. A JIT
/// names none: its code, and ORC's runtime, look g++'s default ones up in the
/// process.
///
/// JIT'd code reaches a library's thread-local variable at a fixed offset, and
/// std::call_once has two in libstdc++. So that is loaded for a small library,
/// StaticTLS.c, which uses one of them in the initial-exec model.
///
/// Assumes that the loader then moves the whole block to static TLS, for good.
/// test/embedding/thread-locals.test checks it.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_EXECUTOR_GLIBC_DEFAULTLIBRARIES_H
#define OUTBOARD_EXECUTOR_GLIBC_DEFAULTLIBRARIES_H

namespace outboard {

/// Opens those of libstdc++, libm and libgcc_s that this machine has.
void openDefaultLibraries();

} // namespace outboard

#endif // OUTBOARD_EXECUTOR_GLIBC_DEFAULTLIBRARIES_H
