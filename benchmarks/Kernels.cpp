//===- Kernels.cpp - What the benchmarks call, in every kind of executor --===//

#include <cstdint>
#include <cstring>

/// A wrapper function's result, when it is eight bytes or fewer.
struct SmallResult {
  uint64_t Bytes, Size;
};

extern "C" {
SmallResult echoWrapper(const char *Bytes, uint64_t Size) {
  SmallResult Result{0, sizeof(uint64_t)};
  std::memcpy(&Result.Bytes, Bytes, sizeof(uint64_t));
  return Result;
}

uint64_t increment(uint64_t Number) { return Number + 1; }

uint64_t callRepeatedly(uint64_t (*Function)(uint64_t), uint64_t Times) {
  uint64_t Number = 0;
  for (; Times; --Times)
    Number = Function(Number);
  return Number;
}

char LargeBuffer[16 << 20];
}
