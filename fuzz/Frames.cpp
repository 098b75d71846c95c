//===- Frames.cpp - The frame decoder and the state machine ---------------===//

#include "Protocol/FrameDecoder.h"
#include "Protocol/StateMachine.h"

#include <fuzzer/FuzzedDataProvider.h>

using namespace llvm;
using namespace outboard;

/// The frames in \p Stream, written out again, when it comes \p Step at a time.
static std::string decodeAll(StringRef Stream, size_t Step) {
  FrameDecoder Decoder(1 << 20);
  StateMachine Sender(Role::Executor);
  std::string Frames;
  for (Frame Next;;) {
    std::optional<bool> IsWhole = expectedToOptional(Decoder.next(Next));
    if (!IsWhole)
      return Frames;
    if (*IsWhole) {
      consumeError(Sender.advance(Next));
      Frames.append(
          reinterpret_cast<const char *>(static_cast<FrameHeader *>(&Next)),
          sizeof(FrameHeader));
      Frames.append(Next.Payload.data(), Next.Payload.size());
      continue;
    }
    if (Stream.empty()) {
      Decoder.describeText();
      Decoder.describePosition();
      return Frames;
    }
    MutableArrayRef<char> Space = Decoder.space();
    StringRef Part = Stream.take_front(std::min(Step, Space.size()));
    copy(Part, Space.begin());
    Decoder.commit(Part.size());
    Stream = Stream.drop_front(Part.size());
  }
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *Data, size_t Size) {
  FuzzedDataProvider Input(Data, Size);
  size_t Step = Input.ConsumeIntegralInRange<size_t>(1, 255);
  std::string Stream = Input.ConsumeRemainingBytesAsString();
  // However it is split, a stream gives the same frames, and they are its
  // bytes.
  std::string Frames = decodeAll(Stream, Step);
  if (Frames != decodeAll(Stream, SIZE_MAX) || !Stream.starts_with(Frames))
    __builtin_trap();
  return 0;
}
