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

#include "Controller/ExecutorProcess.h"
#include "outboard/RemoteExecutor.h"

#include "llvm/ExecutionEngine/Orc/EPCIndirectionUtils.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"

namespace outboard {

std::unique_ptr<llvm::orc::DylibManager>
makeDylibManager(ExecutorProcess &Process);

llvm::Expected<std::unique_ptr<llvm::orc::EPCIndirectionUtils>>
makeIndirectionUtils(RemoteExecutor &Remote);

using LinkingLayerFactory =
    std::function<std::unique_ptr<llvm::orc::ObjectLayer>(
        llvm::orc::ExecutionSession &, llvm::jitlink::JITLinkMemoryManager &)>;
void setLinkingLayer(llvm::orc::LLJITBuilderState &Builder,
                     LinkingLayerFactory Make);

} // namespace outboard

#endif // OUTBOARD_ORC_LLVMVERSION_H
