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

/// Splits as gcc does; LLVM's tokenizer would drop an empty word in quotes.
/// False if a quote is left open.
bool splitWords(llvm::StringRef Text, std::vector<std::string> &Words);

} // namespace outboard

#endif // OUTBOARD_TOOLS_CONTROLLER_RESPONSEFILES_H
