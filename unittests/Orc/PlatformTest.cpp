//===- PlatformTest.cpp - An ExecutionSession with no LLJIT ---------------===//

#include "outboard/Platform.h"
#include "JIT.h"

#include "llvm/ExecutionEngine/Orc/CompileUtils.h"
#include "llvm/ExecutionEngine/Orc/ReOptimizeLayer.h"
#include "llvm/IR/Instructions.h"

using namespace llvm;
using namespace llvm::orc;
using namespace outboard;
using namespace outboard::test;

namespace {
class BareSession : public testing::Test {
protected:
  ~BareSession() override { Must(ES.endSession()); }

  static JITTargetMachineBuilder machine() {
    initializeTarget();
    JITTargetMachineBuilder Host = Must(JITTargetMachineBuilder::detectHost());
    Host.setRelocationModel(Reloc::PIC_).getOptions().EmulatedTLS = false;
    return Host;
  }

  ThreadSafeModule module(StringRef Text) {
    ThreadSafeModule Code = parseIR(Text);
    Code.withModuleDo([&](Module &M) { M.setDataLayout(Layout); });
    return Code;
  }
  ExecutorAddr find(StringRef Name) {
    return Must(ES.lookup({&Main}, Name)).getAddress();
  }
  int call(StringRef Name) {
    return Must(RemoteFunction<int()>(Remote, find(Name))());
  }

  void expectReoptimization() {
    Optimizer.setReoptimizeFunc([](ReOptimizeLayer &, uint64_t, unsigned,
                                   const ResourceTrackerSP &,
                                   ThreadSafeModule &Code) {
      Code.withModuleDo([](Module &M) {
        Instruction *Return = M.getFunction("hot")->back().getTerminator();
        Return->setOperand(
            0, ConstantInt::get(Return->getOperand(0)->getType(), 2));
      });
      return Error::success();
    });
    Must(Optimizer.add(Main, module("define i32 @hot() { ret i32 1 }")));
    for (uint64_t I = 0; I <= ReOptimizeLayer::CallCountThreshold; ++I)
      EXPECT_EQ(call("hot"), 1);
    EXPECT_EQ(call("hot"), 2);
  }

  ExecutionSession ES{Must(launch({}))};
  RemoteExecutor &Remote =
      static_cast<RemoteExecutor &>(ES.getExecutorProcessControl());
  std::unique_ptr<ObjectLinkingLayer> Linker = Must(configure(ES));
  DataLayout Layout = Must(machine().getDefaultDataLayoutForTarget());
  IRCompileLayer Compiler{ES, *Linker,
                          std::make_unique<ConcurrentIRCompiler>(machine())};
  JITDylib &Main = Must(ES.createJITDylib("main"));
  std::unique_ptr<RedirectableSymbolManager> Stubs =
      makeRedirector(*Linker, Remote);
  ReOptimizeLayer Optimizer{ES, Layout, Compiler, *Stubs};
};
} // namespace

TEST_F(BareSession, HasConstructorsThreadLocalsAndTheCLibrary) {
  Must(Compiler.add(Main, module(R"(
    @value = thread_local global i32 1
    @llvm.global_ctors = appending global [1 x {i32, ptr, ptr}]
        [{i32, ptr, ptr} {i32 65535, ptr @up, ptr null}]
    @llvm.global_dtors = appending global [1 x {i32, ptr, ptr}]
        [{i32, ptr, ptr} {i32 65535, ptr @down, ptr null}]
    declare i32 @toupper(i32)
    define void @up() { %v = call i32 @toupper(i32 97)
                        store i32 %v, ptr @value
                        ret void }
    define void @down() { store i32 0, ptr @value
                          ret void }
    define i32 @get() { %v = load i32, ptr @value
                        ret i32 %v })")));
  EXPECT_EQ(call("get"), 1);
  Must(initialize(Main));
  EXPECT_EQ(call("get"), 'A');
  Must(deinitialize(Main));
  EXPECT_EQ(call("get"), 0);
}

TEST_F(BareSession, CanBeConfiguredOnlyOnce) {
  EXPECT_THAT(toString(configure(ES).takeError()),
              testing::HasSubstr("already has a platform"));
}

TEST_F(BareSession, ASymbolCanBeRedirected) {
  Must(Compiler.add(Main, module("define i32 @one() { ret i32 1 }\n"
                                 "define i32 @two() { ret i32 2 }")));
  auto To = [&](StringRef Name) {
    return SymbolMap{
        {ES.intern("current"),
         {find(Name), JITSymbolFlags::Exported | JITSymbolFlags::Callable}}};
  };
  Must(Stubs->createRedirectableSymbols(Main.getDefaultResourceTracker(),
                                        To("one")));
  EXPECT_EQ(call("current"), 1);
  Must(Stubs->redirect(Main, To("two")));
  EXPECT_EQ(call("current"), 2);
}

TEST_F(BareSession, AHotFunctionIsOptimizedAgain) {
  Must(Optimizer.registerRuntimeFunctions(*ES.getJITDylibByName("<Platform>")));
  expectReoptimization();
}

TEST_F(BareSession, SoItIsWithLLVMsSmallRuntime) {
  Must(Optimizer.addOrcRTLiteSupport(Main, Layout));
  // Or LLVM would wait for its link in a way that ThreadSanitizer can't see.
  find("__orc_rt_reoptimize_tag");
  Must(Optimizer.registerRuntimeFunctions(Main));
  expectReoptimization();
}
