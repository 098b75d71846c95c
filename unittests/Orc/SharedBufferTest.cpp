//===- SharedBufferTest.cpp - Memory that both processes have mapped ------===//

#include "Launched.h"

#include <fstream>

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

} // namespace
