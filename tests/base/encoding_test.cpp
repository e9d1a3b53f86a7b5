#include "base/encoding.h"

#include <random>

#include "support/support.h"

namespace gpumend {
namespace {

using namespace std::string_literals;

std::string utf16_bytes(std::u16string_view text, bool little) {
  std::string bytes;
  for (const char16_t unit : text) {
    const auto low = static_cast<char>(unit & 0xffU);
    const auto high = static_cast<char>(unit >> 8U);
    bytes += little ? std::string{low, high} : std::string{high, low};
  }
  return bytes;
}

TEST(DecodeText, ReadsUtf8AndMarkedUtf16Alike) {
  const std::string text = "Z\u00fcrich \u0141\u00f3d\u017a \U0001f600\r\n";
  const std::u16string wide = u"\ufeffZ\u00fcrich \u0141\u00f3d\u017a \U0001f600\r\n";
  for (const std::string& bytes : {text, "\ufeff" + text, utf16_bytes(wide, true), utf16_bytes(wide, false)}) {
    EXPECT_EQ(must(decode_text(bytes)), text);
  }
  EXPECT_EQ(must(decode_text("")), "");
  EXPECT_EQ(must(decode_text("a")), "a");
}

TEST(DecodeText, RefusesAnyOtherEncodingWithTheLineAndTheFix) {
  const std::pair<std::string, const char*> cases[] = {
      {"Z\u00fcrich\r\nx\rGen\xe8ve\n", "line 3: this is not UTF-8 (just after 'Gen')"},
      {"a\n\xa3\xf3\x64\x9f", "line 2: this is not UTF-8. "},
      {utf16_bytes(u"node\n", true), "line 1: "},
      {"\xff\xfe\0\0n\0\0\0"s, "line 1: "},
      {utf16_bytes(u"\ufeffa\nb\n"s + char16_t{0xd800} + u"c", true), "line 3: "},
      {utf16_bytes(u"\ufeffa\nb", false) + "c", "line 2: "},
  };
  for (const auto& [bytes, start] : cases) {
    EXPECT_THAT(error_of(decode_text(bytes)), testing::StartsWith(start));
    EXPECT_THAT(error_of(decode_text(bytes)), HasSubstr("Save the file as UTF-8"));
  }
}

TEST(DecodeLog, ReplacesOnlyTheBadBytes) {
  EXPECT_EQ(decode_log("Z\u00fcrich \xe8 Xid 79\xe2\x82"), "Z\u00fcrich \ufffd Xid 79\ufffd");
  EXPECT_EQ(decode_log(utf16_bytes(u"\ufeffa"s + char16_t{0xd800} + u"b" + char16_t{0xdc00}, true) + "c"),
            "a\ufffdb\ufffd\ufffd");
}

TEST(LogDecoder, GivesTheSameTextHoweverTheBytesAreCut) {
  std::mt19937 random(1);
  const std::string marks[] = {"", "\xff\xfe", "\xfe\xff", "\ufeff"};
  const std::string alphabet = "a\n\0\xd8\xdc\xc3\xbc\xff\xfe"s;
  for (int round = 0; round < 2000; ++round) {
    std::string bytes = marks[random() % 4];
    for (auto size = random() % 24; size > 0; --size) bytes += alphabet[random() % alphabet.size()];
    LogDecoder decoder;
    std::string text;
    for (std::size_t at = 0, size = 0; at < bytes.size(); at += size) {
      size = random() % 5;
      text += decoder.feed(std::string_view(bytes).substr(at, size));
    }
    text += decoder.finish();
    ASSERT_EQ(replace_bad_bytes(text), decode_log(bytes));
    ASSERT_TRUE(is_utf8(decode_log(bytes)));
    if (const auto strict = decode_text(bytes)) {
      ASSERT_EQ(*strict, text);
    }
  }
}

}  // namespace
}  // namespace gpumend
