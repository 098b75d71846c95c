//===- CheckedBuildTest.cpp - That OUTBOARD_ASSERTIONS can fail -----------===//

#include "Matchers.h"
#include "Support/Error.h"

using namespace llvm;
using namespace outboard;
using namespace outboard::test;

namespace {

TEST(CheckedBuild, AFailedAssertionAborts) {
  EXPECT_DEATH(assert(false && "planted"), "planted");
}

TEST(CheckedBuild, AnErrorThatIsDroppedAborts) {
  EXPECT_DEATH(std::ignore = makeError("dropped"), "dropped");
  EXPECT_DEATH(std::ignore = !Expected<int>(makeError("only tested")),
               "only tested");
  auto Overwrite = [] {
    Error Err = makeError("overwritten");
    Err = Error::success();
    Must(std::move(Err));
  };
  EXPECT_DEATH(Overwrite(), "overwritten");
}

} // namespace
