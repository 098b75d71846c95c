//===- ServicesTest.cpp - Each service, with no wire ----------------------===//

#include "Executor/JIT/Arena.h"
#include "Executor/JIT/Debugging.h"
#include "Executor/JIT/DynamicCalls.h"
#include "Executor/JIT/ExitHandlers.h"
#include "Executor/JIT/Libraries.h"
#include "Executor/JIT/MappedBuffers.h"
#include "Executor/JIT/ThreadLocals.h"
#include "Executor/JIT/Thunks.h"
#include "Executor/JIT/UnwindTables.h"
#include "Executor/Program/ProgramLoader.h"
#include "Matchers.h"
#include "outboard/detail/PlainCall.h"

#include <thread>
#include <unistd.h>

#include "llvm/ExecutionEngine/Orc/TargetProcess/JITLoaderGDB.h"
#include "llvm/Support/Endian.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" jit_descriptor __jit_debug_descriptor;
extern "C" const void *_Unwind_Find_FDE(const void *PC, void *Bases);

using namespace llvm;
using namespace llvm::orc;
using namespace outboard;
using namespace outboard::test;

namespace {

using testing::HasSubstr;

struct AddingController final : ControllerPeer {
  WrapperBuffer call(uint64_t Tag, ArrayRef<char> Arguments) override {
    uint64_t Sum = Tag + support::endian::read64le(Arguments.data());
    return WrapperBuffer::copyFrom(reinterpret_cast<char *>(&Sum), 8);
  }
  bool hasEnded() const override { return false; }
  void awaitWorkers() override {}
};

TEST(ArenaService, ReleasedPagesAreZeroAndStrayRangesAreRefused) {
  Zone Unreserved;
  Arena Memory(Unreserved);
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
  Zone Unreserved;
  AddingController Controller;
  ExitHandlers Handlers;
  LibraryBindings Disabled(Controller, Handlers);
  Libraries Dylibs(Controller, Unreserved, Disabled);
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
  AddingController Controller;
  Zone Unreserved;
  Thunks Callbacks(Controller, Unreserved);
  ExecutorAddr Thunk = Must(
      Callbacks.make(40, outboard::detail::CallShape{.Integers = 1}.encode()));
  EXPECT_EQ(Thunk.toPtr<uint64_t(uint64_t)>()(2), 42U);
  EXPECT_THAT(messageOf(Callbacks.make(1, 99)), HasSubstr("invalid"));
}

TEST(MappedBuffersService, AttachesOnlyTheSegmentThatWasMeant) {
  SharedSegment Theirs = Must(SharedSegment::create(8));
  auto [ID, Size, CreatedAt] = Theirs.name();
  auto &Mark = *static_cast<uint64_t *>(Theirs.base()) = 41;
  Zone Unreserved;
  MappedBuffers Mapped(Unreserved);
  EXPECT_THAT(messageOf(Mapped.attach(int(ID), 40)),
              HasSubstr("another IPC namespace"));
  ++*Must(Mapped.attach(int(ID), 41)).toPtr<uint64_t *>();
  EXPECT_EQ(Mark, 42U);
  EXPECT_THAT(messageOf(Mapped.mapSegment({{}, Size}, true, ID, CreatedAt - 1)),
              HasSubstr("another IPC namespace"));
}

TEST(DynamicCallsService, RefusesEveryPayloadThatIsCutShort) {
  struct [[gnu::packed]] {
    DynamicCallHeader Header{ExecutorAddr::fromPtr(::strlen).getValue(), 2, 1};
    char Signature[8] = {CType::UInt64, CType::Pointer};
    uint64_t Size = 3;
    CopyEntry Entry{0, CopyEntry::In};
    char Text[3] = {'a', 'b', 'c'};
  } Call;
  ArrayRef<char> Whole(reinterpret_cast<char *>(&Call), sizeof(Call));
  DynamicCalls Calls;
  EXPECT_EQ(*Calls.call(Whole).data(), 3);
  for (size_t Size = 0; Size != Whole.size(); ++Size)
    EXPECT_TRUE(Calls.call(Whole.take_front(Size)).getOutOfBandError()) << Size;
  Call.Signature[1] = CType::Struct;
  EXPECT_THAT(Calls.call(Whole).getOutOfBandError(), HasSubstr("malformed"));
}

TEST(DebuggingService, KeepsTheDebuggersListInStep) {
  auto Listed = [] {
    std::string Images;
    for (const jit_code_entry *Entry = __jit_debug_descriptor.first_entry;
         Entry; Entry = Entry->next_entry)
      Images.append(Entry->symfile_addr, Entry->symfile_size);
    return Images;
  };
  std::string Before = Listed();
  AddingController Controller;
  std::optional<Debugging> Debuggers(std::in_place, Controller);
  for (StringRef Image : {"a", "b", "c"})
    Debuggers->addObject(Image[0], Image);
  Debuggers->removeObject('b');
  EXPECT_EQ(Listed(), "ca" + Before);
  Debuggers.reset();
  EXPECT_EQ(Listed(), Before);
}

TEST(UnwindTablesService, LeadsTheUnwinderToAnObjectUntilItIsRemoved) {
  struct alignas(UnwindPageBytes) {
    UnwindIndexHeader Header{.Count = 1};
    UnwindIndexEntry Entry{/*Function=*/100, /*FDE=*/20};
    // Its length, its CIE, the distance to its function and that one's size.
    int32_t FDE[4] = {12, 4, 100 - 28, 10};
  } static const Object;
  ExecutorAddr Start = ExecutorAddr::fromPtr(&Object);
  auto Find = [&](uint64_t Offset) {
    uintptr_t Bases[3];
    return _Unwind_Find_FDE((Start + Offset).toPtr<void *>(), Bases);
  };
  UnwindTables Tables;
  Must(Tables.addIndex({Start, UnwindPageBytes}, Start));
  EXPECT_EQ(Find(109), Object.FDE);
  EXPECT_EQ(Find(110), nullptr);
  Must(Tables.removeIndex(Start));
  EXPECT_EQ(Find(109), nullptr);
}

TEST(ProgramLoaderService, RefusesStepsThatAreOutOfOrder) {
  ProgramLoader Program;
  EXPECT_THAT(messageOf(Program.open({})),
              HasSubstr("not for running one program"));
  Program.allow();
  Program.appendStub({"junk", 4});
  EXPECT_THAT(messageOf(Program.open({})),
              HasSubstr("cannot load the program"));
  EXPECT_THAT(messageOf(Program.prepare({}, 0, {"a.out"})),
              HasSubstr("not been loaded"));
  EXPECT_FALSE(Program.isPrepared());
}

} // namespace
