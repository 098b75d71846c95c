//===- StackCapture.cpp - A backtrace that outlives its process -----------===//

#include "Support/StackCapture.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

using namespace llvm;

namespace outboard {

std::vector<RawFrame> StackCapture::frames() const {
  constexpr size_t LongestName = 512;
  std::vector<RawFrame> Result;
  for (const Frame &F : ArrayRef(Frames).take_front(FrameCount)) {
    StringRef Name = StringRef(Names, sizeof(Names))
                         .substr(F.ModuleName, LongestName)
                         .take_until([](char C) { return C == '\0'; });
    Result.push_back(
        {F.PC, F.IsReturnAddress != 0, F.Repeats, Name.str(), F.LoadBias});
  }
  return Result;
}

} // namespace outboard
