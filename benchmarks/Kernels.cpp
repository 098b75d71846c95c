//===- Kernels.cpp - What the benchmarks call, in every kind of executor --===//

#include <chrono>
#include <cstdint>
#include <cstdlib>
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

SmallResult longWrapper(const char *, uint64_t) {
  using namespace std::chrono;
  for (auto End = steady_clock::now() + 5ms; steady_clock::now() < End;)
    ;
  return {};
}

uint64_t increment(uint64_t Number) { return Number + 1; }

uint64_t length(const char *Text) { return std::strlen(Text); }

char markLast(char *Data, uint64_t Size) { return Data[Size - 1]++; }

uint64_t callRepeatedly(uint64_t (*Function)(uint64_t), uint64_t Times) {
  uint64_t Number = 0;
  for (; Times; --Times)
    Number = Function(Number);
  return Number;
}

void *prepareData(uint64_t Size) {
  auto *Words = static_cast<uint64_t *>(std::malloc(Size));
  for (uint64_t Index = 0; Index != Size / sizeof(*Words); ++Index)
    Words[Index] = Index;
  return Words;
}

uint64_t sumPages(const char *Data, uint64_t Size) {
  uint64_t Sum = 0;
  for (uint64_t Offset = 0; Offset < Size; Offset += 4096)
    Sum += Data[Offset];
  return Sum;
}

char LargeBuffer[64 << 20];
}
