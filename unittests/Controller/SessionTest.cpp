//===- SessionTest.cpp - A session and its parts, with no process ---------===//

#include "Controller/Session.h"
#include "Controller/OutputForwarder.h"
#include "Protocol/Payloads.h"
#include "Protocol/Services.h"
#include "Wire.h"

#include <latch>

using namespace llvm;
using namespace outboard;
using namespace outboard::test;

namespace {

using testing::HasSubstr;

/// A session whose stock peer offers \p Name, and then says nothing.
struct SilentPeer {
  SilentPeer(const char *Name, const SessionOptions &Options = {}) {
    SetupInfo Setup{"x86_64-pc-linux-gnu", 4096};
    Setup.Symbols[Name] = orc::ExecutorAddr(8);
    writeAll(*Ends.Executor, frame(Opcode::Setup, 0, 0, Setup.encode()));
    TheSession = Must(Session::create({.Wire = std::move(Ends.Controller)},
                                      Options, {}, Purpose::JIT));
    Must(TheSession->handshake());
  }

  TransportPair Ends = makeTransports("socket");
  std::unique_ptr<Session> TheSession;
};

TEST(SessionAlone, FailsEveryCallOnceClosedAndLetsGoOfTheUsersFunctions) {
  SilentPeer Peer(service::RunAsMain);
  Session &TheSession = *Peer.TheSession;
  EXPECT_EQ(TheSession.handle().state(), ExecutorState::Running);
  auto Held = std::make_shared<int>();
  uint64_t Tag = TheSession.exposed().add(
      {[Held](ArrayRef<char>) { return WrapperBuffer(); }});
  EXPECT_TRUE(TheSession.exposed().find(Tag));
  EXPECT_FALSE(TheSession.exposed().find(Tag + 1));
  EXPECT_FALSE(TheSession.exposed().find(8));
  TheSession.close();
  EXPECT_EQ(Held.use_count(), 1);
  EXPECT_TRUE(TheSession.handle().outcome()->Requested);
  EXPECT_TRUE(failsWith<SessionEnded>(
      TheSession.launched().call<void()>(service::RunAsMain)));
}

TEST(ExecutorProcess, UsesTheNamesOfItsPeersLLVM) {
  auto NameFor = [](const char *Offered) {
    return SilentPeer(Offered).TheSession->launched().nameOf(
        service::OpenDylib);
  };
  EXPECT_EQ(NameFor(service::ResolveSymbols), service::OpenDylib.InLLVM22);
  EXPECT_EQ(NameFor(service::LookupSymbols), service::OpenDylib.InLLVM23);
}

TEST(LoadedObjects, CallsTheExecutorOnlyForAToolThatWasAskedFor) {
  SilentPeer Plain(service::RunAsMain);
  LoadedObjects &Objects = Plain.TheSession->objects();
  Objects.remove(Must(Objects.add({})));
  EXPECT_EQ(messageOf(Objects.awaitDebugger()), "");

  SessionOptions Options;
  Options.WaitForDebugger = true;
  EXPECT_THAT(messageOf(SilentPeer(service::RunAsMain, Options)
                            .TheSession->objects()
                            .awaitDebugger()),
              HasSubstr("does not offer __outboard_allow_debugger"));
}

TEST(OutputForwarder, DeliversInOrderAndFinishesThoughACallbackBlocks) {
  struct ThreeChunks final : OutputSource {
    std::optional<Chunk> read() override {
      if (++Count <= 3)
        return Chunk{Count == 2, std::to_string(Count)};
      Finished.wait();
      return std::nullopt;
    }
    void mark(uint64_t) override {}
    void finish() override { Finished.count_down(); }

    int Count = 0;
    std::latch Finished{1};
  };
  std::latch Release(1);
  std::string Heard;
  auto Sink = [&](char Stream) {
    return [&, Stream](StringRef Bytes) {
      Release.wait();
      Heard += Stream + Bytes.str();
    };
  };
  OutputForwarder Output;
  Must(Output.start(std::make_shared<ThreeChunks>(), Sink('o'), Sink('e'),
                    nullptr, [&](uint64_t) { Heard += '.'; }));
  Output.finish();
  Release.count_down();
  Output.join();
  EXPECT_EQ(Heard, "o1e2o3.");
}

} // namespace
