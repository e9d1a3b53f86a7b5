#include "codec/health_fields.h"
#include "support/support.h"

namespace gpumend {
namespace {

std::string decoding_error(std::string_view text) {
  return error_of(codec::decode<AgentReport>(text, codec::Trust::peer));
}

TEST(Codec, NamesTheKeyThatIsWrong) {
  EXPECT_EQ(decoding_error("{}"), "boot: this key is required");
  EXPECT_EQ(decoding_error("[]"), "expected a JSON object");
  EXPECT_THAT(decoding_error(R"({"boot":"b","batch":{"through":{"boot":"b","position":-1}}})"),
              HasSubstr("batch.through.position: expected a whole number"));
  EXPECT_THAT(decoding_error(R"({"boot":"b","checks":{"task":1,"results":[{"name":"a","outcome":"pas"}]}})"),
              HasSubstr("checks.results[0].outcome: 'pas' is not known; did you mean 'pass'?"));
  EXPECT_THAT(decoding_error(R"({"boot":)"), HasSubstr("not valid JSON"));
  EXPECT_THAT(decoding_error(R"({"boot":1e999})"), HasSubstr("not valid JSON"));
  EXPECT_THAT(decoding_error(std::string(100000, '[')), HasSubstr("nested deeper"));
}

TEST(Codec, SkipsANewerPeersKeysButNotAMisspeltCommands) {
  const std::string_view text = R"({"boot":"b\u001b[2J","bot":1})";
  EXPECT_EQ(must(codec::decode<AgentReport>(text, codec::Trust::peer)).boot, "b?[2J");
  EXPECT_THAT(error_of(codec::decode<AgentReport>(text, codec::Trust::command)), HasSubstr("did you mean 'boot'"));
}

}  // namespace
}  // namespace gpumend
