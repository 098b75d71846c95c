//===- SharedBuffer.cpp - Memory that both processes have mapped ----------===//

#include "Controller/Session.h"
#include "Orc/ExecutorAccess.h"
#include "Protocol/Services.h"
#include "Support/Error.h"
#include "Support/Units.h"
#include "System/SharedSegment.h"
#include "outboard/Call.h"

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

struct SharedBuffer::Attachment {
  ~Attachment();
  Error attachAnywhere();
  Error attachInZone(uint64_t Bytes);

  /// First, since the lease refers to it.
  std::shared_ptr<Session> TheSession;
  SharedSegment Here;
  size_t Size = 0;
  ExecutorAddr There;
  /// If it is in the zone.
  Resources::Removal Resource;
};

SharedBuffer::Attachment::~Attachment() {
  if (!There)
    return;
  std::vector<Resources::Removal> Old;
  Old.push_back(std::move(Resource));
  TheSession->resources().removeAsync<service::DetachBufferSignature>(
      std::move(Old), service::DetachBuffer, consumeError, There);
}

Error SharedBuffer::Attachment::attachAnywhere() {
  // In an IPC namespace of the executor's own, the number would name another
  // segment. It can tell this one by its first word.
  auto &Mark = *static_cast<uint64_t *>(Here.base());
  Mark = Deadline::Clock::now().time_since_epoch().count();
  Error Err = TheSession->resources()
                  .add<service::AttachBufferSignature, ExecutorAddr>(
                      {}, service::AttachBuffer, Here.id(), Mark)
                  .moveInto(There);
  Mark = 0;
  return Err;
}

Error SharedBuffer::Attachment::attachInZone(uint64_t Bytes) {
  ZoneAllocator &Zone = TheSession->zone();
  Resources &Contents = TheSession->resources();
  std::optional<ExecutorAddrRange> Place =
      Zone.allocate(Bytes, TheSession->launched().setup().PageSize);
  if (!Place)
    return makeError("the executor has no room for " + formatSize(Bytes) +
                     " more of shared memory");
  Resource = {Contents.newKey(),
              Resources::lease([&Zone, Place] { Zone.free(*Place); })};
  if (Error Err = Contents.add<service::AttachBufferAtSignature>(
          {Resource.Which, "a shared buffer"}, service::AttachBufferAt,
          Here.id(), *Place))
    return Err;
  There = Place->Start;
  return Error::success();
}

Expected<SharedBuffer> SharedBuffer::create(RemoteExecutor &Remote,
                                            size_t Size) {
  Session &TheSession = *ExecutorAccess::session(Remote);
  if (!TheSession.launched().monitor().isLocal())
    return makeError("a buffer can be shared only with an executor that was "
                     "launched on this machine, and not through a relay or a "
                     "transport of your own");
  auto New = std::make_unique<Attachment>();
  uint64_t Page = TheSession.launched().setup().PageSize;
  uint64_t Bytes =
      std::max<uint64_t>(alignTo(std::max<uint64_t>(Size, 1), Page), Size);
  if (Error Err = SharedSegment::create(Bytes).moveInto(New->Here))
    return Err;
  New->Size = Size;
  New->TheSession = ExecutorAccess::session(Remote);

  bool IsInZone = TheSession.zone().isOpen();
  if (Error Err = IsInZone ? New->attachInZone(Bytes) : New->attachAnywhere())
    return Err;
  // The first checkpoint may have been taken just before, and would lack it.
  if (!IsInZone && TheSession.zone().isOpen())
    return create(Remote, Size);
  return SharedBuffer(std::move(New));
}

SharedBuffer::SharedBuffer(std::unique_ptr<Attachment> Impl)
    : Impl(std::move(Impl)) {}
SharedBuffer::SharedBuffer(SharedBuffer &&) noexcept = default;
SharedBuffer &SharedBuffer::operator=(SharedBuffer &&) noexcept = default;
SharedBuffer::~SharedBuffer() = default;

void *SharedBuffer::data() const { return Impl->Here.base(); }
size_t SharedBuffer::size() const { return Impl->Size; }
ExecutorAddr SharedBuffer::address() const { return Impl->There; }

} // namespace outboard
