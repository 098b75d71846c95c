//===- DynamicCalls.cpp - Calling a function by its signature -------------===//

#include "Executor/JIT/DynamicCalls.h"
#include "Executor/JIT/CatchScope.h"
#include "Support/Units.h"

#include <mutex>

using namespace llvm;

namespace outboard {

/// A generator may never repeat a signature.
static constexpr size_t MaxKeptInterfaces = 4096;

namespace {
/// Takes a payload apart. Once it has run out, it gives only zeros.
struct PayloadReader {
  ArrayRef<char> take(uint64_t Size) {
    IsShort |= Size > Rest.size();
    ArrayRef<char> Taken = Rest.take_front(IsShort ? 0 : Size);
    Rest = Rest.drop_front(Taken.size());
    return Taken;
  }
  template <typename T> T take() {
    ArrayRef<char> Bytes = take(sizeof(T));
    return IsShort ? T() : detail::fromBytes<T>(Bytes.data());
  }

  ArrayRef<char> Rest;
  bool IsShort = false;
};

struct ArgumentCopy {
  CopyEntry Entry;
  uint64_t Size;
  /// Unless it is staged.
  ArrayRef<char> Input;
  char *Address = nullptr;
};

/// Memory for one call, which for most is on the stack.
class CallMemory {
public:
  explicit CallMemory(size_t Size)
      : Base(Size <= sizeof(Small) ? Small
                                   : static_cast<char *>(std::aligned_alloc(
                                         CopyAlignment, Size))) {}
  CallMemory(const CallMemory &) = delete;
  ~CallMemory() {
    if (Base != Small)
      std::free(Base);
  }

