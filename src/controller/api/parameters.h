#pragma once

#include "controller/api/route.h"

// The parameters that several routes share, and the functions that read them.
namespace gpumend {

constexpr std::size_t max_page_items = 1000;

namespace param {

using Type = RouteParameter::Type;

template <Named E>
inline constexpr auto words_of = names_of(E{});
inline constexpr auto orders = words("oldest", "newest");

inline constexpr RouteParameter id{.name = "id", .type = Type::integer, .minimum = 1};
inline constexpr RouteParameter after_id{"after", "The id of the previous page's last item", Type::integer};
inline constexpr RouteParameter after_name{"after", "The name of the previous page's last item"};
inline constexpr RouteParameter limit{.name = "limit", .type = Type::integer, .minimum = 1, .maximum = max_page_items};
inline constexpr RouteParameter order{.name = "order", .one_of = orders, .default_value = "oldest"};
inline constexpr RouteParameter node{"node", "Only this node's"};
template <Named State>
inline constexpr RouteParameter state{"state", "Only those in this state", Type::text, words_of<State>};

}  // namespace param

// Returns an empty string if the query does not have the key.
[[nodiscard]] std::string parameter(const ApiCall& call, const std::string& key);
[[nodiscard]] Result<std::size_t> read_limit(const ApiCall& call);
// False if the query does not have the key.
[[nodiscard]] Result<bool> read_flag(const ApiCall& call, const std::string& key);
// Reads after, limit, order, node, serial and state. `states` are the words that state may be.
[[nodiscard]] Result<Query> read_query(const ApiCall& call, std::span<const std::string_view> states = {});
[[nodiscard]] Result<std::uint64_t> read_id(const std::string& text);
// Expands host lists such as gpu[01-04]. The result is sorted and has no repeats.
[[nodiscard]] Result<std::vector<NodeName>> read_nodes(const std::string& host_lists);

}  // namespace gpumend
