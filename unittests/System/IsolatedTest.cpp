//===- IsolatedTest.cpp - Work that may go wrong, apart -------------------===//

#include "System/Isolated.h"
#include "Matchers.h"

#include <csignal>
#include <sys/mman.h>
#include <unistd.h>

using namespace llvm;
using namespace outboard;
using namespace outboard::test;
using namespace std::chrono_literals;

namespace {

using testing::ElementsAre;

/// The second of three pieces of work is \p Middle.
auto around(function_ref<std::string()> Middle, IsolationLimits Limits = {1h}) {
  return Must(runIsolated(
      3, [&](size_t I) { return I == 1 ? Middle() : std::to_string(I); },
      Limits));
}

TEST(Isolated, ChangesNothingHere) {
  int Count = 0;
  EXPECT_THAT(around([&] { return std::string(++Count, 'x'); }),
              ElementsAre("0", "x", "2"));
  EXPECT_EQ(Count, 0);
}

TEST(Isolated, ACrashCostsOneResult) {
  EXPECT_THAT(around([] { return std::to_string(::raise(SIGSEGV)); }),
              ElementsAre("0", std::nullopt, "2"));
  EXPECT_THAT(around([]() -> std::string { reportFatalUsageError("bad"); }),
              ElementsAre("0", std::nullopt, "2"));
}

TEST(Isolated, SoDoesOneThatIsTooLong) {
  EXPECT_THAT(around([] { return std::string(2 << 20, 'x'); }),
              ElementsAre("0", std::nullopt, "2"));
}

TEST(Isolated, MemoryIsLimited) {
  auto Take = [] {
    return ::mmap(nullptr, size_t(2) << 30, PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED
               ? "refused"
               : "granted";
  };
  EXPECT_THAT(around(Take), ElementsAre("0", "refused", "2"));
}

TEST(Isolated, SoDoesOneThatBlocks) {
  EXPECT_THAT(around([] { return std::to_string(::pause()); }),
              ElementsAre("0", std::nullopt, "2"));
}

TEST(Isolated, EndlessWorkIsEnded) {
  auto Hang = [](size_t) -> std::string {
    for (;;)
      ::getppid();
  };
  EXPECT_THAT(Must(runIsolated(2, Hang, {20ms})),
              ElementsAre(std::nullopt, std::nullopt));
}

} // namespace
