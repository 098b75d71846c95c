//===- Thunks.cpp - C functions that call the controller ------------------===//

#include "Executor/JIT/Thunks.h"
#include "Support/Error.h"

#include <unistd.h>

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

using arch::ThunkTarget;
using detail::CallShape;

ThunkTarget::Result Thunks::forward(const ThunkTarget &Thunk,
                                    ArrayRef<char> Arguments) {
  if (Thunk.Shape.What == CallShape::Wrapper)
    return Controller.call(Thunk.Tag, Arguments).release();
  return Controller.callOrAbort(Thunk.Tag, Arguments, sizeof(uint64_t))
      .release();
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
  for (size_t Offset = 0; Offset != PageBytes; Offset += arch::ThunkBytes)
    arch::writeThunk(Pair + Offset, PageBytes);
  arch::flushInstructionCache(Pair, PageBytes);
  if (::mprotect(Pair, PageBytes, PROT_READ | PROT_EXEC) != 0)
    return systemError("cannot protect memory in the executor");
  LastPair = Pair;
  Used = 0;
  return Error::success();
}

Expected<ExecutorAddr> Thunks::add(function_ref<void(void *)> Fill) {
  size_t PageBytes = ::getpagesize();
  std::lock_guard Lock(Mutex);
  if (!LastPair || Used == PageBytes)
    if (Error Err = grow(PageBytes))
      return Err;
  char *Code = LastPair + std::exchange(Used, Used + arch::ThunkBytes);
  Fill(Code + PageBytes);
  return ExecutorAddr::fromPtr(Code);
}

Expected<ExecutorAddr> Thunks::make(uint64_t Tag, uint64_t EncodedShape) {
  CallShape Shape = CallShape::decode(EncodedShape);
  if (!Shape.isValid())
    return makeError("the shape of the call is invalid");
  static_assert(sizeof(ThunkTarget) <= arch::ThunkBytes);
  return add([&](void *Target) {
    new (Target) ThunkTarget{arch::thunkEntry(), this, Tag, Shape};
  });
}

Expected<ExecutorAddr> Thunks::makeDynamic(uint64_t Tag,
                                           const std::string &Signature) {
  auto Function = CallInterface::create(Signature, CallInterface::ForClosure);
  if (!Function)
    return Function.takeError();
  return add([&](void *Target) {
    Dynamic.emplace_back(Controller, Tag, *Function).writeTarget(Target);
  });
}

} // namespace outboard
