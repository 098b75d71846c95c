//===- LLVMVersion.h - What differs between LLVM 22 and 23 ------*- C++ -*-===//
///
/// \file
/// Every #if on LLVM's version is in LLVMVersion.cpp, but for the one around
/// the members that it defines for RemoteExecutor. What differs on the wire is
/// no matter of the build: see Protocol/StockServices.h.
///
//===----------------------------------------------------------------------===//

#ifndef OUTBOARD_ORC_LLVMVERSION_H
#define OUTBOARD_ORC_LLVMVERSION_H

#include "Controller/Session.h"
#include "Orc/ExecutorAccess.h"
#include "outboard/RemoteExecutor.h"

#include "llvm/ExecutionEngine/Orc/EPCIndirectionUtils.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/MC/MCSubtargetInfo.h"

namespace outboard {

std::unique_ptr<llvm::orc::DylibManager>
makeDylibManager(Session &TheSession, BackgroundWork &Background, JITSlot JIT);

llvm::Expected<std::unique_ptr<llvm::orc::EPCIndirectionUtils>>
makeIndirectionUtils(RemoteExecutor &Remote);

llvm::StringRef nameOf(const llvm::SubtargetFeatureKV &Feature);

/// Its module-level assembly.
std::string assemblyOf(const llvm::Module &M);

/// A generator of all the symbols in the executor's process.
llvm::Expected<std::unique_ptr<llvm::orc::DefinitionGenerator>>
searchProcess(llvm::orc::ExecutionSession &ES, RemoteExecutor &Remote);

using LinkingLayerFactory =
    std::function<std::unique_ptr<llvm::orc::ObjectLayer>(
        llvm::orc::ExecutionSession &, llvm::jitlink::JITLinkMemoryManager &)>;
void setLinkingLayer(llvm::orc::LLJITBuilderState &Builder,
                     LinkingLayerFactory Make);

/// Call this when a lazy JIT has made a JITDylib for its code.
///
/// From LLVM 23 a lazy JIT's destruction starts with the newest JITDylib, and a
/// function that is being compiled into it then crashes. So an empty one is
/// made to go first, and EarlyDisconnect waits there. \p Number makes its name
/// unique. Gives it, if there is one.
llvm::orc::JITDylib *shieldLazyDylib(llvm::orc::ExecutionSession &ES,
                                     uint64_t Number);

} // namespace outboard

#endif // OUTBOARD_ORC_LLVMVERSION_H
