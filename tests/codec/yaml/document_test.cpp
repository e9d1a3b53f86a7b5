#include "codec/yaml/document.h"

#include <random>

#include "codec/yaml/node.h"
#include "support/support.h"

namespace gpumend {
namespace {

using namespace std::string_literals;

std::string outline_of(const yaml::Value& value) {
  std::vector<std::string> parts;
  if (value.is_null()) return "~";
  if (value.is_list()) {
    for (const yaml::Value& item : value.items()) parts.push_back(outline_of(item));
    return "[" + join(parts, ",") + "]";
  }
  if (!value.is_mapping()) return value.text();
  for (const auto& [key, each] : value.entries()) parts.push_back(key + "=" + outline_of(each));
  return "{" + join(parts, ",") + "}";
}

// What the text reads as, or the error.
std::string read_yaml(const std::string& text, yaml::OnlyComments comments = yaml::OnlyComments::refuse) {
  std::string outline;
  const auto read = yaml::read({"f", text}, [&](const yaml::Value& top) { outline = outline_of(top); }, comments);
  return read ? outline : read.error().message;
}

TEST(Yaml, ReadsTheSameHoweverAnEditorSavedIt) {
  const std::string clean = "a:\n  b: Z\u00fcrich # c\n  d: [1, 2]\n";
  std::string utf16 = "\xff\xfe";
  for (const char c : "a:\r\n  b: Z\xfcrich\r\n  d: [1, 2]"s) utf16 += {c, '\0'};
  for (const std::string& text :
       {clean, "\ufeff" + clean, utf16, "---\n" + clean + "...\n", "---\n---\n" + clean + "---\n",
        "a:\r  b: Z\u00fcrich # c\r  d: [1, 2]"s, "a:\n\u00a0\u00a0b:\u00a0Z\u00fcrich\u00a0\n  d:\t[1, 2]"s,
        "{\n\t\"a\": {\"b\": \"Z\\u00fcrich\", \"d\": [1, 2]}\n}"s}) {
    EXPECT_EQ(read_yaml(text), "{a={b=Z\u00fcrich,d=[1,2]}}") << text;
  }
}

TEST(Yaml, RefusesWhatWouldBeMisreadAndNamesTheLine) {
  const std::pair<std::string, const char*> cases[] = {
      {"a:\n  suite: \"standard\n  limit: 1\nb: 2\n", "f:2: not valid YAML"},
      {"a:\n  suite: 'standard\n  limit: 1\n# all the nodes'\nb: 2\n", "f:2: not valid YAML: a quote is not closed"},
      {"a: \"x\nb: 2\nc: \"y\"\n", "f:1: not valid YAML: a quote is not closed"},
      {"a: [x, y\nb: 2\n", "that starts on line 1"},
      {"a:\n  - x\n    - y\n", "f:3: this item would become part of the text on line 2"},
      {"a:\n\tb: 1\n", "f:2: not valid YAML: this line starts with a tab"},
      {"a: 1\nb: 2\na: 3\n", "f:3: a: this key is given twice"},
      {"```yaml\na: 1\n```\n", "f:1: not valid YAML: this is Markdown's fence"},
      {"a: 1\n---\nb: 2\n", "f:3: a second YAML document"},
      {"a: 1\nb: !env SECRET\n", "f:2: the tag '!env' is not known"},
      {"a: !!binary aGk=\n", "f:1: the tag"},
      {"a: [*login]\n", "text that starts with * needs quotes"},
      {"a: [*.example]\n", "text that starts with * needs quotes"},
      {"a: \u201cgold\u201d\n", "f:1: a curly quote"},
      {"a: \"x\\0y\"\n", "f:1: text cannot have a NUL"},
      {"a: 1\nb: \x07\n", "f:2: not valid YAML: control characters"},
      {"a: 1\nb: Z\xfcrich\n", "f: line 2: this is not UTF-8"},
      {"a\0:\0 \0x\0"s, "f: line 1: this is not UTF-8"},
      {"a: &x [*x]\n", "f:1: no &x comes before this"},
      {"<<: 1\n", "f:1: <<: expected"},
      {"a: &x {k: 1}\nb:\n  <<: *x\n  <<: *x\n", "f:4: <<: this key is given twice"},
      {"b: {<<: {k: 1, k: 2}}\n", "b.k: this key is given twice"},
  };
  for (const auto& [text, message] : cases) EXPECT_THAT(read_yaml(text), HasSubstr(message)) << text;
}

TEST(Yaml, ReadsTextThatIsFoldedOverLines) {
  EXPECT_EQ(read_yaml("a:\n  b: 'one\n\n    two'\n  c: three\n    four\n  d: |\n    - 5\n"),
            "{a={b=one\ntwo,c=three four,d=- 5\n}}");
}

TEST(Yaml, ExpandsAliasesAndMergeKeys) {
  EXPECT_EQ(read_yaml("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {x: 3, <<: [*a, *b]}\nd: *b\ne: {'<<': null}"),
            "{a={x=1,y=1},b={y=2,z=2},c={x=3,y=1,z=2},d={y=2,z=2},e={<<=~}}");
}

TEST(Yaml, RefusesWhatWouldExpandPastItsLimits) {
  std::string many = "a0: &a0 [x, x]\n";
  std::string deep = many;
  for (int i = 1; i < 100; ++i) {
    many += fmt::format("a{0}: &a{0} [*a{1}, *a{1}]\n", i, i - 1);
    deep += fmt::format("a{0}: &a{0} [*a{1}]\n", i, i - 1);
  }
  std::string large = "a: &a " + std::string(500'000, 'x') + "\nb: [*a";
  for (int i = 0; i < 100'000; ++i) large += ",*a";
  for (const std::string& text : {many, deep, large + "]", std::string(100'000, '[')})
    EXPECT_THAT(read_yaml(text), HasSubstr("it nests or repeats too much"));
}

TEST(Yaml, RefusesAFileWithNothingInIt) {
  for (const char* text : {"", " \r\n", "\ufeff", "\xff\xfe"}) {
    EXPECT_THAT(read_yaml(text), HasSubstr("f: it is empty"));
    EXPECT_THAT(read_yaml(text, yaml::OnlyComments::mean_defaults), HasSubstr("f: it is empty"));
  }
  for (const char* text : {"# a: 1\n", "---\n", "null"}) {
    EXPECT_THAT(read_yaml(text), HasSubstr("f: it has no settings"));
    EXPECT_EQ(read_yaml(text, yaml::OnlyComments::mean_defaults), "~");
  }
  EXPECT_EQ(read_yaml("{}"), "{}");
}

std::string yaml_scraps(std::mt19937& random, std::size_t most) {
  const std::vector<std::string> scraps{"a",  "b",  ": ", ":", "\n", "\n  ", " ",    "\t",    "- ",
                                        "'",  "\"", "[",  "]", "{",  "}",    ",",    "#",     "&x ",
                                        "*x", "<<", "!",  "|", "\\", "---",  "null", "\u00fc"};
  std::string text;
  for (auto count = random() % most; count > 0; --count) text += scraps[random() % scraps.size()];
  return text;
}

TEST(Yaml, ReadsBackAnyTextThatItWrites) {
  using Kind = yaml::Node::Kind;
  std::mt19937 random(1);
  for (int round = 0; round < 1000; ++round) {
    const yaml::Node text{.kind = Kind::scalar, .text = yaml_scraps(random, 8), .quoted = true};
    const std::string written =
        yaml::emit({.kind = Kind::map, .children = {text, text}, .on_one_line = round % 2 == 0});
    ASSERT_EQ(read_yaml(written), "{" + text.text + "=" + text.text + "}") << written;
  }
}

TEST(Yaml, AnyErrorNamesALineOfTheFile) {
  std::mt19937 random(2);
  for (int round = 0; round < 5000; ++round) {
    const std::string text = yaml_scraps(random, 16);
    const auto parsed = yaml::parse({"f", text});
    if (parsed) continue;
    const auto line = to_number<long>(split(parsed.error().message, ':').at(1));
    ASSERT_TRUE(line >= 1 && line <= std::ranges::count(text, '\n') + 2) << text << "\n" << parsed.error().message;
  }
}

}  // namespace
}  // namespace gpumend
