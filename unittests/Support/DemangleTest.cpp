//===- DemangleTest.cpp - Names of any shape ------------------------------===//

#include "Support/Demangle.h"
#include "Matchers.h"

using namespace llvm;
using namespace outboard;

namespace {

std::string repeated(StringRef Text, size_t Count) {
  std::string All;
  while (Count--)
    All += Text;
  return All;
}

TEST(Demangle, SpellsANameAsCxxDoes) {
  EXPECT_EQ(displayName("_ZN3app5storeEPi"), "app::store(int*)");
  EXPECT_EQ(displayName("_Z1fv@GLIBCXX_3.4"), "f()@GLIBCXX_3.4");
  EXPECT_EQ(displayName("main"), "main");
  EXPECT_EQ(displayName("_Znonsense"), "_Znonsense");
  EXPECT_EQ(displayName("_Z1f" + repeated("P", 100) + "i"),
            "f(int" + repeated("*", 100) + ")");
}

TEST(Demangle, LeavesADeepNameRaw) {
  for (StringRef Level : {"P", "K", "A1_", "1aI", "F", "DTng", "Dp", "Z1f"})
    for (size_t Depth : {1000, 1000000}) {
      std::string Name = "_Z1f" + repeated(Level, Depth) + "i";
      EXPECT_EQ(displayName(Name), abbreviate(Name)) << Level.str();
    }
}

TEST(Demangle, LeavesRawANameThatDoublesAtEachStep) {
  // P<int, int>, then P<that, that>, and so on.
  auto Doubled = [](int Times) {
    std::string Name = "_Z1f1PIiiE";
    for (int I = 0; I != Times; ++I) {
      std::string Last = {'S', "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[I], '_'};
      Name += ("S_I" + Twine(Last) + Last + "E").str();
    }
    return Name;
  };
  EXPECT_EQ(displayName(Doubled(1)),
            "f(P<int, int>, P<P<int, int>, P<int, int>>)");
  EXPECT_EQ(displayName(Doubled(35)), Doubled(35));
}

TEST(Demangle, CutsALongNameShort) {
  std::string Shown = displayName(repeated("x", 1 << 20));
  EXPECT_EQ(Shown.size(), MaxDisplayBytes);
  EXPECT_THAT(Shown, testing::EndsWith("x..."));
}

} // namespace
