//===- SharedBuffers.cpp - Attaching the controller's memory --------------===//

#include "Executor/JIT/SharedBuffers.h"
#include "Support/Error.h"

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

static Error notTheSameSegment() {
  return makeError("the executor can't see the controller's shared "
                   "memory: it is in another IPC namespace");
}

Error SharedBuffers::attachAt(int32_t ID, ExecutorAddrRange Place) {
  if (!Repeatable.holds(Place))
    return makeError("a shared buffer lies outside the zone");
  if (SharedSegment::sizeOf(ID) != Place.size())
    return notTheSameSegment();
  Expected<SharedSegment> Segment =
      SharedSegment::attach(ID, Place.Start.toPtr<void *>());
  if (!Segment)
    return makeError("the executor " + toString(Segment.takeError()));
  // Detaching would leave a gap, for the kernel to give to somebody else.
  Segment->release();
  std::lock_guard Lock(Mutex);
  SizesInZone[Place.Start] = Place.size();
  return Error::success();
}

Expected<ExecutorAddr> SharedBuffers::attach(int32_t ID, uint64_t Mark) {
  Expected<SharedSegment> Segment = SharedSegment::attach(ID);
  if (!Segment)
    return makeError("the executor " + toString(Segment.takeError()));
  if (*static_cast<uint64_t *>(Segment->base()) != Mark)
    return notTheSameSegment();
  ExecutorAddr Base = ExecutorAddr::fromPtr(Segment->base());
  std::lock_guard Lock(Mutex);
  Attached.emplace(Base, std::move(*Segment));
  return Base;
}

void SharedBuffers::detach(ExecutorAddr Base) {
  std::lock_guard Lock(Mutex);
  Attached.erase(Base);
  if (auto InZone = SizesInZone.extract(Base))
    Zone::clear({Base, InZone.mapped()});
}

} // namespace outboard
