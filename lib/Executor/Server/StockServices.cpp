//===- StockServices.cpp - What a stock controller expects ----------------===//

#include "Executor/Server/ExecutorSession.h"
#include "Protocol/Services.h"

#include "llvm/ExecutionEngine/Orc/TargetProcess/ExecutorSharedMemoryMapperService.h"
#include "llvm/ExecutionEngine/Orc/TargetProcess/JITLoaderGDB.h"
#include "llvm/ExecutionEngine/Orc/TargetProcess/SimpleExecutorDylibManager.h"
#include "llvm/ExecutionEngine/Orc/TargetProcess/SimpleExecutorMemoryManager.h"

#include <unistd.h>

using namespace llvm;
using namespace llvm::orc;
using namespace llvm::orc::rt;

namespace outboard {

static int64_t runAsMain(ExecutorAddr Main,
                         std::vector<std::string> &Arguments) {
  std::vector<char *> Argv;
  Argv.reserve(Arguments.size() + 1);
  for (std::string &Argument : Arguments)
    Argv.push_back(Argument.data());
  Argv.push_back(nullptr);
  return Main.toPtr<int(int, char **, char **)>()(Arguments.size(), Argv.data(),
                                                  environ);
}

static int32_t runAsVoidFunction(ExecutorAddr Function) {
  return Function.toPtr<int32_t()>()();
}

static int32_t runAsIntFunction(ExecutorAddr Function, int32_t Argument) {
  return Function.toPtr<int32_t(int32_t)>()(Argument);
}

static void publishMemoryManagers(ExecutorSession &S) {
  S.adopt(std::make_unique<rt_bootstrap::SimpleExecutorMemoryManager>());
  S.checkArguments<SPSSimpleExecutorMemoryManagerInitializeSignature>(
      SimpleExecutorMemoryManagerInitializeWrapperName);
  S.adopt(std::make_unique<rt_bootstrap::ExecutorSharedMemoryMapperService>());
  S.checkArguments<SPSExecutorSharedMemoryMapperServiceInitializeSignature>(
      ExecutorSharedMemoryMapperServiceInitializeWrapperName);
  // These four each take an instance and a list of addresses.
  for (const char *Name :
       {SimpleExecutorMemoryManagerDeinitializeWrapperName,
        SimpleExecutorMemoryManagerReleaseWrapperName,
        ExecutorSharedMemoryMapperServiceDeinitializeWrapperName,
        ExecutorSharedMemoryMapperServiceReleaseWrapperName})
    S.checkArguments<SPSSimpleExecutorMemoryManagerReleaseSignature>(Name);
}

void publishStockServices(ExecutorSession &S) {
  S.publish<SPSRunAsMainSignature, runAsMain>(RunAsMainWrapperName);
  S.publish<SPSRunAsVoidFunctionSignature, runAsVoidFunction>(
      RunAsVoidFunctionWrapperName);
  S.publish<SPSRunAsIntFunctionSignature, runAsIntFunction>(
      RunAsIntFunctionWrapperName);
  publishMemoryManagers(S);

  S.adopt(std::make_unique<rt_bootstrap::SimpleExecutorDylibManager>());
  S.checkArguments<SPSSimpleExecutorDylibManagerOpenSignature>(
      SimpleExecutorDylibManagerOpenWrapperName);
  S.checkArguments<SPSSimpleExecutorDylibManagerResolveSignature>(
      SimpleExecutorDylibManagerResolveWrapperName);

  S.publishAddress(RegisterJITLoaderGDBAllocActionName,
                   llvm_orc_registerJITLoaderGDBAllocAction);
}

} // namespace outboard
