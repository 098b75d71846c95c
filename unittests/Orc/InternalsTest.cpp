//===- InternalsTest.cpp - What ORC does today ----------------------------===//

#include "Orc/Internals.h"
#include "JIT.h"

#include "llvm/ExecutionEngine/JITLink/JITLink.h"
#include "llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h"

using namespace llvm;
using namespace llvm::orc;
using namespace outboard;
using namespace outboard::test;

namespace {

const char *const OneFunction = "define i32 @one() { ret i32 1 }";

TEST(OrcInternals, LazyCodeMovesToADylibThatIsNamedAfterItsOwn) {
  initializeTarget();
  LLLazyJITBuilder Builder;
  Must(configure(Builder, Must(launch({}))));
  // This keeps ORC's own layer.
  Builder.setNotifyCreatedCallback([](LLJIT &) { return Error::success(); });
  auto JIT = Must(Builder.create());
  const JITDylib *Home = nullptr;
  JIT->getIRTransformLayer().setTransform(
      [&](ThreadSafeModule Code, MaterializationResponsibility &Owner) {
        Home = &Owner.getTargetJITDylib();
        return Code;
      });
  Must(JIT->addLazyIRModule(parseIR(OneFunction)));
  EXPECT_EQ(Must(Must(lookup<int()>(*JIT, "one"))()), 1);
  EXPECT_TRUE(holdsLazyCode(*Home, &JIT->getMainJITDylib()));
  EXPECT_FALSE(holdsLazyCode(JIT->getMainJITDylib()));
}

TEST(OrcInternals, ASessionDisconnectsBeforeAnyCodeIsFreed) {
  struct Witness final : ResourceManager {
    Error handleRemoveResources(JITDylib &, ResourceKey) override {
      HadEnded.push_back(Executor->outcome().has_value());
      return Error::success();
    }
    void handleTransferResources(JITDylib &, ResourceKey,
                                 ResourceKey) override {}

    std::optional<ExecutorHandle> Executor;
    std::vector<bool> HadEnded;
  } Earlier;
  std::unique_ptr<RemoteExecutor> Remote = Must(launch({}));
  Earlier.Executor = Remote->handle();
  ExecutionSession ES(std::move(Remote));
  ES.registerResourceManager(Earlier);
  EarlyDisconnect OnEnd(ES.createBareJITDylib("sentinel"));
  Must(ES.createBareJITDylib("removed").getDefaultResourceTracker()->remove());
  ES.createBareJITDylib("last").getDefaultResourceTracker();
  EXPECT_THAT(std::exchange(Earlier.HadEnded, {}), testing::ElementsAre(false));
  Must(ES.endSession());
  EXPECT_THAT(Earlier.HadEnded,
              testing::AllOf(testing::Contains(true), testing::Each(true)));
}

TEST(OrcInternals, ALazyJITLosesItsStubsManagersBeforeItsLayers) {
  for (bool HasStubs : {false, true}) {
    initializeTarget();
    LLLazyJITBuilder Builder;
    Must(configure(Builder, Must(launch({}))));
    std::string Order;
    Builder.ISMBuilder = withDestructionHook(
        std::exchange(Builder.ISMBuilder, nullptr), [&] { Order += 'h'; });
    auto JIT = Must(Builder.create());
    std::shared_ptr<void> InLayer(nullptr, [&](void *) { Order += 'l'; });
    JIT->getIRTransformLayer().setTransform(
        [InLayer = std::move(InLayer)](ThreadSafeModule Code, auto &) {
          return Code;
        });
    if (HasStubs) {
      Must(JIT->addLazyIRModule(parseIR(OneFunction)));
      Must(JIT->lookup("one"));
    }
    EXPECT_EQ(Order, "");
    JIT.reset();
    EXPECT_THAT(Order, testing::MatchesRegex("h+l"));
  }
}

TEST(OrcInternals, JITLinkLeavesAHiddenEHFrameWhole) {
  struct Counter final : LinkGraphLinkingLayer::Plugin {
    void modifyPassConfig(MaterializationResponsibility &, jitlink::LinkGraph &,
                          jitlink::PassConfiguration &Passes) override {
      Passes.PreFixupPasses.push_back([this](jitlink::LinkGraph &G) {
        if (jitlink::Section *EHFrame = G.findSectionByName(".eh_frame"))
          Blocks = count_if(EHFrame->blocks(), [](jitlink::Block *B) {
            return B->getSize() > sizeof(uint32_t);
          });
        return Error::success();
      });
    }
    Error notifyFailed(MaterializationResponsibility &) override {
      return Error::success();
    }
    Error notifyRemovingResources(JITDylib &, ResourceKey) override {
      return Error::success();
    }
    void notifyTransferringResources(JITDylib &, ResourceKey,
                                     ResourceKey) override {}

    size_t Blocks = 0;
  };
  auto JIT = makeJIT();
  auto Records = std::make_shared<Counter>();
  static_cast<ObjectLinkingLayer &>(JIT->getObjLinkingLayer())
      .addPlugin(Records);
  Must(JIT->addIRModule(parseIR("define void @a() uwtable { ret void }\n"
                                "define void @b() uwtable { ret void }")));
  Must(JIT->lookup("a"));
  EXPECT_EQ(Records->Blocks, 1U);
}

} // namespace