  /// Null if there was no room.
  char *base() const { return Base; }

private:
  alignas(CopyAlignment) char Small[512];
  char *const Base;
};
} // namespace

Expected<const CallInterface &> DynamicCalls::interfaceFor(StringRef Signature,
                                                           Interface &Passing) {
  // Acquires the entry that the store below released. Entries never move or go.
  if (const auto *Last = LastUsed.load(std::memory_order_acquire);
      Last && Last->getKey() == Signature)
    return *Last->second;
  std::lock_guard Lock(Mutex);
  auto Known = Interfaces.find(Signature);
  if (Known == Interfaces.end()) {
    if (Error Err = CallInterface::create(Signature, CallInterface::ForCalls)
                        .moveInto(Passing))
      return Err;
    if (Interfaces.size() == MaxKeptInterfaces)
      return *Passing;
    Known = Interfaces.try_emplace(Signature, Passing).first;
  }
  LastUsed.store(&*Known, std::memory_order_release);
  return *Known->second;
}

std::shared_ptr<SharedSegment>
DynamicCalls::attach(const SharedSegment::Name &Segment) {
  std::lock_guard Lock(Mutex);
  if (Staging && Staging->name() == Segment)
    return Staging;
  std::optional<SharedSegment> Attached =
      expectedToOptional(SharedSegment::attach(Segment));
  if (!Attached)
    return nullptr;
  auto New = std::make_shared<SharedSegment>(std::move(*Attached));
  Staging = Segment.Size <= MaxKeptStagingBytes ? New : nullptr;
  return New;
}

static WrapperBuffer malformedCall() {
  return WrapperBuffer::createOutOfBandError(
      "the arguments of a call don't fit its signature");
}

static WrapperBuffer concatenate(ArrayRef<ArrayRef<char>> Parts) {
  size_t Size = 0;
  for (ArrayRef<char> Part : Parts)
    Size += Part.size();
  WrapperBuffer Whole = WrapperBuffer::allocate(Size);
  char *Next = Whole.data();
  for (ArrayRef<char> Part : Parts)
    Next = llvm::copy(Part, Next);
  return Whole;
}

WrapperBuffer DynamicCalls::call(ArrayRef<char> Payload) {
  PayloadReader In{Payload};
  auto Header = In.take<DynamicCallHeader>();
  bool IsStaged = Header.Flags & DynamicCallHeader::IsStaged,
       IsTimed = Header.Flags & DynamicCallHeader::IsTimed;
  auto Segment =
      IsStaged ? In.take<SharedSegment::Name>() : SharedSegment::Name();
  ArrayRef<char> Signature =
      In.take(alignTo(Header.SignatureBytes, sizeof(uint64_t)));
  if (In.IsShort)
    return malformedCall();
  Interface Passing;
  auto Found = interfaceFor({Signature.data(), Header.SignatureBytes}, Passing);
  if (!Found)
    return WrapperBuffer::createOutOfBandError(toString(Found.takeError()));
  const CallInterface &Function = *Found;

  SmallVector<void *, 16> Arguments;
  for (const CType &Type : Function.parameters())
    Arguments.push_back(const_cast<char *>(In.take(slotBytes(Type)).data()));
  SmallVector<ArgumentCopy, 4> Copies;
  uint64_t CopyBytes = 0;
  for (unsigned I = 0; I != Header.Copies; ++I) {
    auto Entry = In.take<CopyEntry>();
    if (In.IsShort || Entry.Parameter >= Arguments.size())
      return malformedCall();
    auto Size = detail::fromBytes<uint64_t>(
        static_cast<char *>(Arguments[Entry.Parameter]));
    if (Size > MaxCopyBytes ||
        Function.parameters()[Entry.Parameter].size() != sizeof(void *))
      return malformedCall();
    Copies.push_back({Entry, Size});
    CopyBytes += roomForCopy(Size);
  }
  for (ArgumentCopy &Copy : Copies)
    if (!IsStaged && (Copy.Entry.Flags & CopyEntry::In))
      Copy.Input = In.take(Copy.Size);
  if (In.IsShort || !In.Rest.empty() || (IsStaged && CopyBytes > Segment.Size))
    return malformedCall();

  std::shared_ptr<SharedSegment> Shared = IsStaged ? attach(Segment) : nullptr;
  if (IsStaged && !Shared)
    return WrapperBuffer::createOutOfBandError(StagingRefused);
  size_t ResultRoom = roomForCopy(Function.result().size());
  CallMemory Private(ResultRoom + (IsStaged ? 0 : CopyBytes));
  char *Result = Private.base();
  if (!Result)
    return WrapperBuffer::createOutOfBandError(
        "the executor has no memory for the call's " + formatSize(CopyBytes) +
        " of arguments");
  std::memset(Result, 0, slotBytes(Function.result()));

  char *Next =
      IsStaged ? static_cast<char *>(Shared->base()) : Result + ResultRoom;
  for (ArgumentCopy &Copy : Copies) {
    Copy.Address = std::exchange(Next, Next + roomForCopy(Copy.Size));
    if (Copy.Entry.Flags & CopyEntry::In)
      llvm::copy(Copy.Input, Copy.Address);
    else
      std::memset(Copy.Address, 0, Copy.Size);
    Copy.Address[Copy.Size] = 0;
    Arguments[Copy.Entry.Parameter] = static_cast<void *>(&Copy.Address);
  }

  auto Now = [IsTimed] {
    return IsTimed ? Deadline::Clock::now() : Deadline::Clock::time_point();
  };
  uint64_t Nanoseconds = 0;
  if (!CatchScope::run([&] {
        auto Start = Now();
        Function.call(Header.Callee, Result, Arguments);
        Nanoseconds = Duration(Now() - Start).count();
      }))
    return {};
  for (const ArgumentCopy &Copy : Copies)
    if (Copy.Address[Copy.Size])
      return WrapperBuffer::createOutOfBandError(
          "the function wrote past the end of argument " +
          std::to_string(Copy.Entry.Parameter + 1) + ", which has " +
          std::to_string(Copy.Size) + " bytes");

  SmallVector<ArrayRef<char>, 6> Parts = {
      {Result, slotBytes(Function.result())}};
  if (IsTimed)
    Parts.emplace_back(reinterpret_cast<char *>(&Nanoseconds),
                       sizeof(Nanoseconds));
  for (const ArgumentCopy &Copy : Copies)
    if (!IsStaged && (Copy.Entry.Flags & CopyEntry::Out))
      Parts.emplace_back(Copy.Address, Copy.Size);
  return concatenate(Parts);
}

} // namespace outboard
