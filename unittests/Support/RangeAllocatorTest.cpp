//===- RangeAllocatorTest.cpp - Dealing out addresses ---------------------===//

#include "Support/RangeAllocator.h"
#include "Matchers.h"

using namespace llvm::orc;
using namespace outboard;

namespace {

TEST(RangeAllocator, ReusesAndJoinsRanges) {
  RangeAllocator Ranges;
  ExecutorAddrRange Whole(ExecutorAddr(0x1000), 0x5000);
  Ranges.free(Whole);
  ExecutorAddrRange Aligned = *Ranges.allocate(0x1000, 0x4000);
  EXPECT_EQ(Aligned.Start.getValue(), 0x4000U);
  EXPECT_FALSE(Ranges.allocate(0x4000, 0x1000));
  ExecutorAddrRange Tightest = *Ranges.allocate(0x1000, 0x1000);
  EXPECT_EQ(Tightest.Start.getValue(), 0x5000U);
  Ranges.free(Tightest);
  EXPECT_TRUE(Ranges.free(Aligned) == Whole);
}

} // namespace
