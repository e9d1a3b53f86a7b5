#include "controller/api/openapi.h"

#include "codec/model_fields.h"
#include "controller/api/api.h"
#include "controller/api/typed_route.h"
#include "platform/file.h"
#include "support/support.h"

namespace gpumend {
namespace {

// A handler can reply with its route's type or with an error, and with nothing else.
static_assert(std::is_convertible_v<Mute, ApiReply<Mute>>);
static_assert(std::is_convertible_v<ApiError, ApiReply<Mute>>);
static_assert(!std::is_constructible_v<ApiReply<Mute>, Ticket>);
static_assert(!std::is_constructible_v<ApiReply<Mute>, std::optional<Mute>>);
static_assert(!std::is_constructible_v<ApiReply<Mute>, Response>);
static_assert(!std::is_constructible_v<ApiReply<Mute>, DeferredResponse>);

struct Greeting {
  std::string name;
  std::uint64_t times = 2;
  std::optional<LogMark> mark;
};
template <class Visitor>
void fields(Visitor& field, Greeting& value) {
  field.required("name", value.name, "Whom to greet");
  field("times", value.times, {"", 1, 9});
  field("mark", value.mark);
}

ApiReply<Greeting> echo_greeting(const ApiCall&, const Greeting& body) { return body; }

Route greeting_route() {
  return post_route("/api/v1/greetings/{node}", Role::operator_, echo_greeting, "Greet", {param::limit});
}

codec::Json greeting_document() { return must(codec::parse(openapi_document(std::vector{greeting_route()}))); }

codec::Json greeting_entry(const std::string& pointer) {
  return greeting_document().at(codec::Json::json_pointer("/paths/~1api~1v1~1greetings~1{node}/post" + pointer));
}

TEST(OpenApi, DescribesARoutesRoleAndParameters) {
  EXPECT_EQ(greeting_entry("/summary"), "Greet");
  EXPECT_EQ(codec::dump(greeting_entry("/security")), R"([{"operator":[]}])");
  EXPECT_EQ(codec::dump(greeting_entry("/parameters")),
            R"([{"name":"node","in":"path","required":true,"schema":{"type":"string"}},)"
            R"({"name":"limit","in":"query","schema":{"type":"integer","minimum":1,"maximum":1000}}])");
}

TEST(OpenApi, ABodyNeedsOnlyItsRequiredKeysAndTakesNoOthers) {
  const codec::Json body = greeting_entry("/requestBody/content/application~1json/schema");
  EXPECT_EQ(codec::dump(body.at("required")), R"(["name"])");
  EXPECT_EQ(body.at("additionalProperties"), false);
  EXPECT_EQ(body.at("properties").at("name").at("description"), "Whom to greet");
  EXPECT_EQ(codec::dump(body.at("properties").at("times")),
            R"({"type":"integer","minimum":1,"maximum":9,"default":2})");
}

TEST(OpenApi, AReplyHasEveryKey) {
  EXPECT_EQ(codec::dump(greeting_entry("/responses/200/content/application~1json/schema/required")),
            R"(["name","times","mark"])");
}

TEST(OpenApi, ANamedTypeHasOneSchemaInRepliesAndAnotherInBodies) {
  const codec::Json schemas = greeting_document().at("components").at("schemas");
  EXPECT_EQ(codec::dump(schemas.at("LogMark").at("required")), R"(["boot","position"])");
  EXPECT_EQ(codec::dump(schemas.at("LogMarkInput").at("required")), R"(["boot"])");
}

TEST(Routes, DecodeTheBodyAndEncodeTheReply) {
  const auto answer = [](std::string_view body) { return std::get<Response>(greeting_route().handle({.body = body})); };
  EXPECT_EQ(answer(R"({"name":"ada"})").body, R"({"name":"ada","times":2,"mark":null})");
  EXPECT_EQ(answer("").status, 400U);
  EXPECT_EQ(answer("").body, R"({"error":"name: this key is required","code":"invalid"})");
  EXPECT_THAT(answer(R"({"name":"ada","time":1})").body, HasSubstr("unknown key"));
}

TEST(Routes, AreEachListedOnce) {
  const Api api;
  std::set<std::pair<std::string_view, std::string_view>> seen;
  for (const Route& route : api.routes()) EXPECT_TRUE(seen.emplace(route.method, route.path).second) << route.path;
}

TEST(ErrorCodes, AreAllInTheManual) {
  const std::string page = must(read_file(PROJECT_FOLDER "/docs/access.md"));
  for (const std::string_view code : names_of(ErrorCode{})) EXPECT_THAT(page, HasSubstr(fmt::format("| `{}` |", code)));
}

}  // namespace
}  // namespace gpumend
