//===- Thunks.cpp - C functions that call the controller ------------------===//

#include "Executor/JIT/Thunks.h"
#include "Executor/Arch/Arch.h"
#include "Support/Error.h"

#include "llvm/Support/raw_ostream.h"

#include <unistd.h>

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

using arch::ThunkTarget;
using detail::CallShape;

static ThunkTarget::Result callController(const ThunkTarget &Thunk,
                                          ArrayRef<char> Arguments) {
  auto &Controller = *static_cast<ControllerPeer *>(Thunk.Context);
  WrapperBuffer Result = Controller.call(Thunk.Tag, Arguments);
  if (Thunk.Shape.What == CallShape::Wrapper ||
      Result.size() == sizeof(uint64_t))
    return Result.release();
  // The session has ended, so no caller will see what comes of a zero; and
  // serve() can't return until this call has.
  if (Controller.hasEnded())
    return {};
  const char *Why = Result.getOutOfBandError();
  errs() << Twine("executor: error: a call to the controller failed: ") +
                (Why ? Why : "its result is malformed") + "\n";
  std::abort();
}

Error Thunks::grow(size_t PageBytes) {
  char *Pair = nullptr;
  if (Repeatable.isReserved()) {
    if (Error Err = Repeatable.takeForThunks(2 * PageBytes).moveInto(Pair))
      return Err;
  } else {
    if (Error Err =
            Mapping::create(2 * PageBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE)
                .moveInto(PagePairs.emplace_back()))
      return Err;
    Pair = PagePairs.back().base();
  }
  static_assert(isPowerOf2_64(sizeof(ThunkTarget)));
  for (size_t Offset = 0; Offset != PageBytes; Offset += sizeof(ThunkTarget))
    arch::writeThunk(Pair + Offset, PageBytes);
  arch::flushInstructionCache(Pair, PageBytes);
  if (::mprotect(Pair, PageBytes, PROT_READ | PROT_EXEC) != 0)
    return systemError("cannot protect memory in the executor");
  LastPair = Pair;
  Used = 0;
  return Error::success();
}

Expected<ExecutorAddr> Thunks::make(uint64_t Tag, uint64_t EncodedShape) {
  CallShape Shape = CallShape::decode(EncodedShape);
  if (!Shape.isValid())
    return makeError("the shape of the call is invalid");
  size_t PageBytes = ::getpagesize();
  std::lock_guard Lock(Mutex);
  if (!LastPair || Used == PageBytes)
    if (Error Err = grow(PageBytes))
      return Err;
  char *Code = LastPair + Used;
  new (Code + PageBytes) ThunkTarget{callController, &Controller, Tag, Shape};
  Used += sizeof(ThunkTarget);
  return ExecutorAddr::fromPtr(Code);
}

} // namespace outboard
