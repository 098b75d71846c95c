//===- LazyCalls.h - Compiling a function when it is first called -*- C++
//-*-===//

#ifndef OUTBOARD_JIT_LAZYCALLS_H
#define OUTBOARD_JIT_LAZYCALLS_H

#include "outboard/RemoteExecutor.h"

namespace llvm::orc {
class LLLazyJITBuilderState;
} // namespace llvm::orc

namespace outboard {

/// Gives \p Builder stubs and trampolines that live in the executor.
llvm::Error setUpLazyCalls(llvm::orc::LLLazyJITBuilderState &Builder,
                           RemoteExecutor &Remote);

} // namespace outboard

#endif // OUTBOARD_JIT_LAZYCALLS_H
