//===- EHFrame.h - The functions of an .eh_frame section --------*- C++ -*-===//

#ifndef OUTBOARD_SUPPORT_EHFRAME_H
#define OUTBOARD_SUPPORT_EHFRAME_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

#include <vector>

namespace outboard {

struct FrameFunction {
  uint64_t Start;
  uint64_t Size;
  /// Its FDE.
  const void *Record;
};

/// Section must be where it was linked to be. Empty functions are left out.
llvm::Expected<std::vector<FrameFunction>>
readFrameFunctions(llvm::ArrayRef<char> Section);

} // namespace outboard

#endif // OUTBOARD_SUPPORT_EHFRAME_H
