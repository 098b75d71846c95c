//===- Memory.cpp - What moving 16 MiB costs ------------------------------===//

#include "Harness.h"
#include "outboard/Call.h"

using namespace llvm;
using namespace llvm::orc;
using namespace outboard::bench;
using benchmark::State;
using enum Peer;

static constexpr size_t Size = 16 << 20;

static void plainCopy(State &S) {
  std::vector<char> From(Size, 1), To(Size, 2);
  measure(S, [&] {
    std::memcpy(To.data(), From.data(), Size);
    benchmark::DoNotOptimize(To.data());
  });
}
BENCHMARK(plainCopy)->Name("memcpy")->UseRealTime();

static void writeBuffers(State &S, Peer Which) {
  Executor Remote(Which);
  auto Memory = Remote.memory();
  std::vector<char> From(Size, 1);
  tpctypes::BufferWrite Write(Remote.kernel("LargeBuffer"), From);
  measure(S, [&] { Must(Memory->writeBuffers(Write)); });
}

static void readBuffers(State &S, Peer Which) {
  Executor Remote(Which);
  auto Memory = Remote.memory();
  ExecutorAddrRange Range(Remote.kernel("LargeBuffer"), Size);
  // Pages that were never written would all be one page of zeros.
  Must(Memory->writeBuffers({{Range.Start, std::vector<char>(Size, 1)}}));
  measure(S,
          [&] { benchmark::DoNotOptimize(Must(Memory->readBuffers(Range))); });
}

template <bool IsIn> static void copyWithCall(State &S, Peer Which) {
  Executor Remote(Which);
  outboard::RemoteFunction<char(char *, uint64_t)> MarkLast(
      Remote.remote(), Remote.kernel("markLast"));
  std::vector<char> Data(Size, 1);
  measure(S, [&] {
    Must(MarkLast(IsIn ? outboard::in(Data) : outboard::out(Data), Size));
  });
}

[[maybe_unused]] static const int MemoryRows[] = {
    registerRow("write", writeBuffers, {SharedMemory, StockInPlace}),
    registerRow("read", readBuffers, {SharedMemory, StockInPlace, InProcess}),
    registerRow("in", copyWithCall<true>, {SharedMemory}),
    registerRow("out", copyWithCall<false>, {SharedMemory}),
};
