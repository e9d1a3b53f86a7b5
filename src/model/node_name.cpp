#include "model/node_name.h"

#include <algorithm>

#include "base/text.h"

namespace gpumend {

Result<NodeName> NodeName::parse(std::string_view text) {
  const auto alphanumeric = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
  };
  const auto allowed = [&](char c) { return alphanumeric(c) || c == '.' || c == '-' || c == '_'; };
  if (text.empty() || text.size() > 253 || !alphanumeric(text.front()) || !std::ranges::all_of(text, allowed)) {
    return fail(
        "'{}' is not a node name: use up to 253 letters, digits, '.', '-' and '_', starting with a letter or digit",
        printable(text, 60));
  }
  NodeName name;
  name.text_ = text;
  return name;
}

}  // namespace gpumend
