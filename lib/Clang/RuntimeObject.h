//===- RuntimeObject.h - Runtime.c, for the executor ------------*- C++ -*-===//

#ifndef OUTBOARD_CLANG_RUNTIMEOBJECT_H
#define OUTBOARD_CLANG_RUNTIMEOBJECT_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"
#include "llvm/TargetParser/Triple.h"

namespace outboard {

/// The build has compiled it for this machine. For another it is compiled now,
/// with any --sysroot that is among \p ClangArguments.
llvm::Expected<std::string>
runtimeObject(const llvm::Triple &Platform,
              llvm::ArrayRef<std::string> ClangArguments);

} // namespace outboard

#endif // OUTBOARD_CLANG_RUNTIMEOBJECT_H
