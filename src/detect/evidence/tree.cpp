#include "detect/evidence/tree.h"

#include <bit>

#include "base/text.h"

namespace gpumend {
namespace {

// No document that gpumend reads has more. Without a limit, a pickle could make every look-up scan all of it.
constexpr int max_keys_searched = 256;

}  // namespace

std::string_view Tree::Value::text() const {
  const Node& node = tree_->nodes_[id_];
  return node.kind == Kind::text ? std::string_view(tree_->texts_).substr(node.first, node.second) : "";
}

std::optional<double> Tree::Value::number() const {
  const Node& node = tree_->nodes_[id_];
  if (node.kind != Kind::number) return leading_number(text().substr(0, 64));
  return std::bit_cast<double>((std::uint64_t{node.first} << 32U) | node.second);
}

std::string Tree::Value::str() const {
  return kind() == Kind::number ? fmt::format("{}", number().value_or(0)) : std::string(text().substr(0, 1000));
}

Tree::Value Tree::Value::operator[](std::string_view key) const {
  std::uint32_t at = kind() == Kind::map ? tree_->nodes_[id_].first : 0;
  for (int i = 0; at != 0 && i < max_keys_searched; at = tree_->links_[at].next, ++i) {
    if (Value(*tree_, tree_->links_[at].key).text() == key) return {*tree_, tree_->links_[at].value};
  }
  return {*tree_, 0};
}

std::vector<Tree::Value> Tree::Value::items(std::size_t most) const {
  std::vector<Value> all;
  std::uint32_t at = kind() == Kind::list ? tree_->nodes_[id_].first : 0;
  for (; at != 0 && all.size() < most; at = tree_->links_[at].next) all.emplace_back(*tree_, tree_->links_[at].value);
  return all;
}

std::vector<std::pair<std::string_view, Tree::Value>> Tree::Value::entries() const {
  std::vector<std::pair<std::string_view, Value>> all;
  for (std::uint32_t at = kind() == Kind::map ? tree_->nodes_[id_].first : 0; at != 0; at = tree_->links_[at].next) {
    all.emplace_back(Value(*tree_, tree_->links_[at].key).text(), Value(*tree_, tree_->links_[at].value));
  }
  return all;
}

Tree::Id Tree::add(Kind kind, std::uint64_t line) {
  nodes_.push_back({kind, static_cast<std::uint32_t>(line)});
  return static_cast<Id>(nodes_.size() - 1);
}

Tree::Id Tree::add_number(double number, std::uint64_t line) {
  const Id id = add(Kind::number, line);
  const auto bits = std::bit_cast<std::uint64_t>(number);
  nodes_[id].first = static_cast<std::uint32_t>(bits >> 32U);
  nodes_[id].second = static_cast<std::uint32_t>(bits);
  return id;
}

Tree::Id Tree::add_text(std::string_view text, std::uint64_t line) {
  const Id id = add(Kind::text, line);
  nodes_[id].first = static_cast<std::uint32_t>(texts_.size());
  nodes_[id].second = static_cast<std::uint32_t>(text.size());
  texts_ += text;
  return id;
}

bool Tree::append(Id parent, Id key, Id value) {
  Node& node = nodes_[parent];
  if (node.kind != Kind::list && node.kind != Kind::map) return false;
  const auto link = static_cast<std::uint32_t>(links_.size());
  links_.push_back({key, value});
  (node.first == 0 ? node.first : links_[node.second].next) = link;
  node.second = link;
  return true;
}

}  // namespace gpumend
