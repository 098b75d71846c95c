//===- Calls.h - The ways to call JIT'd code --------------------*- C++ -*-===//

#ifndef OUTBOARD_EXECUTOR_JIT_CALLS_H
#define OUTBOARD_EXECUTOR_JIT_CALLS_H

#include "Protocol/Frame.h"

namespace outboard {

/// Whether \p Bytes are a callee, a shape, and the words that it counts.
bool isPlainCall(llvm::ArrayRef<char> Bytes);
/// A wrapper function, for arguments that have passed isPlainCall().
llvm::orc::shared::CWrapperFunctionBuffer runPlainCall(const char *Bytes,
                                                       size_t Size);

int64_t runAsMain(llvm::orc::ExecutorAddr Main,
                  std::vector<std::string> &Arguments);
int32_t runAsVoidFunction(llvm::orc::ExecutorAddr Function);
int32_t runAsIntFunction(llvm::orc::ExecutorAddr Function, int32_t Argument);

/// What a constructor gets: argc, argv and the environment.
using StartArguments = std::tuple<int, char **, char **>;
StartArguments startArguments();
/// Calls the function that \p Word points to, as a constructor.
void runInitializer(llvm::orc::ExecutorAddr Word);

/// service::Reenter, but for the vector registers.
void *reenter(void *Callee, void *Argument);
llvm::Error resetSignalHandlers(llvm::orc::ExecutorAddrRange Code);
/// Replaces each word with what the resolver that it points to chooses.
llvm::Error resolveIndirectFunctions(llvm::orc::ExecutorAddrRange Slots);

} // namespace outboard

#endif // OUTBOARD_EXECUTOR_JIT_CALLS_H
