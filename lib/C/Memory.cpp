//===- Memory.cpp - The executor's memory, from C -------------------------===//

#include "C/Executor.h"
#include "Controller/Session.h"

#include <sys/mman.h>

using namespace llvm;
using namespace outboard;
using namespace outboard::capi;

struct outboard_buffer {
  ExecutorRef Executor;
  /// It has one of the two.
  std::optional<RemoteBuffer> Remote;
  std::optional<SharedBuffer> Shared;
};

outboard_error *outboard_buffer_allocate(outboard_executor *Executor,
                                         size_t Size,
                                         outboard_buffer **Result) {
  clear(Result);
  OUTBOARD_REQUIRE(Executor, "executor");
  OUTBOARD_REQUIRE(Result, "buffer");
  return Executor->Ref.run([&](LiveExecutor &Live) {
    auto New = allocate(Live.TheCode->remote(), std::max<size_t>(Size, 1));
    if (New)
      *Result = new outboard_buffer{Executor->Ref, std::move(*New)};
    return New.takeError();
  });
}

outboard_error *outboard_buffer_share(outboard_executor *Executor, size_t Size,
                                      outboard_buffer **Result) {
  clear(Result);
  OUTBOARD_REQUIRE(Executor, "executor");
  OUTBOARD_REQUIRE(Result, "buffer");
  return Executor->Ref.run([&](LiveExecutor &Live) -> Error {
    if (!Live.TheSession->monitor().isLocal())
      return makeError("a far executor can't share memory with this process; "
                       "allocate a buffer in it instead");
    auto New =
        SharedBuffer::create(Live.TheCode->remote(), std::max<size_t>(Size, 1));
    if (!New)
      return New.takeError();
    // A host such as Python forks workers, which expect to have all its arrays.
    ::madvise(New->data(), New->size(), MADV_DOFORK);
    Live.Shared.add(*New);
    *Result = new outboard_buffer{Executor->Ref, std::nullopt, std::move(*New)};
    return Error::success();
  });
}

outboard_address outboard_buffer_address(const outboard_buffer *Buffer) {
  if (!Buffer)
    return 0;
  return (Buffer->Shared ? Buffer->Shared->address()
                         : Buffer->Remote->address())
      .getValue();
}

void *outboard_buffer_data(const outboard_buffer *Buffer) {
  return Buffer && Buffer->Shared ? Buffer->Shared->data() : nullptr;
}

void outboard_buffer_free(outboard_buffer *Buffer) {
  if (auto Live = Buffer && Buffer->Shared ? Buffer->Executor.lock() : nullptr)
    Live->Shared.remove(*Buffer->Shared);
  delete Buffer;
}

outboard_error *outboard_read(outboard_executor *Executor,
                              outboard_address From, void *To, size_t Size) {
  OUTBOARD_REQUIRE(Executor, "executor");
  OUTBOARD_REQUIRE(From, "from");
  OUTBOARD_REQUIRE(To || !Size, "to");
  return Executor->Ref.run([&](LiveExecutor &Live) {
    return Size ? outboard::detail::read(Live.TheCode->remote(),
                                         orc::ExecutorAddr(From), To, Size)
                : Error::success();
  });
}

outboard_error *outboard_write(outboard_executor *Executor, outboard_address To,
                               const void *From, size_t Size) {
  OUTBOARD_REQUIRE(Executor, "executor");
  OUTBOARD_REQUIRE(To, "to");
  OUTBOARD_REQUIRE(From || !Size, "from");
  return Executor->Ref.run([&](LiveExecutor &Live) {
    Error Err = Live.TheCode->remote().getMemoryAccess().writeBuffers(
        {{orc::ExecutorAddr(To), {static_cast<const char *>(From), Size}}});
    // ORC has made a string of it.
    if (auto Ending = Err ? Executor->Ref.handle().halt() : std::nullopt) {
      consumeError(std::move(Err));
      return make_error<Halted>(std::move(*Ending));
    }
    return Err;
  });
}

outboard_error *outboard_read_string(outboard_executor *Executor,
                                     outboard_address From, char **Text) {
  clear(Text);
  OUTBOARD_REQUIRE(Executor, "executor");
  OUTBOARD_REQUIRE(From, "from");
  OUTBOARD_REQUIRE(Text, "text");
  return Executor->Ref.run([&](LiveExecutor &Live) {
    auto Read = readString(Live.TheCode->remote(), orc::ExecutorAddr(From));
    if (Read)
      *Text = ::strdup(Read->c_str());
    return Read.takeError();
  });
}

void outboard_string_free(char *Text) { std::free(Text); }
