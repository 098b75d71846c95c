//===- Waiting.h - Definitions that use what isn't defined yet --*- C++ -*-===//
///
/// \file
/// An object is linked whole or not at all. Were a function that calls an
/// undefined one left in its input's object, it would hold up everything else
/// there, and so each later input that shares an inline function with it.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_CLANG_WAITING_H
#define OUTBOARD_CLANG_WAITING_H

#include "llvm/ADT/ArrayRef.h"

#include <memory>
#include <string>
#include <vector>

namespace llvm {
class Module;
} // namespace llvm

namespace outboard {

/// Moves each definition that needs one of \p Missing, however indirectly, into
/// a module of its own.
std::vector<std::unique_ptr<llvm::Module>>
splitOffWaiting(llvm::Module &M, llvm::ArrayRef<std::string> Missing);

} // namespace outboard

#endif // OUTBOARD_CLANG_WAITING_H
