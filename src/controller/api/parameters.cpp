#include "controller/api/parameters.h"

#include <algorithm>

#include "base/text.h"
#include "inventory/csv.h"

namespace gpumend {
namespace {

constexpr std::size_t max_nodes_named = 20'000;

}  // namespace

std::string parameter(const ApiCall& call, const std::string& key) {
  const auto found = call.query.find(key);
  return found == call.query.end() ? "" : found->second;
}

Result<std::size_t> read_limit(const ApiCall& call) {
  if (!call.query.contains("limit")) return max_page_items;
  const auto limit = to_number<std::size_t>(parameter(call, "limit"));
  if (!limit || *limit == 0 || *limit > max_page_items)
    return fail("limit: expected a number from 1 to {}", max_page_items);
  return *limit;
}

Result<bool> read_flag(const ApiCall& call, const std::string& key) {
  const std::string value = parameter(call, key);
  if (!value.empty() && value != "true" && value != "false") return fail("{}: expected true or false", key);
  return value == "true";
}

Result<Query> read_query(const ApiCall& call, std::span<const std::string_view> states) {
  const auto limit = read_limit(call);
  if (!limit) return failure(limit);
  const auto after = call.query.contains("after") ? to_number<std::int64_t>(parameter(call, "after")) : 0;
  if (!after || *after < 0) return fail("after: expected an id");
  Query query{static_cast<std::uint64_t>(*after), *limit, parameter(call, "node"), parameter(call, "state"),
              parameter(call, "serial")};
  const std::string order = parameter(call, "order");
  if (!order.empty() && order != "oldest" && order != "newest") return fail("order: expected oldest or newest");
  query.newest_first = order == "newest";
  if (!query.state.empty() && std::ranges::count(states, query.state) == 0) {
    return fail("state: '{}' is not known; {}", printable(query.state, 60), suggestion(query.state, states));
  }
  return query;
}

Result<std::uint64_t> read_id(const std::string& text) {
  const auto id = to_number<std::int64_t>(text);
  if (!id || *id < 1) return fail("'{}' is not an id", printable(text, 60));
  return static_cast<std::uint64_t>(*id);
}

Result<std::vector<NodeName>> read_nodes(const std::string& host_lists) {
  auto nodes = expand_at_most(host_lists, max_nodes_named);
  if (!nodes) return fail("nodes: {}", nodes.error().message);
  std::ranges::sort(*nodes);
  nodes->erase(std::unique(nodes->begin(), nodes->end()), nodes->end());
  return nodes;
}

}  // namespace gpumend
