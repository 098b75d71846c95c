//===- ForkDetector.cpp - Telling a forked child's copy -------------------===//

#include "System/ForkDetector.h"
#include "System/Mapping.h"

#include <atomic>
#include <unistd.h>

using namespace llvm;

namespace outboard {

/// A word that the kernel zeroes in a child, or null if there can be none.
static std::atomic<pid_t> *mapWipedWord() {
  auto Page = expectedToOptional(
      Mapping::create(sizeof(pid_t), PROT_READ | PROT_WRITE, MAP_PRIVATE));
  if (!Page || ::madvise(Page->base(), Page->size(), MADV_WIPEONFORK) != 0)
    return nullptr;
  return new (Page->release()) std::atomic<pid_t>(0);
}

pid_t ForkDetector::currentProcess() {
  static std::atomic<pid_t> *const Cache = mapWipedWord();
  // Relaxed, since every thread of a process stores the same value.
  pid_t Pid = Cache ? Cache->load(std::memory_order_relaxed) : 0;
  if (Pid)
    return Pid;
  Pid = ::getpid();
  if (Cache)
    Cache->store(Pid, std::memory_order_relaxed);
  return Pid;
}

Outcome inheritedOutcome() {
  return {.Kind = OutcomeKind::Disconnected,
          .Message = "this process is a fork of the one that the executor "
                     "belongs to; launch another executor here"};
}

} // namespace outboard
