#include "support/support.h"

namespace gpumend {
namespace {

TEST(Durations, ReadInAnyUnitAndInSums) {
  EXPECT_EQ(must(parse_duration("500ms")), 500ms);
  EXPECT_EQ(must(parse_duration("1h30m")), 90min);
  EXPECT_EQ(must(parse_duration("1.5 h")), 90min);
  EXPECT_EQ(must(parse_duration("7d")), 168h);
  EXPECT_EQ(must(parse_duration("0")), 0s);
  EXPECT_EQ(format_duration(26h + 90s), "1d2h1m30s");
}

TEST(Durations, AreNeverGuessed) {
  for (const char* text : {"", "60", "-5m", "5 minutes", "1,5h", "1.2.3s", "m", "5M", "99999999999999999999d"}) {
    EXPECT_FALSE(parse_duration(text)) << text;
  }
}

TEST(Times, HonourTheirZone) {
  EXPECT_EQ(format_time(*parse_time("2025-01-02T15:20:12+0800")), "2025-01-02T07:20:12.000Z");
  EXPECT_EQ(format_time(*parse_time("2026-01-07T23:00:00,123456-06:00")), "2026-01-08T05:00:00.123Z");
  EXPECT_FALSE(parse_time("2026-02-30T00:00:00Z"));
}

TEST(Printable, RemovesWhatCouldSteerATerminal) {
  EXPECT_EQ(printable("a\x1b]0;x\x07\tb\n\xc2\x9b"
                      "c\xff"),
            "a?]0;x? b ?c?");
  EXPECT_EQ(printable("caf\xc3\xa9"), "caf\xc3\xa9");
}

TEST(Printable, CutsBetweenCharacters) { EXPECT_EQ(printable("ab\xc3\xa9\xc3\xa9\xc3\xa9", 6), "ab..."); }

TEST(NodeNames, HoldNothingThatACommandWouldReadAsSyntax) {
  EXPECT_TRUE(NodeName::parse("gpu-a07.hall_1"));
  for (const char* text : {"", "-rf", "n1,n2", "n[1-4]", "a b", "a/b", "n1;x", "state=down", "..", "$(x)"}) {
    EXPECT_FALSE(NodeName::parse(text)) << text;
  }
}

TEST(PciAddresses, AreOneValueHoweverTheyAreSpelt) {
  EXPECT_EQ(must(PciAddress::parse("0000:5d:00")), must(PciAddress::parse("00000000:5D:00.0")));
  EXPECT_EQ(must(PciAddress::parse("0018:01:00")).str(), "0018:01:00.0");
  EXPECT_FALSE(PciAddress::parse("5d:00"));
}

TEST(Globs, MatchWholeNames) {
  EXPECT_TRUE(matches_glob("gpu-*", "gpu-12"));
  EXPECT_TRUE(matches_glob("*a?c", "aabc"));
  EXPECT_FALSE(matches_glob("gpu-?", "gpu-12"));
}

}  // namespace
}  // namespace gpumend
