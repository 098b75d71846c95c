//===- RemoteBuffer.cpp - Memory in the executor --------------------------===//

#include "Orc/BufferMapping.h"
#include "Orc/ExecutorAccess.h"
#include "Orc/MemoryAccess.h"
#include "Protocol/Services.h"
#include "Support/Error.h"

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

Expected<RemoteBuffer> allocate(RemoteExecutor &Remote, size_t Size) {
  const std::shared_ptr<Session> &TheSession = ExecutorAccess::session(Remote);
  if (Error Err =
          TheSession->launched().require(service::MapZeros, "RemoteBuffer"))
    return Err;
  auto There = BufferMapping::create(TheSession, Size, [&](auto New, auto At) {
    return TheSession->resources()
        .add<service::MapZerosSignature, ExecutorAddr>(
            std::move(New), service::MapZeros, At,
            TheSession->wantsHugePages());
  });
  if (!There)
    return There.takeError();
  return RemoteBuffer(std::move(*There));
}

RemoteBuffer::RemoteBuffer(std::unique_ptr<BufferMapping> There)
    : There(std::move(There)) {}
RemoteBuffer::RemoteBuffer(RemoteBuffer &&) noexcept = default;
RemoteBuffer &RemoteBuffer::operator=(RemoteBuffer &&) noexcept = default;
RemoteBuffer::~RemoteBuffer() = default;

ExecutorAddr RemoteBuffer::address() const { return There->address(); }
size_t RemoteBuffer::size() const { return There->size(); }

static Error checkInside(const RemoteBuffer &Buffer, StringRef Verb,
                         uint64_t Offset, uint64_t Size) {
  if (Offset <= Buffer.size() && Size <= Buffer.size() - Offset)
    return Error::success();
  return makeError("cannot " + Verb + " " + Twine(Size) + " bytes at offset " +
                   Twine(Offset) + ": that is outside the buffer of " +
                   Twine(Buffer.size()) + " bytes");
}

Error RemoteBuffer::write(uint64_t Offset, ArrayRef<char> Bytes) const {
  if (Error Err = checkInside(*this, "write", Offset, Bytes.size()))
    return Err;
  return writeMemory(There->session(), address() + Offset, Bytes);
}

Error RemoteBuffer::read(uint64_t Offset, MutableArrayRef<char> Bytes) const {
  if (Error Err = checkInside(*this, "read", Offset, Bytes.size()))
    return Err;
  return readMemory(There->session(), address() + Offset, Bytes);
}

Expected<std::vector<char>> RemoteBuffer::read(uint64_t Offset,
                                               size_t Size) const {
  if (Error Err = checkInside(*this, "read", Offset, Size))
    return Err;
  std::vector<char> Bytes(Size);
  if (Error Err = read(Offset, Bytes))
    return Err;
  return Bytes;
}

} // namespace outboard
