//===- IRCompiler.h - Compiling IR that may be bad --------------*- C++ -*-===//
///
/// \file
/// LLVM trusts the IR that it reads, so each module is compiled in a child
/// process, with limits. LLVM is reached through a table of its C functions,
/// which the command line fills from the shared library, and the C API from its
/// own copy.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_LINK_RESOLVE_IRCOMPILER_H
#define OUTBOARD_LINK_RESOLVE_IRCOMPILER_H

#include "Link/Target/Target.h"

#include "llvm-c/Analysis.h"
#include "llvm-c/Core.h"
#include "llvm-c/ErrorHandling.h"
#include "llvm-c/IRReader.h"
#include "llvm-c/TargetMachine.h"
#include "llvm-c/Transforms/PassBuilder.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBufferRef.h"

#define OUTBOARD_LLVM_FUNCTIONS(X)                                             \
  X(LLVMContextCreate)                                                         \
  X(LLVMContextSetDiagnosticHandler)                                           \
  X(LLVMGetDiagInfoSeverity)                                                   \
  X(LLVMGetDiagInfoDescription)                                                \
  X(LLVMInstallFatalErrorHandler)                                              \
  X(LLVMCreateMemoryBufferWithMemoryRangeCopy)                                 \
  X(LLVMParseIRInContext2)                                                     \
  X(LLVMVerifyModule)                                                          \
  X(LLVMGetTarget)                                                             \
  X(LLVMSetTarget)                                                             \
  X(LLVMSetModuleDataLayout)                                                   \
  X(LLVMGetModuleFlag)                                                         \
  X(LLVMMetadataAsValue)                                                       \
  X(LLVMConstIntGetZExtValue)                                                  \
  X(LLVMGetOperand)                                                            \
  X(LLVMMDNodeInContext2)                                                      \
  X(LLVMGetTargetFromTriple)                                                   \
  X(LLVMCreateTargetMachine)                                                   \
  X(LLVMCreateTargetDataLayout)                                                \
  X(LLVMCreatePassBuilderOptions)                                              \
  X(LLVMRunPasses)                                                             \
  X(LLVMGetErrorMessage)                                                       \
  X(LLVMTargetMachineEmitToMemoryBuffer)                                       \
  X(LLVMGetBufferStart)                                                        \
  X(LLVMGetBufferSize)

namespace outboard {

struct LLVMFunctions {
  // NOLINTNEXTLINE(bugprone-macro-parentheses)
#define OUTBOARD_DECLARE(Name) decltype(::Name) *Name;
  OUTBOARD_LLVM_FUNCTIONS(OUTBOARD_DECLARE)
#undef OUTBOARD_DECLARE
};

struct IROptions {
  /// The processor applies only to code for this architecture, and a function
  /// that names its own keeps to that.
  const Target *CPUArch = nullptr;
  std::string CPU, Features;
  /// What follows -O. Without it, no pass changes the IR.
  std::string Optimization;
};

/// Gives an object for bitcode or textual IR, for \p Default unless the module
/// names a target. That backend must have been registered with that LLVM.
llvm::Expected<std::string> compileIR(const LLVMFunctions &API,
                                      llvm::MemoryBufferRef File,
                                      const Target &Default,
                                      const IROptions &Options);

} // namespace outboard

#endif // OUTBOARD_LINK_RESOLVE_IRCOMPILER_H
