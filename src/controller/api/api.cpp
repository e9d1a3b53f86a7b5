#include "controller/api/api.h"

#include <algorithm>

#include "base/text.h"

namespace gpumend {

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

// Returns the variable part of `path` if the path matches the pattern in `parts`.
std::optional<std::string> match_path(const std::vector<std::string_view>& parts,
                                      const std::vector<std::string_view>& path) {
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
  std::vector<std::string_view> keys;
  for (const RouteParameter& each : route.parameters) {
    if (!route.is_in_path(each)) keys.push_back(each.name);
  }
  std::map<std::string, std::string> query;
  for (const std::string_view pair : split(text, '&')) {
    if (pair.empty()) continue;
    const auto equals = pair.find('=');
    const std::string key = percent_decoded(pair.substr(0, equals));
    if (std::ranges::count(keys, key) == 0) {
      return fail("'{}' is not a parameter here{}", printable(key, 60),
                  keys.empty() ? "" : "; " + suggestion(key, keys));
    }
    query[key] = equals == std::string_view::npos ? "" : percent_decoded(pair.substr(equals + 1));
  }
  return query;
}

std::string_view token_needed(Role role) {
  if (role == Role::viewer) return "the role of viewer or above";
  if (role == Role::technician) return "the role of technician or above";
  if (role == Role::operator_) return "the role of operator or above";
  if (role == Role::admin) return "the role of admin";
  if (role == Role::job) return "a token with the role job, such as job.token";
  if (role == Role::detector) return "a detector's token";
  if (role == Role::tracker) return "a tracker's token";
  return role == Role::agent ? "a token with the role agent, such as enrol.token" : "a node's own credential";
}

}  // namespace

Api::Api() {
  for (const auto group : {status_routes, agent_routes, fleet_routes, job_routes, health_routes, fabric_routes,
                           peer_routes, list_routes, command_routes, overview_routes, policy_routes, evidence_routes,
                           access_routes, metrics_routes, discovery_routes})
    std::ranges::move(group(), std::back_inserter(routes_));
  for (const Route& route : routes_) patterns_.push_back(split(route.path, '/'));
}

const Route* Api::find_public(std::string_view path) const {
  const auto found =
      std::ranges::find_if(routes_, [&](const Route& each) { return each.role == Role::anyone && each.path == path; });
  return found == routes_.end() ? nullptr : &*found;
}

tl::expected<Api::Match, Response> Api::match(const Request& request, Role role) const {
  const auto refuse = [](unsigned status, std::string_view why) { return tl::unexpected(error_response(status, why)); };
  const std::string_view target = request.target;
  const auto mark = target.find('?');
  const auto path = split(target.substr(0, mark), '/');
  Match found;
  std::vector<std::string> methods;
  for (std::size_t i = 0; i < routes_.size() && found.route == nullptr; ++i) {
    if (routes_[i].role == Role::anyone) continue;
    auto name = match_path(patterns_[i], path);
    if (name && routes_[i].method == request.method) found = {&routes_[i], std::move(*name)};
    if (name) methods.emplace_back(routes_[i].method);
  }
  if (methods.empty()) return refuse(404, "there is no such route; /api/v1/openapi.json lists them");
  const Route* route = found.route;
  if (route == nullptr) return refuse(405, "this route takes only " + join(methods, " and "));
  if (!route->admits(role)) {
    const Role needed = is_person(role) && is_person(route->other_role) ? route->other_role : route->role;
    return refuse(403, fmt::format("this needs {}{}", token_needed(needed),
                                   is_person(role) ? fmt::format(", and yours is {}", role) : ""));
  }
  auto query = parse_query(mark == std::string_view::npos ? "" : target.substr(mark + 1), *route);
  if (!query) return refuse(400, query.error().message);
  found.query = std::move(*query);
  return found;
}

}  // namespace gpumend
