//===- RemoteExecutorTest.cpp - ExecutorProcessControl, whole -------------===//

#include "outboard/RemoteExecutor.h"
#include "Eventually.h"
#include "LookUp.h"
#include "Protocol/Payloads.h"
#include "Protocol/Services.h"
#include "System/Time.h"
#include "Wire.h"
#include "outboard/Serve.h"

#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/Core.h"

#include <latch>
#include <thread>

using namespace llvm;
using namespace llvm::orc;
using namespace outboard;
using namespace outboard::test;
using testing::ElementsAre;
using testing::HasSubstr;

namespace {

/// Both ends run in this process, so the test can look at the executor's
/// memory.
class InOneProcess : public testing::Test {
protected:
  void SetUp() override {
    TransportPair Ends = makeTransports("shm");
    Executor = std::jthread([this, Bytes = std::move(Ends.Executor)]() mutable {
      Served = messageOf(serve(std::move(Bytes)));
    });
    Remote = Must(connect(std::move(Ends.Controller)));
  }

  jitlink::SimpleSegmentAlloc
  allocate(jitlink::SimpleSegmentAlloc::SegmentMap Segments) {
    return Must(jitlink::SimpleSegmentAlloc::Create(
        Remote->getMemMgr(), Remote->getSymbolStringPool(),
        Remote->getTargetTriple(), nullptr, std::move(Segments)));
  }

