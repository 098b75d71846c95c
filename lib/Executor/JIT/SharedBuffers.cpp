//===- SharedBuffers.cpp - Attaching the controller's memory --------------===//

#include "Executor/Server/ExecutorSession.h"
#include "Protocol/Services.h"
#include "Support/Error.h"
#include "System/SharedSegment.h"

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

namespace {
class SharedBuffers {
public:
  Expected<ExecutorAddr> attach(int32_t ID, uint64_t Mark) {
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

  void detach(ExecutorAddr Base) {
    std::lock_guard Lock(Mutex);
    Attached.erase(Base);
  }

private:
  std::mutex Mutex;
  std::map<ExecutorAddr, SharedSegment> Attached;
};
} // namespace

static Expected<ExecutorAddr> attachBuffer(int32_t ID, uint64_t Mark) {
  return ExecutorSession::current().state<SharedBuffers>().attach(ID, Mark);
}

static void detachBuffer(ExecutorAddr Base) {
  ExecutorSession::current().state<SharedBuffers>().detach(Base);
}

void publishSharedBuffers(ExecutorSession &S) {
  S.publish<service::AttachBufferSignature, attachBuffer>(
      service::AttachBuffer);
  S.publish<service::DetachBufferSignature, detachBuffer>(
      service::DetachBuffer);
}

} // namespace outboard
