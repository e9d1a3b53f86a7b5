#include "drivers/command/command_template.h"

#include <algorithm>

#include "base/text.h"

namespace gpumend {
namespace {

// The name in the placeholder that starts at `at`, or nothing.
std::string_view placeholder_at(std::string_view text, std::size_t at) {
  if (text[at] != '{' || (at > 0 && text[at - 1] == '$')) return {};
  const auto end = text.find_first_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_", at + 1);
  if (end == std::string_view::npos || text[end] != '}') return {};
  return text.substr(at + 1, end - at - 1);
}

}  // namespace

Result<CommandTemplate> CommandTemplate::parse(std::vector<std::string> arguments,
                                               std::initializer_list<std::string_view> allowed) {
  if (arguments.empty() || arguments.front().empty()) return fail("the list must start with a program");
  for (const std::string& argument : arguments) {
    for (std::size_t at = 0; at < argument.size(); ++at) {
      const std::string_view name = placeholder_at(argument, at);
      if (!name.empty() && std::ranges::count(allowed, name) == 0) {
        return fail("{{{}}} is not a placeholder here; {}", name, suggestion(name, allowed));
      }
    }
  }
  CommandTemplate command;
  command.arguments_ = std::move(arguments);
  return command;
}

std::vector<std::string> CommandTemplate::expand(const std::map<std::string_view, std::string>& values) const {
  std::vector<std::string> expanded;
  for (const std::string& argument : arguments_) {
    std::string& out = expanded.emplace_back();
    for (std::size_t at = 0; at < argument.size(); ++at) {
      if (const auto value = values.find(placeholder_at(argument, at)); value != values.end()) {
        out += value->second;
        at += value->first.size() + 1;
      } else {
        out += argument[at];
      }
    }
  }
  return expanded;
}

}  // namespace gpumend
