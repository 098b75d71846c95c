//===- JIT.h - A JIT for a test, and code for it ----------------*- C++ -*-===//

#ifndef OUTBOARD_UNITTESTS_JIT_H
#define OUTBOARD_UNITTESTS_JIT_H

#include "Launched.h"
#include "outboard/LLJIT.h"

#include "llvm/AsmParser/Parser.h"
#include "llvm/Config/Targets.h"
#include "llvm/ExecutionEngine/Orc/JITLinkRedirectableSymbolManager.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/TargetSelect.h"

namespace outboard::test {

inline void initializeTarget() {
  static std::once_flag Registered;
  std::call_once(Registered, [] {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
#if LLVM_HAS_AARCH64_TARGET
    LLVMInitializeAArch64TargetInfo();
    LLVMInitializeAArch64Target();
    LLVMInitializeAArch64TargetMC();
    LLVMInitializeAArch64AsmPrinter();
#endif
  });
}

template <typename Builder = llvm::orc::LLJITBuilder>
auto makeJIT(const LaunchOptions &Options = {}) {
  initializeTarget();
  Builder New;
  Must(configure(New, Must(launch(Options))));
  return Must(New.create());
}

inline llvm::orc::ThreadSafeModule parseIR(const llvm::Twine &Text) {
  auto Context = std::make_unique<llvm::LLVMContext>();
  llvm::SMDiagnostic Problem;
  std::unique_ptr<llvm::Module> Parsed =
      llvm::parseAssemblyString(Text.str(), Problem, *Context);
  if (!Parsed)
    Must(llvm::createStringError(Problem.getMessage()));
  return {std::move(Parsed), std::move(Context)};
}

inline auto makeRedirector(llvm::orc::ObjectLinkingLayer &Linker,
                           [[maybe_unused]] RemoteExecutor &Remote) {
  using Manager = llvm::orc::JITLinkRedirectableSymbolManager;
#if LLVM_VERSION_MAJOR >= 23
  return Must(Manager::Create(Linker, Remote.getMemoryAccess()));
#else
  return Must(Manager::Create(Linker));
#endif
}

inline LaunchOptions withThreadPool(LaunchOptions Options = {}) {
  Options.MakeDispatcher = [] {
    return std::make_unique<llvm::orc::DynamicThreadPoolTaskDispatcher>(4);
  };
  return Options;
}

} // namespace outboard::test

#endif
