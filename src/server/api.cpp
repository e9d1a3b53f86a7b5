#include "server/api.h"

#include "platform/secret.h"
#include "server/submissions.h"
#include "wire/codec.h"

namespace gpumend {

std::vector<TextFile> api_files();  // generated from docs/openapi.json

namespace {

std::string percent_decoded(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const auto byte =
        text.size() >= 3 && text[0] == '%' ? to_number<unsigned char>(text.substr(1, 2), 16) : std::nullopt;
    out += byte ? static_cast<char>(*byte) : text.front();
    text.remove_prefix(byte ? 3 : 1);
  }
  return out;
}

// The variable part of `path`, if it fits the pattern.
std::optional<std::string> fit(std::string_view pattern, const std::vector<std::string_view>& path) {
  const auto parts = split(pattern, '/');
  if (parts.size() != path.size()) return std::nullopt;
  std::string name;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (parts[i].starts_with('{')) {
      name = percent_decoded(path[i]);
    } else if (parts[i] != path[i]) {
      return std::nullopt;
    }
  }
  return name;
}

Result<std::map<std::string, std::string>> parse_query(std::string_view text, const Route& route) {
  std::map<std::string, std::string> query;
  for (const std::string_view pair : split(text, '&')) {
    if (pair.empty()) continue;
    const auto equals = pair.find('=');
    const std::string key = percent_decoded(pair.substr(0, equals));
    if (std::ranges::count(route.query_keys, key) == 0) {
      return fail("'{}' is not a parameter here{}", printable(key, 60),
                  route.query_keys.empty() ? "" : "; " + suggestion(key, route.query_keys));
    }
    query[key] = equals == std::string_view::npos ? "" : percent_decoded(pair.substr(equals + 1));
  }
  return query;
}

std::string token_digest(const Request& request) {
  const std::string_view header = request.authorization;
  return lower(header.substr(0, 7)) == "bearer " ? digest(trim(header.substr(7))) : "no token";
}

std::string_view token_needed(Role role) {
  if (role == Role::viewer) return "the role of viewer or above";
  if (role == Role::technician) return "the role of technician or above";
  if (role == Role::operator_) return "the role of operator or above";
  if (role == Role::admin) return "the role of admin";
  if (role == Role::job) return "the job token";
  if (role == Role::detector) return "a detector's token";
  if (role == Role::tracker) return "a tracker's token";
  return role == Role::enroller ? "the enrolment token" : "a node's own credential";
}

}  // namespace

Response error_response(unsigned status, std::string_view reason) {
  return {status, wire::dump({{"error", printable(reason)}})};
}

Response ok_response() { return {200, R"({"status":"ok"})"}; }

Later read_later(const ApiCall& call, std::function<Result<std::string>(Store&)> read) {
  return {[open = call.controller->reader(), read = std::move(read)](const std::stop_token&) {
    auto json = open().and_then([&](Store store) { return read(store); });
    return json ? Response{200, std::move(*json)} : error_response(503, json.error().message);
  }};
}

Response refusal_response(const Refusal& refusal) {
  if (refusal.kind == Refusal::Kind::not_found) return error_response(404, refusal.message);
  return error_response(refusal.kind == Refusal::Kind::conflict ? 409 : 400, refusal.message);
}

Api::Api(std::map<std::string, Role> tokens) : tokens_(std::move(tokens)), routes_(agent_routes()) {
  std::ranges::move(fleet_routes(), std::back_inserter(routes_));
  std::ranges::move(health_routes(), std::back_inserter(routes_));
  std::ranges::move(fabric_routes(), std::back_inserter(routes_));
  std::ranges::move(peer_routes(), std::back_inserter(routes_));
  std::ranges::move(list_routes(), std::back_inserter(routes_));
  std::ranges::move(command_routes(), std::back_inserter(routes_));
  std::ranges::move(overview_routes(), std::back_inserter(routes_));
  std::ranges::move(policy_routes(), std::back_inserter(routes_));
  std::ranges::move(evidence_routes(), std::back_inserter(routes_));
  routes_.push_back(
      {"GET", "/api/v1/whoami", Role::viewer, [this](const ApiCall& call) { return describe(call.role); }});
  // Like every answer, these turn into 503 if the store fails; /healthz is answered before it gets here.
  const auto fine = [](const ApiCall&) { return ok_response(); };
  routes_.push_back({"GET", "/healthz", Role::anyone, fine});
  routes_.push_back({"GET", "/readyz", Role::anyone, fine});
  routes_.push_back({"GET", "/api/v1/openapi.json", Role::viewer,
                     [](const ApiCall&) { return Response{200, api_files().front().text}; }});
}

Response Api::describe(Role role) const {
  std::vector<std::string> allowed;
  for (const Route& route : routes_) {
    if (route.admits(role)) allowed.push_back(fmt::format("{} {}", route.method, route.path));
  }
  return {200, wire::dump({{"role", name_of(role)}, {"may", allowed}})};
}

// Only digests are compared, so the time taken says nothing about a token.
Role Api::role_of(const Request& request, ApiCall& call) const {
  const std::string shown = token_digest(request);
  if (const auto known = tokens_.find(shown); known != tokens_.end()) return known->second;
  if (const Caller* caller = call.controller->caller_of(shown)) {
    call.caller = caller->name;
    return caller->is_tracker ? Role::tracker : Role::detector;
  }
  const NodeName* node = call.controller->holder_of(shown);
  if (node == nullptr) return Role::anyone;
  call.node = *node;
  return Role::agent;
}

bool Api::is_submission(const Request& request) const {
  const std::string path = request.target.substr(0, request.target.find('?'));
  if (request.method != "POST" || (path != evidence_path && path != diagnose_path)) return false;
  const auto known = tokens_.find(token_digest(request));
  return known != tokens_.end() && std::ranges::find(routes_, path, &Route::path)->admits(known->second);
}

Answer Api::handle(Controller& controller, const Request& request, const Assessment* assessment) const {
  const std::string_view target = request.target;
  const auto mark = target.find('?');
  const auto path = split(target.substr(0, mark), '/');
  ApiCall call{.controller = &controller, .body = request.body, .assessment = assessment};
  const Role role = call.role = role_of(request, call);

  std::vector<std::string> methods;
  const Route* route = nullptr;
  for (const Route& each : routes_) {
    const auto name = fit(each.path, path);
    if (!name) continue;
    methods.emplace_back(each.method);
    if (each.method != request.method) continue;
    route = &each;
    call.name = *name;
  }
  if (role == Role::anyone && (route == nullptr || route->role != Role::anyone)) {
    return error_response(401, "this needs a valid token, as 'Authorization: Bearer TOKEN'");
  }
  if (methods.empty()) return error_response(404, "there is no such route; /api/v1/openapi.json lists them");
  if (route == nullptr) return error_response(405, "this route takes only " + join(methods, " and "));
  if (!route->admits(role)) {
    const Role needed = is_person(role) && is_person(route->other_role) ? route->other_role : route->role;
    return error_response(403, fmt::format("this needs {}{}", token_needed(needed),
                                           is_person(role) ? fmt::format(", and yours is {}", role) : ""));
  }
  auto query = parse_query(mark == std::string_view::npos ? "" : target.substr(mark + 1), *route);
  if (!query) return error_response(400, query.error().message);
  call.query = std::move(*query);
  return route->handle(call);
}

}  // namespace gpumend
