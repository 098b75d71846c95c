//===- UnitsTest.cpp - Times and sizes ------------------------------------===//

#include "Support/Units.h"
#include "Matchers.h"
#include "System/Time.h"

using namespace outboard;
using namespace outboard::test;
using namespace testing;

TEST(Units, ReadsTimes) {
  EXPECT_EQ(Must(parseDuration("2")), 2s);
  EXPECT_EQ(Must(parseDuration("0.5s")), 500ms);
  EXPECT_EQ(Must(parseDuration(".25")), 250ms);
  EXPECT_EQ(Must(parseDuration("250ms")), 250ms);
  EXPECT_EQ(Must(parseDuration("3m")), 180s);
  EXPECT_EQ(Must(parseDuration("0", /*AllowZero=*/true)), 0s);
}

TEST(Units, RefusesWhatIsNotATime) {
  for (const char *Text : {"", "s", "-1", "1e3", "inf", "1.2.3", "2 s", "0,5"})
    EXPECT_THAT(messageOf(parseDuration(Text)), HasSubstr("is not a time"))
        << Text;
  EXPECT_THAT(messageOf(parseDuration("0")), HasSubstr("more than zero"));
  EXPECT_THAT(messageOf(parseDuration("99999999999h")), HasSubstr("too long"));
}

TEST(Units, ReadsSizes) {
  EXPECT_EQ(Must(parseSize("4097")), 4097U);
  EXPECT_EQ(Must(parseSize("64K")), 65536U);
  EXPECT_EQ(Must(parseSize("1.5g")), 3U << 29);
  EXPECT_THAT(messageOf(parseSize("12Q")), HasSubstr("is not a size"));
  EXPECT_THAT(messageOf(parseSize("99999999999T")), HasSubstr("too large"));
}

TEST(Units, ReadsCPULists) {
  EXPECT_THAT(Must(parseCPUList("0,2-4,8-12:2")),
              ElementsAre(0, 2, 3, 4, 8, 10, 12));
  for (const char *Text : {"", "1,", "3-1", "a", "0-4:0", "99999"})
    EXPECT_THAT(messageOf(parseCPUList(Text)), HasSubstr("not a list")) << Text;
}

TEST(Units, PrintsWhatWasWritten) {
  EXPECT_EQ(formatDuration(250ms), "250ms");
  EXPECT_EQ(formatDuration(1500ms), "1.5s");
  EXPECT_EQ(formatSize(512 << 20), "512 MiB");
  EXPECT_EQ(formatSize(1000), "1000 bytes");
}

TEST(Deadline, AHugeDurationMeansNever) {
  EXPECT_TRUE(Deadline(std::chrono::hours::max()).isNever());
  EXPECT_TRUE(Deadline(-1s).hasPassed());
  EXPECT_EQ(Deadline::immediate().remaining(), 0s);
}
