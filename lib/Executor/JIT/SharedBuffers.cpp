//===- SharedBuffers.cpp - Attaching the controller's memory --------------===//

#include "Executor/JIT/SharedBuffers.h"
#include "Support/Error.h"

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

Expected<ExecutorAddr> SharedBuffers::attach(int32_t ID, uint64_t Mark) {
  Expected<SharedSegment> Segment = SharedSegment::attach(ID);
  if (!Segment)
    return makeError("the executor " + toString(Segment.takeError()));
  if (*static_cast<uint64_t *>(Segment->base()) != Mark)
    return makeError("the executor can't see the controller's shared "
                     "memory: it is in another IPC namespace");
  ExecutorAddr Base = ExecutorAddr::fromPtr(Segment->base());
  std::lock_guard Lock(Mutex);
  Attached.emplace(Base, std::move(*Segment));
  return Base;
}

void SharedBuffers::detach(ExecutorAddr Base) {
  std::lock_guard Lock(Mutex);
  Attached.erase(Base);
}

} // namespace outboard
