#include "codec/yaml/precompiled.h"

#include <algorithm>

namespace gpumend::yaml {
namespace {

// No YAML can start so.
constexpr std::string_view precompiled = "]precompiled ";

// "KIND LINE SIZE ", and then SIZE bytes or SIZE children.
void write(const Node& node, std::string& out) {
  out += fmt::format("{} {} {} {}", static_cast<char>(node.kind), node.line, node.text.size() + node.children.size(),
                     node.text);
  for (const Node& child : node.children) write(child, out);
}

bool restore(std::string_view& text, Node& node, std::size_t depth) {
  const auto word = [&] {
    const std::string_view taken = text.substr(0, text.find(' '));
    text.remove_prefix(std::min(text.size(), taken.size() + 1));
    return taken;
  };
  const std::string_view kind = word();
  const auto line = to_number<int>(word());
  const auto size = to_number<std::size_t>(word());
  if (kind.size() != 1 || !contains("nslm", kind) || !line || !size || *size > text.size() || depth > max_depth)
    return false;
  node = {static_cast<Node::Kind>(kind.front()), *line};
  if (node.kind == Node::Kind::scalar) {
    node.text = text.substr(0, *size);
    text.remove_prefix(*size);
    return true;
  }
  while (node.children.size() < *size) {
    if (!restore(text, node.children.emplace_back(), depth + 1)) return false;
  }
  return node.kind != Node::Kind::map || *size % 2 == 0;
}

}  // namespace

std::string precompile(const Node& top) {
  std::string out(precompiled);
  write(top, out);
  return out;
}

std::optional<Node> read_precompiled(std::string_view text) {
  Node top;
  if (!consume(text, precompiled) || !restore(text, top, 0)) return std::nullopt;
  return top;
}

}  // namespace gpumend::yaml
