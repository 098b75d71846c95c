//===- EntryPoint.h - One function that runs an input -----------*- C++ -*-===//
///
/// \file
/// Clang makes constructors of an input's statements. A JIT would run those
/// again after a restore, and with no deadline. As one function, they are a
/// call like any other.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_CLANG_ENTRYPOINT_H
#define OUTBOARD_CLANG_ENTRYPOINT_H

#include "Clang/CompiledInput.h"

namespace llvm {
class Module;
} // namespace llvm

namespace outboard {

/// Defines Input.progress(), and Input.entry() if there is anything to run.
/// Says whether there is. Assumes the names that clang gives to initialisers;
/// test/repl/exceptions.test checks them.
bool makeEntryPoint(llvm::Module &M, const CompiledInput &Input);

} // namespace outboard

#endif // OUTBOARD_CLANG_ENTRYPOINT_H
