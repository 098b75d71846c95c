//===- SharedBuffer.cpp - Memory that both processes have mapped ----------===//

#include "Controller/Session.h"
#include "Orc/ExecutorAccess.h"
#include "Protocol/Services.h"
#include "Support/Error.h"
#include "System/SharedSegment.h"
#include "outboard/Call.h"

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

struct SharedBuffer::Attachment {
  ~Attachment();

  SharedSegment Here;
  size_t Size = 0;
  ExecutorAddr There, DetachService;
  std::shared_ptr<Session> TheSession;
};

SharedBuffer::Attachment::~Attachment() {
  if (!There)
    return;
  TheSession->process().channel().callAsync(
      DetachService.getValue(),
      bytesOf(detail::encodeArguments<service::DetachBufferSignature>(There)),
      [](Channel::Reply Reply) { consumeError(Reply.takeError()); },
      Duration::zero());
}

Expected<SharedBuffer> SharedBuffer::create(RemoteExecutor &Remote,
                                            size_t Size) {
  Session &TheSession = *ExecutorAccess::session(Remote);
  if (!TheSession.process().monitor().isLocal())
    return makeError("a buffer can be shared only with an executor that was "
                     "launched on this machine, and not through a relay or a "
                     "transport of your own");
  auto New = std::make_unique<Attachment>();
  if (Error Err = TheSession.process()
                      .bootstrapSymbol(service::DetachBuffer)
                      .moveInto(New->DetachService))
    return Err;
  if (Error Err = SharedSegment::create(std::max(Size, sizeof(uint64_t)))
                      .moveInto(New->Here))
    return Err;
  New->Size = Size;
  New->TheSession = ExecutorAccess::session(Remote);

  // In an IPC namespace of the executor's own, the number would name another
  // segment. It can tell this one by its first word.
  auto &Mark = *static_cast<uint64_t *>(New->Here.base());
  Mark = Deadline::Clock::now().time_since_epoch().count();
  if (Error Err = TheSession.process()
                      .call<service::AttachBufferSignature, ExecutorAddr>(
                          service::AttachBuffer, New->Here.id(), Mark)
                      .moveInto(New->There))
    return Err;
  Mark = 0;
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
