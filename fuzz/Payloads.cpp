//===- Payloads.cpp - Every parser of a payload ---------------------------===//

#include "Protocol/Payloads.h"
#include "Protocol/ProcessMessages.h"
#include "Protocol/Services.h"
#include "Protocol/Signatures.h"
#include "outboard/detail/SPSCall.h"

using namespace llvm;
using namespace llvm::orc;
using namespace outboard;

template <typename Signature, typename T = void>
static void result(ArrayRef<char> Bytes) {
  auto Value = outboard::detail::decodeResult<Signature, T>(
      sps::WrapperFunctionBuffer::copyFrom(Bytes.data(), Bytes.size()),
      [] { return createStringError("malformed"); });
  if constexpr (std::is_void_v<T>)
    consumeError(std::move(Value));
  else
    consumeError(Value.takeError());
}

template <typename Tag, typename T> static void argument(ArrayRef<char> Bytes) {
  T Value;
  decodeSPS<Tag>(Bytes, Value);
}

/// What parses must survive being written and read again.
template <typename T> static void message(ArrayRef<char> Bytes) {
  auto Parse = [](ArrayRef<char> Input) -> std::optional<T> {
    if constexpr (std::is_same_v<decltype(T::decode(Input)), Expected<T>>)
      return expectedToOptional(T::decode(Input));
    else
      return T::decode(Input);
  };
  if (std::optional<T> Parsed = Parse(Bytes);
      Parsed && !Parse(asBytes(Parsed->encode())))
    __builtin_trap();
}

static void signature(ArrayRef<char> Bytes) {
  if (auto Parsed =
          expectedToOptional(decodeSignature({Bytes.data(), Bytes.size()})))
    cantFail(decodeSignature(cantFail(encodeSignature(*Parsed))));
}

static void thrown(ArrayRef<char> Bytes) { consumeError(decodeThrown(Bytes)); }

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *Data, size_t Size) {
  constexpr void (*Parsers[])(ArrayRef<char>) = {
      message<SetupInfo>,
      message<HangupInfo>,
      message<ProcessEvent>,
      message<ProcessCommand>,
      signature,
      thrown,
      result<service::AcceptSignature, ExecutorAddrRange>,
      result<service::CommitMemorySignature>,
      result<service::ReadSignature<uint32_t>, std::vector<uint32_t>>,
      result<service::ReadSignature<sps::SPSString>, std::vector<std::string>>,
      result<service::ReserveMemorySignature, ExecutorAddr>,
      result<service::ResolveSymbolsSignature, service::FlaggedAddresses>,
      result<service::LookupSymbolsSignature, service::SymbolAddresses>,
      argument<sps::SPSFinalizeRequest, tpctypes::FinalizeRequest>,
      argument<service::SPSSymbolQuery, service::SymbolQuery>,
      argument<sps::SPSSequence<sps::SPSMemoryAccessBufferWrite>,
               std::vector<tpctypes::BufferWrite>>,
  };
  if (Size > 1)
    Parsers[Data[0] % std::size(Parsers)](
        {reinterpret_cast<const char *>(Data) + 1, Size - 1});
  return 0;
}
