//===- DynamicThunk.cpp - A thunk that has a signature --------------------===//

#include "Executor/JIT/DynamicThunk.h"
#include "Executor/Arch/Arch.h"

using namespace llvm;

namespace outboard {

void DynamicThunk::writeTarget(void *Target) const {
  struct Closure {
    ffi_go_closure Header;
    const DynamicThunk *Self;
  };
  static_assert(sizeof(Closure) <= arch::ThunkBytes);
  auto Enter = [](ffi_cif *, void *Result, void **Arguments, void *Entered) {
    static_cast<Closure *>(Entered)->Self->forward(Result, Arguments);
  };
  ::ffi_prep_go_closure(&(new (Target) Closure{{}, this})->Header,
                        Function->cif(), Enter);
}

void DynamicThunk::forward(void *Result, void *const *Arguments) const {
  SmallVector<char, 256> Payload;
  auto Append = [&](const void *Bytes, size_t Size, size_t Alignment) {
    append_range(Payload, ArrayRef(static_cast<const char *>(Bytes), Size));
    Payload.resize(alignTo(Payload.size(), Alignment));
  };
  struct Pointee {
    MutableArrayRef<char> Bytes;
    bool ComesBack;
  };
  SmallVector<Pointee, 4> Contents;

  for (auto [Index, Type] : enumerate(Function->parameters())) {
    Arguments += Function->isPadded(Index);
    const auto *Value = static_cast<const char *>(*Arguments++);
    if (Type.kind() != CType::String && !isSpan(Type)) {
      Append(Value, Type.size(), sizeof(uint64_t));
      continue;
    }
    char *First = detail::fromBytes<char *>(Value);
    uint64_t Size = 0;
    if (isSpan(Type))
      Size = SaturatingMultiply(
          detail::fromBytes<uint64_t>(static_cast<char *>(*Arguments++)),
          Type.members().front().size());
    else if (First)
      Size = std::strlen(First) + 1;
    if (Size > MaxCopyBytes)
      ControllerPeer::abortCall("a span's count is impossibly large");
    Append(&Size, sizeof(Size), sizeof(Size));
    Contents.push_back({{First, Size}, Type.kind() == CType::MutableSpan});
  }

  size_t ResultBytes = slotBytes(Function->result()), ReplyBytes = ResultBytes;
  for (auto [Bytes, ComesBack] : Contents) {
    Append(nullptr, 0, ContentsAlignment);
    Append(Bytes.data(), Bytes.size(), 1);
    ReplyBytes += ComesBack ? Bytes.size() : 0;
  }

  WrapperBuffer Reply = Controller.callOrAbort(Tag, Payload, ReplyBytes);
  // libffi has a whole word for a narrow integer, but no more than its size for
  // a struct that is returned in memory.
  size_t Room = std::max(Function->result().size(),
                         std::min(ResultBytes, sizeof(uint64_t)));
  if (Reply.size() != ReplyBytes)
    return void(std::memset(Result, 0, Room));
  ArrayRef<char> Rest = bytesOf(Reply);
  llvm::copy(Rest.take_front(Room), static_cast<char *>(Result));
  Rest = Rest.drop_front(ResultBytes);
  for (auto [Bytes, ComesBack] : Contents)
    if (ComesBack) {
      llvm::copy(Rest.take_front(Bytes.size()), Bytes.data());
      Rest = Rest.drop_front(Bytes.size());
    }
}

} // namespace outboard
