//===- LinkErrorsTest.cpp - Who hears why a link failed -------------------===//
///
/// \file
/// test/embedding/link-errors.test has the words.
///
//===----------------------------------------------------------------------===//

#include "JIT.h"

#include "llvm/Support/FormatVariadic.h"

#include <thread>

using namespace llvm;
using namespace llvm::orc;
using namespace outboard;
using namespace outboard::test;
using testing::HasSubstr;

namespace {

ThreadSafeModule calling(const Twine &Caller, const Twine &Callee) {
  return parseIR(formatv("declare void @{1}()\n"
                         "define void @{0}() {{ call void @{1}()\n ret void }",
                         Caller.str(), Callee.str()));
}

template <typename T> std::string linkFailureOf(Expected<T> Found) {
  EXPECT_TRUE(Found.template errorIsA<LinkFailed>());
  EXPECT_TRUE(Found.template errorIsA<FailedToMaterialize>());
  return messageOf(std::move(Found));
}

TEST(LinkErrors, EveryLookupGetsTheCauseAndNothingIsPrinted) {
  for (const LaunchOptions &Options : {LaunchOptions(), withThreadPool()}) {
    testing::internal::CaptureStderr();
    auto JIT = makeJIT(Options);
    Must(JIT->addIRModule(calling("top", "middle")));
    Must(JIT->addIRModule(calling("middle", "bottom")));
    Must(JIT->addIRModule(calling("bottom", "absent")));
    std::string Why = linkFailureOf(JIT->lookup("top"));
    EXPECT_THAT(Why, testing::StartsWith("undefined symbol: absent\n>>> ref"));
    for (StringRef Name : {"top", "bottom", "middle"})
      EXPECT_EQ(linkFailureOf(lookup<void()>(*JIT, Name)), Why);
    JIT.reset();
    EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  }
}

TEST(LinkErrors, ALookupRightAfterAFailureGetsTheCauseAgain) {
  auto JIT = makeJIT(withThreadPool());
  Must(JIT->addIRModule(calling("top", "absent")));
  for (int Round = 0; Round != 200 && !HasFailure(); ++Round)
    EXPECT_THAT(linkFailureOf(JIT->lookup("top")), HasSubstr("absent"));
}

TEST(LinkErrors, ThreadsGetTheirOwnCauses) {
  auto JIT = makeJIT(withThreadPool());
  for (StringRef Name : {"left", "right"}) {
    Must(JIT->addIRModule(calling(Name, Name + "_helper")));
    Must(JIT->addIRModule(calling(Name + "_helper", "absent_" + Name)));
  }
  std::vector<std::jthread> Threads;
  for (std::string Name : {"left", "right", "left"})
    Threads.emplace_back([&JIT, Name] {
      for (int Round = 0; Round != 20; ++Round) {
        std::string Why = linkFailureOf(lookup<void()>(*JIT, Name));
        EXPECT_THAT(Why, HasSubstr("undefined symbol: absent_" + Name));
        EXPECT_EQ(StringRef(Why).count("undefined symbol"), 1U) << Why;
      }
    });
}

TEST(LinkErrors, TheUsersReporterStillGetsOrcsError) {
  auto JIT = makeJIT();
  Must(JIT->addIRModule(calling("top", "absent")));
  std::vector<bool> Reported;
  for (size_t Round = 1; Round != 3; ++Round) {
    JIT->getExecutionSession().setErrorReporter([&](Error Err) {
      Reported.push_back(failsWith<SymbolsNotFound>(std::move(Err)));
    });
    EXPECT_THAT(linkFailureOf(lookup<void()>(*JIT, "top")),
                HasSubstr("absent"));
    EXPECT_EQ(Reported, std::vector(Round, true));
  }
}

TEST(LinkErrors, APluginsErrorIsACauseToo) {
  struct Refuser : ObjectLinkingLayer::Plugin {
    void modifyPassConfig(MaterializationResponsibility &, jitlink::LinkGraph &,
                          jitlink::PassConfiguration &Passes) override {
      Passes.PreFixupPasses.push_back(
          [](jitlink::LinkGraph &) { return createStringError("refused"); });
    }
    Error notifyFailed(MaterializationResponsibility &) override {
      return Error::success();
    }
    Error notifyRemovingResources(JITDylib &, ResourceKey) override {
      return Error::success();
    }
    void notifyTransferringResources(JITDylib &, ResourceKey,
                                     ResourceKey) override {}
  };
  auto JIT = makeJIT();
  cast<ObjectLinkingLayer>(JIT->getObjLinkingLayer())
      .addPlugin(std::make_shared<Refuser>());
  Must(JIT->addIRModule(calling("top", "abort")));
  EXPECT_THAT(linkFailureOf(lookup<void()>(*JIT, "top")),
              testing::MatchesRegex("cannot link .* for top: refused"));
}

} // namespace
