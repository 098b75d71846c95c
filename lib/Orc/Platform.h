//===- Platform.h - ORC's platform, for an executor -------------*- C++ -*-===//

#ifndef OUTBOARD_ORC_PLATFORM_H
#define OUTBOARD_ORC_PLATFORM_H

#include "Orc/JITState.h"

namespace outboard {

/// Fails if \p Remote can't have a JIT.
llvm::Expected<std::shared_ptr<RuntimeServices>>
findRuntimeServices(RemoteExecutor &Remote);

/// Sets the session's platform, and gives its JITDylib. Call it once there is a
/// linking layer. \p Process has the process's symbols, and may be null. With
/// \p LinksDylibs, ExecutionSession::createJITDylib() links against both.
llvm::Expected<llvm::orc::JITDylib &>
installPlatform(std::shared_ptr<JITState> State, llvm::orc::JITDylib *Process,
                bool LinksDylibs);

} // namespace outboard

#endif // OUTBOARD_ORC_PLATFORM_H
