//===- ServicesTest.cpp - Each service, with no wire ----------------------===//

#include "Executor/JIT/Arena.h"
#include "Executor/JIT/ExitHandlers.h"
#include "Executor/JIT/Libraries.h"
#include "Executor/JIT/ThreadLocals.h"
#include "Executor/JIT/Thunks.h"
#include "Matchers.h"
#include "outboard/detail/PlainCall.h"

#include <thread>
#include <unistd.h>

#include "llvm/Support/Endian.h"

using namespace llvm;
using namespace llvm::orc;
using namespace outboard;
using namespace outboard::test;

namespace {

using testing::HasSubstr;

TEST(ArenaService, ReleasedPagesAreZeroAndStrayRangesAreRefused) {
  Arena Memory;
  ExecutorAddrRange Whole = Memory.reserve();
  uint64_t Page = ::getpagesize();
  auto Commit = [&](ExecutorAddr Where) {
    tpctypes::FinalizeRequest Request;
    Request.Segments.push_back({{MemProt::Read}, Where, Page, {"abc", 3}});
    return messageOf(Memory.commit(Request));
  };
  EXPECT_EQ(Commit(Whole.Start), "");
  EXPECT_STREQ(Whole.Start.toPtr<const char *>(), "abc");
  Must(Memory.release({}, {{Whole.Start, Page}}));
  EXPECT_STREQ(Whole.Start.toPtr<const char *>(), "");
  EXPECT_THAT(Commit(Whole.End), HasSubstr("outside the arena"));
}

TEST(ExitHandlersService, RunsOneObjectsNewestFirstAndForgetsAnothers) {
  static std::string Order;
  Order.clear();
  auto Table = std::make_shared<ExitHandlers>();
  ExitHandlers *const First = Table.get(), *const Second = Table.get();
  auto Note = [](void *Letter) { Order += *static_cast<char *>(Letter); };
  char Letters[] = "abx";
  ExitHandlers::atExit(Note, Letters, &First);
  ExitHandlers::atExit(Note, Letters + 2, &Second);
  ExitHandlers::atExit(Note, Letters + 1, &First);
  Table->runFor({ExecutorAddr::fromPtr(&First)});
  Must(Table->forget(ExecutorAddr::fromPtr(&Second)));
  Table->runFor(
      {ExecutorAddr::fromPtr(&First), ExecutorAddr::fromPtr(&Second)});
  EXPECT_EQ(Order, "ba");
}

TEST(LibrariesService, TellsARequiredSymbolFromAWeakOne) {
  Libraries Dylibs;
  ExecutorAddr Process = Must(Dylibs.open("", 0));
  EXPECT_THAT(
      Must(Dylibs.lookup(
          Process, {{"getpid", true}, {"absent", true}, {"absent", false}})),
      testing::ElementsAre(ExecutorAddr::fromPtr(::getpid), std::nullopt,
                           ExecutorAddr()));
  EXPECT_THAT(messageOf(Dylibs.lookup(ExecutorAddr(8), {})),
              HasSubstr("isn't open"));
  EXPECT_THAT(messageOf(Dylibs.open("libabsent.so", 0)),
              HasSubstr("libabsent.so"));
}

TEST(ThreadLocalsService, InitialisesABlockInEachNewThread) {
  std::thread([] {
    auto Threads = std::make_shared<ThreadLocals>();
    Threads->reserve();
    int64_t Offset = ThreadGroup::nearArea().Offset;
    auto Text = [&] {
      return static_cast<char *>(__builtin_thread_pointer()) + Offset;
    };
    Must(Threads->define(1, Offset, 8, {ExecutorAddr::fromPtr(&"abc"), 3}));
    *Text() = 'x';
    std::thread([&] { EXPECT_STREQ(Text(), "abc"); }).join();
    EXPECT_STREQ(Text(), "xbc");
    EXPECT_THAT(messageOf(Threads->define(2, 8, 8, {})), HasSubstr("outside"));
  }).join();
}

TEST(ThunksService, SendsItsTagAndItsArguments) {
  struct Adder final : ControllerPeer {
    WrapperBuffer call(uint64_t Tag, ArrayRef<char> Arguments) override {
      uint64_t Sum = Tag + support::endian::read64le(Arguments.data());
      return WrapperBuffer::copyFrom(reinterpret_cast<char *>(&Sum), 8);
    }
    bool hasEnded() const override { return false; }
  } Controller;
  Thunks Callbacks(Controller);
  ExecutorAddr Thunk = Must(
      Callbacks.make(40, outboard::detail::CallShape{.Integers = 1}.encode()));
  EXPECT_EQ(Thunk.toPtr<uint64_t(uint64_t)>()(2), 42U);
  EXPECT_THAT(messageOf(Callbacks.make(1, 99)), HasSubstr("invalid"));
}

} // namespace
