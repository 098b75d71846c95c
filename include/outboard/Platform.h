//===- Platform.h - An ExecutionSession with no LLJIT -----------*- C++ -*-===//

#ifndef OUTBOARD_PLATFORM_H
#define OUTBOARD_PLATFORM_H

#include "outboard/LinkFailed.h"
#include "outboard/RemoteExecutor.h"

#include "llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h"

namespace outboard {

/// Gives \p ES the platform that an LLJIT gets from configure(), and returns
/// the same linking layer. \p ES must have been made from a RemoteExecutor, and
/// be ended before the layer is destroyed. Call it once, before anything is
/// added.
///
/// Each JITDylib from ExecutionSession::createJITDylib() then links against the
/// executor's libraries. IR must be compiled as position-independent code, with
/// no emulated thread-local storage.
llvm::Expected<std::unique_ptr<llvm::orc::ObjectLinkingLayer>>
configure(llvm::orc::ExecutionSession &ES);

/// As LLJIT's members of the same names, for a session that has been
/// configured. Any thread may call these.
llvm::Error initialize(llvm::orc::JITDylib &JD);
llvm::Error deinitialize(llvm::orc::JITDylib &JD);

} // namespace outboard

#endif // OUTBOARD_PLATFORM_H
