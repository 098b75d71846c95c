//===- LinkerScript.h - Scripts that stand for libraries --------*- C++ -*-===//
///
/// \file
/// libc.so and libm.so are text files that name the real libraries. This reads
/// the commands that such scripts use; those that lay out a program are
/// refused.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_LINK_INPUT_LINKERSCRIPT_H
#define OUTBOARD_LINK_INPUT_LINKERSCRIPT_H

#include "Link/Input/LinkOptions.h"

#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBufferRef.h"

namespace outboard {

struct LinkerScript {
  std::vector<LinkInput> Inputs;
  std::vector<std::string> LibraryDirectories;
};

/// Any text file arrives here, so the error for one that is no script at all
/// says that it is probably source code.
llvm::Expected<LinkerScript> parseLinkerScript(llvm::MemoryBufferRef File);

} // namespace outboard

#endif // OUTBOARD_LINK_INPUT_LINKERSCRIPT_H
