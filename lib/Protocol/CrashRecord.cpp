//===- CrashRecord.cpp - A backtrace that outlives its process ------------===//

#include "Protocol/CrashRecord.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

using namespace llvm;

namespace outboard {

std::vector<RawStackFrame> CrashRecord::frames() const {
  auto NameAt = [&](uint32_t Offset, size_t Longest) {
    return StringRef(Names, sizeof(Names))
        .substr(Offset, Longest)
        .split('\0')
        .first.str();
  };
  // The limits keep the largest stack within one packet of the keeper's socket.
  std::vector<RawStackFrame> Result;
  for (const SavedStackFrame &F : ArrayRef(Frames).take_front(FrameCount))
    Result.push_back({F.PC, F.IsReturnAddress != 0, F.Repeats,
                      NameAt(F.ModuleName, 512), F.LoadBias,
                      NameAt(F.BuildID, 64)});
  return Result;
}

} // namespace outboard
