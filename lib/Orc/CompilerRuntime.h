//===- CompilerRuntime.h - What every link line ends with -------*- C++ -*-===//

#ifndef OUTBOARD_ORC_COMPILERRUNTIME_H
#define OUTBOARD_ORC_COMPILERRUNTIME_H

#include "Link/Target/Target.h"

#include "llvm/ExecutionEngine/Orc/Layer.h"

namespace outboard {

/// Supplies the members of this machine's libgcc.a and libc_nonshared.a. It
/// opens them only once a name has been found nowhere else, so add it last.
std::unique_ptr<llvm::orc::DefinitionGenerator>
makeCompilerRuntime(llvm::orc::ObjectLayer &Layer, const Target &Arch);

} // namespace outboard

#endif // OUTBOARD_ORC_COMPILERRUNTIME_H
