#include "inventory/csv.h"

namespace gpumend {
namespace {

constexpr std::size_t max_hosts = 200'000;

Result<std::vector<std::string>> expand_numbers(std::string_view ranges) {
  std::vector<std::string> numbers;
  for (const std::string_view range : split(ranges, ',')) {
    const auto ends = split(trim(range), '-');
    const auto first = to_number<std::uint32_t>(ends.front());
    const auto last = to_number<std::uint32_t>(ends.back());
    if (!first || !last || ends.size() > 2 || *last < *first) {
      return fail("'{}' is not a range such as 01-16", printable(range, 40));
    }
    if (numbers.size() + (*last - *first) >= max_hosts) return fail("it names more than {} nodes", max_hosts);
    for (std::uint64_t number = *first; number <= *last; ++number) {
      numbers.push_back(fmt::format("{:0{}}", number, ends.front().size()));
    }
  }
  return numbers;
}

// Takes one name, with any number of ranges in it, off the front of `list`.
Result<std::vector<std::string>> expand_one(std::string_view& list) {
  std::vector<std::string> names{""};
  while (true) {
    const std::string_view plain = list.substr(0, list.find_first_of("[,"));
    list.remove_prefix(plain.size());
    if (names.front().size() + plain.size() > 253) return fail("a name is longer than 253 characters");
    for (std::string& name : names) name += plain;
    if (!consume(list, "[")) return names;
    const auto end = list.find(']');
    if (end == std::string_view::npos) return fail("a '[' is not closed");
    const auto numbers = expand_numbers(list.substr(0, end));
    if (!numbers) return failure(numbers);
    list.remove_prefix(end + 1);
    if (names.size() * numbers->size() > max_hosts) return fail("it names more than {} nodes", max_hosts);
    std::vector<std::string> longer;
    for (const std::string& name : names) {
      for (const std::string& number : *numbers) longer.push_back(name + number);
    }
    names = std::move(longer);
  }
}

}  // namespace

Result<std::vector<NodeName>> expand_host_lines(std::string_view lines) {
  std::vector<std::string> lists;
  for (const std::string_view line : split(lines, '\n')) {
    if (!trim(line).empty()) lists.emplace_back(trim(line));
  }
  return lists.empty() ? std::vector<NodeName>() : expand_hosts(join(lists, ","));
}

Result<std::vector<NodeName>> expand_hosts(std::string_view list) {
  std::vector<NodeName> nodes;
  do {
    const auto names = expand_one(list);
    if (!names) return failure(names);
    if (nodes.size() + names->size() > max_hosts) return fail("it names more than {} nodes", max_hosts);
    for (const std::string& name : *names) {
      auto node = NodeName::parse(trim(name));
      if (!node) return failure(node);
      nodes.push_back(std::move(*node));
    }
  } while (consume(list, ","));
  return nodes;
}

}  // namespace gpumend
