// The named tokens, and the audit of the history.

#include "codec/token_fields.h"
#include "controller/api/command_body.h"
#include "controller/storage/archive.h"

namespace gpumend {
namespace {

constexpr std::size_t max_name = 63;
constexpr std::ptrdiff_t max_valid_tokens = 10'000;

struct TokenBody : CommandBody {
  std::string name;
  std::string role;
  std::optional<std::string> length;
};
template <class Visitor>
void fields(Visitor& field, TokenBody& value) {
  fields(field, static_cast<CommandBody&>(value));
  field.required("name", value.name);
  field.required("role", value.role);
  field("for", value.length);
}

codec::Json described(const Token& token, Time now) {
  codec::Json json = codec::to_json(token);
  json["state"] = token.valid(now) ? "valid" : "expired";
  if (token.revoked) json["state"] = "revoked";
  return json;
}

Response tokens(const ApiCall& call) {
  const auto query = read_query(call, {});
  if (!query) return error_response(400, query.error().message);
  codec::Json page = codec::Json::array();
  for (const Token& token : call.controller->authenticator().tokens()) {
    if (token.id > query->after && page.size() < query->limit) page.push_back(described(token, call.controller->now()));
  }
  return {200, codec::dump(page)};
}

Response create(const ApiCall& call, const TokenBody& body) {
  static constexpr auto all_roles = names_of(Role{});
  const auto roles = std::span(all_roles).first(static_cast<std::size_t>(Role::job) + 1);
  const auto role = from_name<Role>(body.role);
  if (!role || *role > Role::job) {
    return error_response(
        400, fmt::format("role: '{}' is not known; {}", printable(body.role, 60), suggestion(body.role, roles)));
  }
  if (!NodeName::parse(body.name) || body.name.size() > max_name)
    return error_response(400, fmt::format("name: expected up to {} letters, digits, '.', '-' and '_'", max_name));
  if (lower(body.name) == "gpumend" || body.name == "SIGHUP")
    return error_response(400, "name: the history uses that for the controller itself");
  const auto length = body.length ? parse_duration(*body.length) : Duration(1);
  if (!length || *length == Duration{})
    return error_response(400, "for: " + (length ? "must be longer than 0" : length.error().message));

  const Time now = call.controller->now();
  TokenBook book(call.controller->authenticator().tokens(), body.signature().actor, now);
  if (book.find(body.name) != nullptr)
    return error_response(409, fmt::format("there is a token named {}; revoke it, or take another name", body.name));
  if (std::ranges::count_if(book.tokens(), [&](const Token& each) { return each.valid(now); }) >= max_valid_tokens)
    return error_response(409, fmt::format("there are {} valid tokens already", max_valid_tokens));
  const auto secret = new_secret();
  if (!secret) return error_response(500, secret.error().message);
  book.add(body.name, *role, body.length ? std::optional(now + *length) : std::nullopt, digest(*secret), body.reason);
  call.controller->keep(book);
  codec::Json answer = described(book.tokens().back(), now);
  answer["secret"] = *secret;
  return {200, codec::dump(answer)};
}

Response revoke(const ApiCall& call, const CommandBody& body) {
  const Time now = call.controller->now();
  TokenBook book(call.controller->authenticator().tokens(), body.signature().actor, now);
  const Token* token = book.find(call.name);
  if (token == nullptr) return error_response(404, fmt::format("no valid token is named {}", printable(call.name, 80)));
  const auto is_admin = [&](const Token& each) {
    return each.role == Role::admin && each.valid(now) && !each.unconfirmed;
  };
  if (is_admin(*token) && std::ranges::count_if(book.tokens(), is_admin) == 1)
    return error_response(409, "that is the last admin's token; make another first");
  book.revoke(token->id, body.reason);
  call.controller->keep(book);
  return {200, codec::dump(described(*token, now))};
}

Response confirm_token(const ApiCall& call, const CommandBody& body) {
  const Time now = call.controller->now();
  TokenBook book(call.controller->authenticator().tokens(), body.signature().actor, now);
  const Token* token = book.find(call.name);
  if (token == nullptr) return error_response(404, fmt::format("no valid token is named {}", printable(call.name, 80)));
  book.confirm(token->id, body.reason);
  call.controller->keep(book);
  return {200, codec::dump(described(*token, now))};
}

Answer audit(const ApiCall& call) {
  std::optional<HistoryEnd> anchor;
  if (call.query.contains("anchor")) {
    const auto given = HistoryEnd::parse(parameter(call, "anchor"));
    if (!given) return error_response(400, given.error().message);
    anchor = *given;
  }
  return read_later(call, [anchor](Store& store) { return store.audit(anchor).map(audit_json); });
}

}  // namespace

std::vector<Route> access_routes() {
  return {
      {"GET", "/api/v1/tokens", Role::admin, tokens, {"after", "limit"}},
      {"POST", "/api/v1/tokens", Role::admin, with_body<TokenBody>(create)},
      {"POST", "/api/v1/tokens/{name}/revoke", Role::admin, with_body<CommandBody>(revoke)},
      {"POST", "/api/v1/tokens/{name}/confirm", Role::admin, with_body<CommandBody>(confirm_token)},
      {"GET", "/api/v1/audit", Role::operator_, audit, {"anchor"}},
  };
}

}  // namespace gpumend
