//===- Thunks.cpp - C functions that call the controller ------------------===//
///
/// \file
/// Thunks come in pairs of pages. The first is filled once with copies of the
/// same two instructions and never written again. Each copy finds its record at
/// its own offset in the second page, and jumps to the one entry point, which
/// saves the argument registers where C++ can read them.
///
//===----------------------------------------------------------------------===//

#include "Executor/Server/ExecutorSession.h"
#include "Protocol/Services.h"
#include "Support/Error.h"
#include "outboard/detail/PlainCall.h"

#include "llvm/Support/raw_ostream.h"

using namespace llvm;
using namespace llvm::orc;

namespace outboard {

using detail::CallShape;

namespace {
struct Record {
  void (*Entry)();
  ExecutorSession *Owner;
  uint64_t Tag;
  CallShape Shape;
};

/// The stack, as outboardThunkEntry leaves it.
struct SavedArguments {
  uint64_t Integers[CallShape::MaxIntegers];
  uint64_t Floats[CallShape::MaxFloats];
  uint64_t Padding, ReturnAddress;
  uint64_t OnStack[CallShape::MaxOnStack];
};

class Thunks {
public:
  Expected<ExecutorAddr> make(const Record &New);

private:
  static constexpr size_t PageBytes = 4096;

  Error grow();

  std::mutex Mutex;
  std::vector<Mapping> PagePairs;
  size_t Used = PageBytes;
};
} // namespace

extern "C" {
[[gnu::visibility("hidden")]] void outboardThunkEntry();

/// The result is in rax and rdx. A plain call's is one word, in the first.
[[gnu::visibility("hidden"), gnu::used]] ExecutorSession::RawResult
outboardForwardCall(const Record &Thunk, const SavedArguments *Saved) {
  CallShape Shape = Thunk.Shape;
  if (Shape.What == CallShape::Wrapper)
    return Thunk.Owner
        ->callController(Thunk.Tag,
                         {ExecutorAddr(Saved->Integers[0]).toPtr<char *>(),
                          Saved->Integers[1]})
        .release();

  uint64_t Words[sizeof(SavedArguments) / sizeof(uint64_t)];
  uint64_t *End = std::copy_n(Saved->Integers, Shape.Integers, Words);
  End = std::copy_n(Saved->Floats, Shape.Floats, End);
  End = std::copy_n(Saved->OnStack, Shape.OnStack, End);
  WrapperBuffer Result =
      Thunk.Owner->callController(Thunk.Tag, {reinterpret_cast<char *>(Words),
                                              reinterpret_cast<char *>(End)});
  if (Result.size() == sizeof(uint64_t))
    return Result.release();
  // Nobody is left to be misled by a zero, and serve() waits for this call.
  if (Thunk.Owner->hasEnded())
    return {};
  const char *Why = Result.getOutOfBandError();
  errs() << Twine("executor: error: a call to the controller failed: ") +
                (Why ? Why : "its result is malformed") + "\n";
  std::abort();
}
}

asm(R"(
  .pushsection .text.outboardThunkEntry, "ax", @progbits
  .globl outboardThunkEntry
  .hidden outboardThunkEntry
  .type outboardThunkEntry, @function
outboardThunkEntry:
  .cfi_startproc
  sub $120, %rsp
  .cfi_adjust_cfa_offset 120
  mov %rdi, 0(%rsp)
  mov %rsi, 8(%rsp)
  mov %rdx, 16(%rsp)
  mov %rcx, 24(%rsp)
  mov %r8, 32(%rsp)
  mov %r9, 40(%rsp)
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7
  movq %xmm\n, 48 + 8 * \n(%rsp)
  .endr
  mov %r11, %rdi
  mov %rsp, %rsi
  call outboardForwardCall
  movq %rax, %xmm0
  add $120, %rsp
  .cfi_adjust_cfa_offset -120
  ret
  .cfi_endproc
  .size outboardThunkEntry, . - outboardThunkEntry
  .popsection
)");

Error Thunks::grow() {
  static constexpr uint8_t Code[] = {
      0x4c, 0x8d, 0x1d, 0xf9, 0x0f, 0x00, 0x00, // lea .+4096(%rip), %r11
      0x41, 0xff, 0x23,                         // jmp *(%r11)
  };
  Expected<Mapping> Pair =
      Mapping::create(2 * PageBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE);
  if (!Pair)
    return Pair.takeError();
  static_assert(PageBytes % sizeof(Record) == 0);
  for (size_t Offset = 0; Offset != PageBytes; Offset += sizeof(Record))
    std::memcpy(Pair->base() + Offset, Code, sizeof(Code));
  if (::mprotect(Pair->base(), PageBytes, PROT_READ | PROT_EXEC) != 0)
    return systemError("cannot protect memory in the executor");
  PagePairs.push_back(std::move(*Pair));
  Used = 0;
  return Error::success();
}

Expected<ExecutorAddr> Thunks::make(const Record &New) {
  std::lock_guard Lock(Mutex);
  if (Used == PageBytes)
    if (Error Err = grow())
      return Err;
  char *Code = PagePairs.back().base() + Used;
  new (Code + PageBytes) Record(New);
  Used += sizeof(Record);
  return ExecutorAddr::fromPtr(Code);
}

static Expected<ExecutorAddr> makeThunk(uint64_t Tag, uint64_t EncodedShape) {
  CallShape Shape = CallShape::decode(EncodedShape);
  if (!Shape.isValid())
    return makeError("the shape of the call is invalid");
  ExecutorSession &Owner = ExecutorSession::current();
  return Owner.state<Thunks>().make({outboardThunkEntry, &Owner, Tag, Shape});
}

void publishThunks(ExecutorSession &S) {
  S.publish<service::MakeThunkSignature, makeThunk>(service::MakeThunk);
}

} // namespace outboard
