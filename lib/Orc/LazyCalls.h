//===- LazyCalls.h - Compiling on the first call ----------------*- C++ -*-===//

#ifndef OUTBOARD_ORC_LAZYCALLS_H
#define OUTBOARD_ORC_LAZYCALLS_H

#include "outboard/RemoteExecutor.h"

namespace llvm::orc {
class LLLazyJITBuilderState;
} // namespace llvm::orc

namespace outboard {

/// Gives \p Builder stubs and trampolines that live in the executor.
llvm::Error setUpLazyCalls(llvm::orc::LLLazyJITBuilderState &Builder,
                           RemoteExecutor &Remote);

} // namespace outboard

#endif // OUTBOARD_ORC_LAZYCALLS_H
