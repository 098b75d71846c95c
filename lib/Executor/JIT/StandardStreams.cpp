//===- StandardStreams.cpp - What the code prints -------------------------===//

#include "Executor/JIT/StandardStreams.h"
#include "Executor/Glibc/Exit.h"

#include <dlfcn.h>
#include <ostream>
#include <unistd.h>

using namespace llvm;

namespace outboard {

template <typename Stream> static void flushIfConstructed(void *Object) {
  if (Object && *static_cast<void **>(Object))
    if (auto *Buffer = static_cast<Stream *>(Object)->rdbuf())
      Buffer->pubsync();
}

void flushStreams() {
  // By name, since <iostream> would have every executor construct the streams.
  static void *const Narrow[] = {::dlsym(RTLD_DEFAULT, "_ZSt4cout"),
                                 ::dlsym(RTLD_DEFAULT, "_ZSt4clog")};
  static void *const Wide[] = {::dlsym(RTLD_DEFAULT, "_ZSt5wcout"),
                               ::dlsym(RTLD_DEFAULT, "_ZSt5wclog")};
  for_each(Narrow, flushIfConstructed<std::ostream>);
  for_each(Wide, flushIfConstructed<std::wostream>);
  flushIdleStreams();
}

void flushOutput() {
  flushStreams();
  std::fflush(stdout);
  std::fflush(stderr);
}

void unbufferOutput() { std::setvbuf(stdout, nullptr, _IONBF, 0); }

void StandardStreams::merge() {
  IsMerged = true;
  unbufferOutput();
  ::dup2(STDOUT_FILENO, STDERR_FILENO);
}

void StandardStreams::redirect(Descriptor Out, Descriptor Err) {
  if (Out)
    ::dup2(Out.get(), STDOUT_FILENO);
  if (IsMerged)
    return merge();
  if (Err)
    ::dup2(Err.get(), STDERR_FILENO);
  // As at launch, a crash should lose little of what a callback is to get.
  if (Out)
    ::setlinebuf(stdout);
}

} // namespace outboard
