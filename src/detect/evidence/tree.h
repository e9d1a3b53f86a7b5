#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace gpumend {

constexpr std::size_t max_tree_values = 1U << 20U;
constexpr std::size_t max_tree_depth = 64;
constexpr std::size_t max_pickle_bytes = 16U << 20U;

// Plain data from JSON or from a pickle, at 16 bytes a value. A pickle's values may be shared and may hold
// themselves, so only JSON is safe to walk recursively.
class Tree {
 public:
  enum class Kind : std::uint8_t { none, number, text, list, map };
  using Id = std::uint32_t;  // 0 is always `none`

  // A missing value reads as `none`, so a chain of look-ups needs no checks along the way.
  class Value {
   public:
    Value(const Tree& tree, Id id) : tree_(&tree), id_(id) {}

    [[nodiscard]] Kind kind() const { return tree_->nodes_[id_].kind; }
    explicit operator bool() const { return kind() != Kind::none; }
    [[nodiscard]] std::uint64_t line() const { return tree_->nodes_[id_].line; }
    // Empty unless it is text.
    [[nodiscard]] std::string_view text() const;
    // This also converts true, false, and text that starts with a number.
    [[nodiscard]] std::optional<double> number() const;
    // Text or a number, as text.
    [[nodiscard]] std::string str() const;
    [[nodiscard]] Value operator[](std::string_view key) const;
    [[nodiscard]] std::vector<Value> items(std::size_t most = max_tree_values) const;
    [[nodiscard]] std::vector<std::pair<std::string_view, Value>> entries() const;

   private:
    const Tree* tree_;
    Id id_;
  };

  [[nodiscard]] Value root() const { return {*this, root_}; }
  [[nodiscard]] bool full() const { return nodes_.size() >= max_tree_values || links_.size() >= max_tree_values; }

  // ---- For parsers
  Id add(Kind kind, std::uint64_t line = 0);
  Id add_number(double number, std::uint64_t line = 0);
  Id add_text(std::string_view text, std::uint64_t line = 0);
  // False unless `parent` is a list or a map.
  bool append(Id parent, Id key, Id value);
  void set_root(Id id) { root_ = id; }

 private:
  struct Node {
    Kind kind = Kind::none;
    std::uint32_t line = 0;
    // These hold a text's offset and size, a container's first and last link, or the two halves of a number.
    std::uint32_t first = 0;
    std::uint32_t second = 0;
  };
  struct Link {
    Id key = 0;
    Id value = 0;
    std::uint32_t next = 0;
  };
  std::vector<Node> nodes_{1};
  std::vector<Link> links_{1};
  std::string texts_;
  Id root_ = 0;
};

// Keeps what came before an error. `first_line` is the number of the text's first line.
[[nodiscard]] Result<> parse_json(std::string_view text, std::uint64_t first_line, Tree& tree);

// Protocols 2 to 5, for None, numbers, text, lists, tuples and dicts. It refuses all that could run code.
[[nodiscard]] Result<> parse_pickle(std::string_view bytes, Tree& tree);

}  // namespace gpumend
