//===- ResponseFiles.h - Arguments that come from files ---------*- C++ -*-===//

#ifndef OUTBOARD_TOOLS_CONTROLLER_RESPONSEFILES_H
#define OUTBOARD_TOOLS_CONTROLLER_RESPONSEFILES_H

#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/Allocator.h"
#include "llvm/Support/Error.h"

namespace outboard {

/// Replaces each @FILE with the words in it, which \p Memory keeps. The name of
/// a missing file is left as it is.
llvm::Error expandResponseFiles(llvm::BumpPtrAllocator &Memory,
                                llvm::SmallVectorImpl<const char *> &Words);

} // namespace outboard

#endif // OUTBOARD_TOOLS_CONTROLLER_RESPONSEFILES_H
