//===- SharedBufferTest.cpp - Memory that both processes have mapped ------===//

#include "Checkpoints.h"

#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/Program.h"

#include <fstream>
#include <sys/mman.h>

using namespace llvm;
using namespace llvm::orc;
using namespace outboard;
using namespace outboard::test;

namespace {

bool hasSegmentMapped(int Pid) {
  std::ifstream Maps("/proc/" + std::to_string(Pid) + "/maps");
  for (std::string Line; std::getline(Maps, Line);)
    if (StringRef(Line).contains("/SYSV"))
      return true;
  return false;
}

TEST(SharedBufferTest, EachSideSeesTheOthersWrites) {
  auto Remote = Must(launch({}));
  constexpr size_t Size = 64 << 20;
  SharedBuffer Buffer = Must(SharedBuffer::create(*Remote, Size));
  ASSERT_EQ(Buffer.size(), Size);
  EXPECT_EQ(Buffer.contents<uint64_t>().front(), 0U);

  std::strcpy(Buffer.contents().data(), "hello");
  Must(libc<char *(char *, const char *)>(*Remote, "strcpy")(
      Buffer.address() + (Size - 6), Buffer.address()));
  EXPECT_STREQ(&Buffer.contents()[Size - 6], "hello");
}

TEST(SharedBufferTest, OutlivesItsSession) {
  auto Remote = Must(launch({}));
  SharedBuffer Buffer = Must(SharedBuffer::create(*Remote, 3));
  Must(libc<void *(void *, int, size_t)>(*Remote, "memset")(Buffer.address(),
                                                            'x', 3));
  Remote.reset();
  EXPECT_EQ(StringRef(Buffer.contents().data(), 3), "xxx");
}

TEST(SharedBufferTest, IsUnmappedInBothProcesses) {
  auto Remote = Must(launch({}));
  int Pid = *Remote->handle().pid();
  {
    SharedBuffer Buffer = Must(SharedBuffer::create(*Remote, 4096));
    EXPECT_TRUE(hasSegmentMapped(Pid));
  }
  EXPECT_FALSE(hasSegmentMapped(::getpid()));
  for (Deadline Until = std::chrono::seconds(60); hasSegmentMapped(Pid);)
    ASSERT_FALSE(Until.hasPassed());
}

TEST(SharedBufferTest, ImpossibleSizeIsAnError) {
  auto Remote = Must(launch({}));
  EXPECT_THAT(messageOf(SharedBuffer::create(*Remote, SIZE_MAX)),
              testing::HasSubstr("cannot create"));
}

Expected<ExecutorAddr> storeIn(RemoteExecutor &Remote, const SharedBuffer &View,
                               char Byte) {
  return libc<void *(void *, int, size_t)>(Remote, "memset")(View.address(),
                                                             Byte, 1);
}

TEST(SharedBufferTest, AWriteToAReadOnlyViewCrashesOnlyTheWriter) {
  auto First = Must(launch({})), Second = Must(launch({})),
       Reader = Must(launch({}));
  std::optional Buffer = Must(SharedBuffer::create(*First, 100));
  Must(storeIn(*First, *Buffer, 'a'));
  SharedBuffer Writable = Must(Buffer->attach(*Second)),
               View = Must(Buffer->attach(*Reader, Access::ReadOnly));
  EXPECT_EQ(Must(readString(*Reader, View.address())), "a");
  Buffer.reset();
  Must(storeIn(*Second, Writable, 'b'));
  EXPECT_EQ(Must(readString(*Reader, View.address())), "b");

  EXPECT_EQ(Must(libc<int(void *, size_t, int)>(*Reader, "mprotect")(
                View.address(), 1, PROT_WRITE)),
            -1);
  EXPECT_EQ(outcomeOf(storeIn(*Reader, View, 'c'))->Signal, SIGSEGV);
  EXPECT_EQ(Must(readString(*Second, Writable.address())), "b");
  EXPECT_EQ(View.contents()[0], 'b');
  EXPECT_THAT(messageOf(View.attach(*Must(launch(onRoute("relay"))))),
              testing::HasSubstr("launched on this machine"));
}

struct TableFile {
  explicit TableFile(StringRef Contents) {
    Must(errorCodeToError(sys::fs::createTemporaryFile("table", "", Path)));
    Must(errorCodeToError(sys::writeFileWithEncoding(Path, Contents)));
    Remover.setFile(Path);
  }

  SmallString<64> Path;
  FileRemover Remover;
};

TEST(SharedBufferTest, MapsAFile) {
  auto Remote = Must(launch({}));
  TableFile File("rows"), Empty("");
  SharedBuffer Table = Must(SharedBuffer::mapFile(*Remote, File.Path));
  EXPECT_EQ(toStringRef(Table.contents()), "rows");
  EXPECT_THAT(messageOf(Table.attach(*Remote)), testing::HasSubstr("ReadOnly"));
  Must(storeIn(
      *Remote,
      Must(SharedBuffer::mapFile(*Remote, File.Path, Access::ReadWrite)), 'c'));
  EXPECT_EQ(Must(readString(*Remote, Table.address())), "cows");

  EXPECT_EQ(Must(SharedBuffer::mapFile(*Remote, Empty.Path)).size(), 0U);
  EXPECT_THAT(messageOf(SharedBuffer::mapFile(*Remote, "/")),
              testing::HasSubstr("not a regular file"));
  EXPECT_THAT(messageOf(SharedBuffer::mapFile(*Remote, "/absent")),
              testing::HasSubstr("/absent: No such file"));
  EXPECT_EQ(outcomeOf(storeIn(*Remote, Table, 'x'))->Signal, SIGSEGV);
}

TEST(CheckpointedLocally, ViewsAndFilesStayAsTheyWereAttached) {
  auto Remote = Must(launch({})), Other = Must(launch({}));
  Checkpoint Mark = Must(checkpoint(*Remote));
  SharedBuffer Table =
      Must(SharedBuffer::mapFile(*Remote, TableFile("rows").Path));
  SharedBuffer View = Must(
      Must(SharedBuffer::create(*Other, 2)).attach(*Remote, Access::ReadOnly));
  View.contents()[0] = 'a';
  for (const SharedBuffer *Each : {&Table, &View}) {
    EXPECT_EQ(haltOf(storeIn(*Remote, *Each, 'x'))->Signal, SIGSEGV);
    Must(Mark.restore());
    EXPECT_EQ(Must(readString(*Remote, Table.address())), "rows");
    EXPECT_EQ(Must(readString(*Remote, View.address())), "a");
  }
  auto Copy = Must(Mark.branch());
  EXPECT_EQ(Must(readString(*Copy, Must(View.attach(*Copy)).address())), "a");
}

} // namespace
