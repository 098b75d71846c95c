//===- Exit.cpp - libc's lists for the end of a process -------------------===//

#include "Executor/Glibc/Exit.h"

#include <cstdio>
#include <cxxabi.h>
#include <stdio_ext.h>

// NOLINTBEGIN(readability-identifier-naming)
extern "C" FILE *_IO_list_all;
extern "C" void _IO_list_lock();
extern "C" void _IO_list_unlock();
// NOLINTEND(readability-identifier-naming)

namespace outboard {

ExitHook::ExitHook(std::function<void(int)> Run) : Run(std::move(Run)) {
  void (*Handler)(void *, int) = [](void *Self, int Status) {
    static_cast<ExitHook *>(Self)->Run(Status);
  };
  abi::__cxa_atexit(
      reinterpret_cast<void (*)(void *)>(reinterpret_cast<void (*)()>(Handler)),
      this, this);
}

/// An entry can leave libc's list only by running.
ExitHook::~ExitHook() {
  Run = [](int) {};
  abi::__cxa_finalize(this);
}

void dropLibcHandlers(void *Handle) { abi::__cxa_finalize(Handle); }

void runLibcHandlers() { abi::__cxa_finalize(nullptr); }

void flushIdleStreams() {
  _IO_list_lock();
  for (FILE *Stream = _IO_list_all; Stream; Stream = Stream->_chain) {
    if (::ftrylockfile(Stream) != 0)
      continue;
    if (::__fpending(Stream))
      ::fflush_unlocked(Stream);
    ::funlockfile(Stream);
  }
  _IO_list_unlock();
}

void flushStreamsWithoutLocking() {
  for (FILE *Stream = _IO_list_all; Stream; Stream = Stream->_chain)
    ::fflush_unlocked(Stream);
}

} // namespace outboard
