// Routes that manage named tokens, and that audit the history.

#include "controller/api/listed_token.h"
#include "controller/api/typed_route.h"
#include "controller/storage/audit_report.h"

namespace gpumend {
namespace {

constexpr std::size_t max_name = 63;
constexpr std::ptrdiff_t max_valid_tokens = 10'000;

// A tracker's token comes from the configuration, and a node's credential from its enrolment.
constexpr auto roles_of_named_tokens = std::span(param::words_of<Role>).first(static_cast<std::size_t>(Role::job) + 1);

struct TokenBody : CommandBody {
  std::string name;
  std::string role;
  std::optional<std::string> length;
};
template <class Visitor>
void fields(Visitor& field, TokenBody& value) {
  fields(field, static_cast<CommandBody&>(value));
  field.required("name", value.name);
  field.required("role", value.role, {"", roles_of_named_tokens});
  field("for", value.length, "Such as 90d; without it, until it is revoked");
}

struct NewToken : ListedToken {
  std::string secret;
};
template <class Visitor>
void fields(Visitor& field, NewToken& value) {
  fields(field, static_cast<ListedToken&>(value));
  field("secret", value.secret);
}

ApiReply<std::vector<ListedToken>> list_tokens(const ApiCall& call) {
  const auto query = read_query(call);
  if (!query) return api_error(400, query.error().message);
  std::vector<ListedToken> page;
  for (const Token& token : call.controller->authenticator().tokens()) {
    if (token.id > query->after && page.size() < query->limit)
      page.push_back(ListedToken::at(token, call.controller->now()));
  }
  return page;
}

ApiReply<NewToken> create_token(const ApiCall& call, const TokenBody& body) {
  const auto role = from_name<Role>(body.role);
  if (!role || *role > Role::job) {
    return api_error(400, fmt::format("role: '{}' is not known; {}", printable(body.role, 60),
                                      suggestion(body.role, roles_of_named_tokens)));
  }
  if (!NodeName::parse(body.name) || body.name.size() > max_name)
    return api_error(400, fmt::format("name: expected up to {} letters, digits, '.', '-' and '_'", max_name));
  if (lower(body.name) == "gpumend" || body.name == "SIGHUP")
    return api_error(400, "name: the history uses that for the controller itself");
  const auto length = body.length ? parse_duration(*body.length) : Duration(1);
  if (!length || *length == Duration{})
    return api_error(400, "for: " + (length ? "must be longer than 0" : length.error().message));

  const Time now = call.controller->now();
  TokenBook book(call.controller->authenticator().tokens(), body.actor().actor, now);
  if (book.find(body.name) != nullptr)
    return api_error(409, fmt::format("there is a token named {}; revoke it, or take another name", body.name));
  if (std::ranges::count_if(book.tokens(), [&](const Token& each) { return each.valid(now); }) >= max_valid_tokens)
    return api_error(409, fmt::format("there are {} valid tokens already", max_valid_tokens));
  const auto secret = new_secret();
  if (!secret) return api_error(500, secret.error().message);
  book.add(body.name, *role, body.length ? std::optional(now + *length) : std::nullopt, digest(*secret), body.reason);
  call.controller->keep(book);
  return NewToken{ListedToken::at(book.tokens().back(), now), *secret};
}

ApiReply<ListedToken> revoke_token(const ApiCall& call, const CommandBody& body) {
  const Time now = call.controller->now();
  TokenBook book(call.controller->authenticator().tokens(), body.actor().actor, now);
  const Token* token = book.find(call.name);
  if (token == nullptr) return api_error(404, fmt::format("no valid token is named {}", printable(call.name, 80)));
  const auto is_admin = [&](const Token& each) {
    return each.role == Role::admin && each.valid(now) && !each.unconfirmed;
  };
  if (is_admin(*token) && std::ranges::count_if(book.tokens(), is_admin) == 1)
    return api_error(409, "that is the last admin's token; make another first");
  book.revoke(token->id, body.reason);
  call.controller->keep(book);
  return ListedToken::at(*token, now);
}

ApiReply<ListedToken> confirm_token(const ApiCall& call, const CommandBody& body) {
  const Time now = call.controller->now();
  TokenBook book(call.controller->authenticator().tokens(), body.actor().actor, now);
  const Token* token = book.find(call.name);
  if (token == nullptr) return api_error(404, fmt::format("no valid token is named {}", printable(call.name, 80)));
  book.confirm(token->id, body.reason);
  call.controller->keep(book);
  return ListedToken::at(*token, now);
}

ApiReply<AuditReport> audit_history(const ApiCall& call) {
  std::optional<HistoryEnd> anchor;
  if (call.query.contains("anchor")) {
    const auto given = HistoryEnd::parse(parameter(call, "anchor"));
    if (!given) return api_error(400, given.error().message);
    anchor = *given;
  }
  return read_later<AuditReport>(call, [anchor](Store& store) { return store.audit(anchor).map(AuditReport::of); });
}

}  // namespace

std::vector<Route> access_routes() {
  return {
      get_route("/api/v1/tokens", Role::admin, list_tokens, "Every token there has been, without its secret",
                {param::after_id, param::limit}),
      post_route("/api/v1/tokens", Role::admin, create_token, "Make a token. Only this answer has its secret"),
      post_route("/api/v1/tokens/{name}/revoke", Role::admin, revoke_token, "End a token at once"),
      post_route("/api/v1/tokens/{name}/confirm", Role::admin, confirm_token, "Let a token from a backup work again"),
      get_route("/api/v1/audit", Role::operator_, audit_history, "Check the history's hashes",
                {{"anchor", "That of an earlier answer"}}),
  };
}

}  // namespace gpumend