  std::string Served = "still serving";
  std::jthread Executor;
  std::unique_ptr<RemoteExecutor> Remote;
};

template <typename T> ExecutorAddr at(T *Pointer) {
  return ExecutorAddr::fromPtr(Pointer);
}

TEST_F(InOneProcess, RunsFunctions) {
  auto *Main = +[](int Count, char **Words) {
    return Count * 10 + Words[1][0] - '0' + !Words[Count];
  };
  EXPECT_EQ(Must(Remote->runAsMain(at(Main), {"program", "4"})), 25);
  EXPECT_EQ(Must(Remote->runAsVoidFunction(at(+[] { return -7; }))), -7);
  EXPECT_EQ(
      Must(Remote->runAsIntFunction(at(+[](int N) { return N * 2; }), 21)), 42);
}

TEST_F(InOneProcess, ReadsAndWritesValues) {
  MemoryAccess &Memory = Remote->getMemoryAccess();
  uint8_t Byte = 0;
  uint16_t Half = 0;
  uint32_t Word = 0;
  uint64_t Long = 0, Pointer = 0;
  Must(Memory.writeUInt8s({{at(&Byte), 1}}));
  Must(Memory.writeUInt16s({{at(&Half), 0x202}}));
  Must(Memory.writeUInt32s({{at(&Word), 0x30303}}));
  Must(Memory.writeUInt64s({{at(&Long), 4ULL << 40}}));
  Must(Memory.writePointers({{at(&Pointer), at(&Byte)}}));
  EXPECT_EQ(Word, 0x30303U);
  EXPECT_THAT(Must(Memory.readUInt8s({at(&Byte), at(&Half)})),
              ElementsAre(1, 2));
  EXPECT_THAT(Must(Memory.readUInt16s({at(&Half)})), ElementsAre(0x202));
  EXPECT_THAT(Must(Memory.readUInt32s({at(&Word)})), ElementsAre(0x30303));
  EXPECT_THAT(Must(Memory.readUInt64s({at(&Long)})), ElementsAre(4ULL << 40));
  EXPECT_TRUE(Must(Memory.readPointers({at(&Pointer)}))[0] == at(&Byte));
  EXPECT_THAT(Must(Memory.readStrings({at("one"), at("")})),
              ElementsAre("one", ""));
}

TEST_F(InOneProcess, ReadsAndWritesBuffersOfAnySize) {
  MemoryAccess &Memory = Remote->getMemoryAccess();
  std::string Source = pattern(5'000'003), Target(Source.size(), 0);
  std::vector<tpctypes::BufferWrite> Writes;
  std::vector<ExecutorAddrRange> Ranges;
  size_t Offset = 0;
  for (size_t Size : {0, 3, 65533, 65536, 1, 0, 4'868'930}) {
    Writes.emplace_back(at(&Target[Offset]),
                        asBytes(Source).slice(Offset, Size));
    Ranges.emplace_back(at(&Target[Offset]), Size);
    Offset += Size;
  }
  Must(Memory.writeBuffers(Writes));
  EXPECT_TRUE(Target == Source);
  MemoryAccess::ReadBuffersResult Read = Must(Memory.readBuffers(Ranges));
  for (auto [Got, Write] : zip_equal(Read, Writes))
    EXPECT_TRUE(toStringRef(Got) == toStringRef(Write.Buffer));

  Must(Memory.writeBuffers(
      {{at(&Target[1]), asBytes("aaa")}, {at(&Target[0]), asBytes("bb")}}));
  EXPECT_EQ(Target.substr(0, 4), "bbaa");
}

TEST_F(InOneProcess, LoadsLibrariesAndLooksUpSymbols) {
  DylibManager &Libraries = Remote->getDylibMgr();

  SymbolLookupSet Names({Remote->intern("cbrt"), Remote->intern("no_such")},
                        SymbolLookupFlags::WeaklyReferencedSymbol);
  std::vector<ExecutorAddr> Found =
      Must(lookUpAll(Libraries, "libm.so.6", Names));
  EXPECT_EQ(Found[0].toPtr<double(double)>()(8), 2);
  EXPECT_FALSE(Found[1]);
  EXPECT_THAT(messageOf(Libraries.loadDylib("libno-such.so")),
              HasSubstr("libno-such.so"));
}

TEST_F(InOneProcess, AllocatesCodeAndGivesBackZeroedPages) {
  MemProt Code = MemProt::Read | MemProt::Exec;
  jitlink::SimpleSegmentAlloc First =
      allocate({{Code, {5000, Align(1 << 16)}}});
  auto [Address, Bytes] = First.getSegInfo(Code);
  EXPECT_EQ(Address.getValue() % (1 << 16), 0U);
#ifdef __x86_64__
  copy(StringRef("\xb8\x2a\0\0\0\xc3", 6), Bytes.begin()); // mov $42, %eax; ret
#else
  copy(StringRef("\x40\x05\x80\x52\xc0\x03\x5f\xd6"),
       Bytes.begin()); // mov w0, 42; ret
#endif
  auto Finalized = Must(First.finalize());
  EXPECT_EQ(Must(Remote->runAsVoidFunction(Address)), 42);
  Must(Remote->getMemMgr().deallocate(std::move(Finalized)));
  EXPECT_EQ(*Address.toPtr<uint64_t *>(), 0U);
}

TEST_F(InOneProcess, TheExecutorCanCallTheController) {
  static ExecutorProcessControl::JITDispatchInfo Dispatch;
  static char Tag;
  Dispatch = Remote->getJITDispatchInfo();
  auto *CallBack = +[](const char *Data, size_t Size) {
    using Function =
        sps::CWrapperFunctionBuffer(void *, const void *, const char *, size_t);
    return Dispatch.JITDispatchFunction.toPtr<Function>()(
        Dispatch.JITDispatchContext.toPtr<void *>(), &Tag, Data, Size);
  };
  ExecutionSession ES(std::move(Remote));
  int32_t Result = 0;
  EXPECT_THAT(
      messageOf(ES.callSPSWrapper<int32_t(int32_t)>(at(CallBack), Result, 1)),
      HasSubstr("No function registered"));

  JITDylib &Dylib = ES.createBareJITDylib("main");
  Must(Dylib.define(absoluteSymbols(
      {{ES.intern("tag"), {at(&Tag), JITSymbolFlags::Exported}}})));
  ExecutionSession::JITDispatchHandlerAssociationMap Handlers;
  Handlers[ES.intern("tag")] = ES.wrapAsyncWithSPS<int32_t(int32_t)>(
      [](unique_function<void(int32_t)> Answer, int32_t N) { Answer(N + 1); });
  Must(ES.registerJITDispatchHandlers(Dylib, std::move(Handlers)));
  Must(ES.callSPSWrapper<int32_t(int32_t)>(at(CallBack), Result, 41));
  EXPECT_EQ(Result, 42);
  Must(ES.endSession());
}

TEST_F(InOneProcess, DisconnectIsOrderlyAtBothEndsAndIdempotent) {
  EXPECT_EQ(messageOf(Remote->disconnect()), "");
  EXPECT_EQ(messageOf(Remote->disconnect()), "");
  Executor.join();
  EXPECT_EQ(Served, "");
  Outcome Ending = *Remote->handle().outcome();
  EXPECT_TRUE(Ending.Kind == OutcomeKind::Exited && Ending.Orderly &&
              Ending.Requested);
  EXPECT_TRUE(
      failsWith<SessionEnded>(Remote->runAsVoidFunction(ExecutorAddr(1))));
}

TEST_F(InOneProcess, ABadCountInArgumentsIsAProtocolErrorAtTheExecutor) {
  ExecutorAddr Read =
      Remote->getBootstrapSymbolsMap().lookup(service::ReadStrings);
  WrapperBuffer Result =
      Remote->callWrapper(Read, asBytes(words({1ULL << 60})));
  EXPECT_THAT(Result.getOutOfBandError(),
              HasSubstr("count larger than the payload"));
  EXPECT_EQ(Remote->handle().wait()->Kind, OutcomeKind::PeerError);
  Executor.join();
  EXPECT_THAT(Served, HasSubstr("protocol error"));
}

TEST_F(InOneProcess, AHandlerMayDestroyItsSession) {
  static std::latch Returned(1);
  auto *Wait = +[](const char *, size_t) {
    Returned.wait();
    return WrapperBuffer().release();
  };
  ExecutorHandle Handle = Remote->handle();
  std::latch Destroyed(1);
  Remote->callWrapperAsync(at(Wait),
                           [&](WrapperBuffer) {
                             Remote.reset();
                             Destroyed.count_down();
                           },
                           {});
  Returned.count_down();
  Destroyed.wait();
  EXPECT_TRUE(Handle.wait()->Orderly);
  Executor.join();
  EXPECT_TRUE(sessionThreadsEnd());
}

/// Connects to an executor that the test plays.
struct Scripted {
  Scripted() {
    SetupInfo Setup{"x86_64-pc-linux-gnu", 4096};
    Setup.Symbols[service::ReadStrings] = ExecutorAddr(1);
    writeAll(*Ends.Executor, frame(Opcode::Setup, 0, 0, Setup.encode()));
    Remote = Must(connect(std::move(Ends.Controller)));
  }
  TransportPair Ends = makeTransports("socket");
  std::unique_ptr<RemoteExecutor> Remote;
};

TEST(Connect, ABadCountInAResultIsAProtocolError) {
  for (const std::string &Payload :
       {words({1ULL << 60}), words({1, 1ULL << 60}), words({0})}) {
    Scripted Session;
    std::jthread Mock([&] {
      readUpTo(*Session.Ends.Executor, 32);
      writeAll(*Session.Ends.Executor, frame(Opcode::Result, 0, 0, Payload));
    });
    EXPECT_THAT(messageOf(Session.Remote->getMemoryAccess().readStrings(
                    {ExecutorAddr(8)})),
                HasSubstr("malformed"));
    EXPECT_EQ(Session.Remote->handle().wait()->Kind,
              OutcomeKind::ProtocolError);
  }
}

TEST(Connect, ACloseWithNoHangupIsADisconnect) {
  Scripted Session;
  Session.Ends.Executor.reset();
  Outcome Ending = *Session.Remote->handle().wait();
  EXPECT_TRUE(Ending.Kind == OutcomeKind::Disconnected && !Ending.Orderly &&
              !Ending.Requested);
  EXPECT_THAT(messageOf(Session.Remote->disconnect()),
              HasSubstr("without a Hangup"));
  EXPECT_EQ(messageOf(Session.Remote->disconnect()), "");
}

TEST(Connect, APeerThatNeverSendsSetupTimesOut) {
  TransportPair Ends = makeTransports("pipe");
  SessionOptions Options;
  Options.ConnectTimeout = 5ms;
  EXPECT_THAT(messageOf(connect(std::move(Ends.Controller), Options)),
              HasSubstr("did not send Setup"));
}

TEST(Serve, OnlyAStockControllerMayLeaveWithoutAHangup) {
  for (bool IsOutboard : {false, true}) {
    TransportPair Ends = makeTransports("pipe");
    std::jthread Mock([&] {
      Transport &Wire = *Ends.Controller;
      FrameHeader Header;
      std::memcpy(&Header, readUpTo(Wire, 32).data(),
                  32); // NOLINT(bugprone-undefined-memory-manipulation)
      SetupInfo Setup =
          Must(SetupInfo::decode(asBytes(readUpTo(Wire, Header.Size - 32))));
      if (IsOutboard) {
        writeAll(Wire, frame(Opcode::CallWrapper, 0,
                             Setup.Symbols[service::Accept].getValue(),
                             words({1, 0, 1 << 20})));
        readUpTo(Wire, 48);
      }
      Ends.Controller.reset();
    });
    EXPECT_EQ(messageOf(serve(std::move(Ends.Executor))),
              IsOutboard ? "the controller disconnected without a Hangup" : "");
  }
}

} // namespace
