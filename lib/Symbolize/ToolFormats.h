//===- ToolFormats.h - A loaded object, for gdb and for perf ----*- C++ -*-===//

#ifndef OUTBOARD_SYMBOLIZE_TOOLFORMATS_H
#define OUTBOARD_SYMBOLIZE_TOOLFORMATS_H

#include "Support/LoadedObject.h"

#include "llvm/Support/Error.h"

namespace outboard {

/// A copy of the file whose section headers say where each section went.
/// \p ExecutableBlock is from the thread pointer to the executable's variables.
llvm::Expected<std::string> debuggerImageOf(const LoadedObject &Object,
                                            int64_t ExecutableBlock);

/// A line for each function: its address, its size and its name.
llvm::Expected<std::string> perfMapOf(const LoadedObject &Object);

} // namespace outboard

#endif // OUTBOARD_SYMBOLIZE_TOOLFORMATS_H
