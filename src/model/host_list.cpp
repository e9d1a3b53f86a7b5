#include "model/host_list.h"

#include <algorithm>

#include "base/text.h"

namespace gpumend {
namespace {

constexpr std::size_t longest_host_name = 253;
constexpr std::size_t max_host_list_bytes = 16U << 20U;

struct HostRange {
  std::uint64_t first = 0;
  std::uint64_t last = 0;
  std::size_t width = 0;  // that numbers are padded to

  [[nodiscard]] std::size_t count() const { return last - first + 1; }
  [[nodiscard]] std::size_t longest() const { return std::max(width, std::to_string(last).size()); }
};

// One name of a list. Each bracket follows the text with the same index, and one more text ends the name.
struct HostPattern {
  std::vector<std::string_view> texts;
  std::vector<std::vector<HostRange>> brackets;
  std::size_t count = 1;
  std::size_t longest = 0;
};

tl::unexpected<Error> too_many_hosts(std::size_t most) { return fail("it names more than {} nodes", most); }

std::string_view take_until(std::string_view& text, std::string_view ends) {
  const std::string_view taken = text.substr(0, text.find_first_of(ends));
  text.remove_prefix(taken.size());
  return taken;
}

// `ranges` is what stands between the brackets.
Result<> add_bracket(std::string_view ranges, std::size_t most, HostPattern& pattern) {
  std::vector<HostRange>& bracket = pattern.brackets.emplace_back();
  std::size_t count = 0;
  std::size_t longest = 0;
  do {
    const std::string_view range = trim(take_until(ranges, ","));
    std::string_view rest = range;
    const std::string_view start = take_until(rest, "-");
    const auto first = to_number<std::uint32_t>(start);
    const auto last = consume(rest, "-") ? to_number<std::uint32_t>(rest) : first;
    if (!first || !last || *last < *first) return fail("'{}' is not a range such as 01-16", printable(range, 40));
    bracket.push_back({*first, *last, start.size()});
    count += bracket.back().count();
    longest = std::max(longest, bracket.back().longest());
    if (count > most / pattern.count) return too_many_hosts(most);
  } while (consume(ranges, ","));
  pattern.count *= count;
  pattern.longest += longest;
  return {};
}

// Takes one name, with any number of brackets in it, off the front of `list`.
Result<HostPattern> take_pattern(std::string_view& list, std::size_t most) {
  HostPattern pattern;
  while (true) {
    pattern.longest += trim(pattern.texts.emplace_back(take_until(list, "[,"))).size();
    if (pattern.longest > longest_host_name || pattern.texts.back().size() > longest_host_name)
      return fail("a name is longer than {} characters", longest_host_name);
    if (!consume(list, "[")) return pattern;
    const std::string_view ranges = take_until(list, "]");
    if (!consume(list, "]")) return fail("a '[' is not closed");
    if (const auto added = add_bracket(ranges, most, pattern); !added) return failure(added);
  }
}

// Adds each name that starts with `name` and goes on from the text at `index`.
Result<> expand_pattern(const HostPattern& pattern, std::size_t index, std::string& name,
                        std::vector<NodeName>& nodes) {
  name += pattern.texts[index];
  if (index == pattern.brackets.size())
    return NodeName::parse(trim(name)).map([&](NodeName node) { nodes.push_back(std::move(node)); });
  const std::size_t size = name.size();
  for (const HostRange& range : pattern.brackets[index]) {
    for (std::uint64_t number = range.first; number <= range.last; ++number) {
      name.resize(size);
      name += fmt::format("{:0{}}", number, range.width);
      if (auto expanded = expand_pattern(pattern, index + 1, name, nodes); !expanded) return expanded;
    }
  }
  return {};
}

}  // namespace

Result<HostListSize> measure_hosts(std::string_view list, std::size_t most) {
  HostListSize size;
  do {
    const auto pattern = take_pattern(list, most);
    if (!pattern) return failure(pattern);
    size.hosts += pattern->count;
    size.bytes += pattern->count * pattern->longest;
    if (size.hosts > most) return too_many_hosts(most);
    if (size.bytes > max_host_list_bytes)
      return fail("its names come to more than {}", format_size(max_host_list_bytes));
  } while (consume(list, ","));
  return size;
}

Result<std::vector<NodeName>> expand_at_most(std::string_view list, std::size_t most) {
  const auto size = measure_hosts(list, most);
  if (!size) return failure(size);
  std::vector<NodeName> nodes;
  nodes.reserve(size->hosts);
  do {
    std::string name;
    const auto expanded = take_pattern(list, most).and_then([&](const HostPattern& pattern) {
      return expand_pattern(pattern, 0, name, nodes);
    });
    if (!expanded) return failure(expanded);
  } while (consume(list, ","));
  return nodes;
}

Result<std::vector<NodeName>> expand_host_lines(std::string_view lines) {
  std::string list;
  do {
    const std::string_view line = trim(take_until(lines, "\n"));
    if (!line.empty()) list.append(list.empty() ? "" : ",").append(line);
  } while (consume(lines, "\n"));
  return list.empty() ? std::vector<NodeName>() : expand_hosts(list);
}

}  // namespace gpumend
