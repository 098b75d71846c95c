//===- Exit.h - libc's lists for the end of a process -----------*- C++ -*-===//
///
/// \file
/// Assumes that __cxa_finalize() takes any pointer for an object's handle, and
/// also forgets its fork and quick_exit handlers; that a handler gets the exit
/// status as a second argument; that the loader's own is on the same list; and
/// that every open stream is on the list at _IO_list_all, which _IO_list_lock()
/// guards. unittests/Executor/Glibc checks it.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_EXECUTOR_GLIBC_EXIT_H
#define OUTBOARD_EXECUTOR_GLIBC_EXIT_H

#include <functional>

namespace outboard {

/// Has exit() call a function, for as long as this exists.
class ExitHook {
public:
  explicit ExitHook(std::function<void(int Status)> Run);
  ExitHook(const ExitHook &) = delete;
  ~ExitHook();

private:
  std::function<void(int Status)> Run;
};

/// Drops the fork and quick_exit handlers that were registered under \p Handle.
void dropLibcHandlers(void *Handle);

/// Runs what exit() would, up to the flushing of streams.
void runLibcHandlers();

/// Unlike fflush(), this doesn't wait for a thread that is blocked in stdio.
void flushStreamsWithoutLocking();

/// For a process that is to go on: flushes the output of each stream that no
/// other thread has locked.
void flushIdleStreams();

} // namespace outboard

#endif // OUTBOARD_EXECUTOR_GLIBC_EXIT_H
