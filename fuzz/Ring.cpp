//===- Ring.cpp - One end of a ring whose memory is scribbled on ----------===//

#include "Transport/RingTransport.h"

#include <fuzzer/FuzzedDataProvider.h>

using namespace llvm;
using namespace outboard;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *Data, size_t Size) {
  // The controller reads from the last lane, so the sanitizer sees an overrun.
  static auto *Shared = new ring::Region;
  static std::vector<char> Buffer(2 * ring::MaxRunBytes);
  for (ring::Lane *Lane : {&Shared->ToExecutor, &Shared->ToController}) {
    Lane->ReaderSleeps = Lane->WriterSleeps = ring::Awake;
    Lane->Consumed = Lane->WriterGone = 0;
    for (ring::Cell &Cell : Lane->Cells)
      Cell.Stamp.store(0, std::memory_order_relaxed);
  }

  RingTransport Controller(*Shared, RingTransport::Controller);
  RingTransport Executor(*Shared, RingTransport::Executor);
  FuzzedDataProvider Input(Data, Size);
  while (Input.remaining_bytes()) {
    RingTransport &End = Input.ConsumeBool() ? Controller : Executor;
    ring::Lane &Lane =
        Input.ConsumeBool() ? Shared->ToController : Shared->ToExecutor;
    MutableArrayRef<char> Bytes(
        Buffer.data(), Input.ConsumeIntegralInRange<size_t>(1, Buffer.size()));
    auto Check = [&](Expected<Transfer> Moved) {
      if (expectedToOptional(std::move(Moved)).value_or(Transfer()).Bytes >
          Bytes.size())
        __builtin_trap();
    };
    switch (Input.ConsumeIntegralInRange(0, 3)) {
    case 0:
      Check(End.read(Bytes, Deadline::immediate()));
      break;
    case 1:
      Check(End.write(Bytes, Deadline::immediate()));
      break;
    case 2:
      Lane.Consumed = Input.ConsumeIntegral<uint64_t>();
      break;
    default:
      // Often with the right index, so that the size is what gets tested.
      uint32_t Index = Input.ConsumeIntegral<uint8_t>();
      Lane.Cells[Index].Stamp = uint64_t(Input.ConsumeIntegral<uint32_t>())
                                    << 32 |
                                (Index + Input.ConsumeBool());
    }
  }
  return 0;
}
