#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "base/text.h"

// A YAML document as a tree. To read one, use yaml/document.h, whose errors name the place.
namespace gpumend::yaml {

// Aliases can make a few lines stand for billions of values, so these hold for what a document expands to.
constexpr std::size_t max_values = 1'000'000;
constexpr std::size_t max_text_bytes = 32U << 20U;
constexpr std::size_t max_depth = 64;

struct Node {
  enum class Kind : char { null = 'n', scalar = 's', list = 'l', map = 'm' };
  Kind kind = Kind::null;
  int line = 1;
  std::string text;
  std::vector<Node> children;  // a map's keys and values take turns
  bool quoted = false;
  bool on_one_line = false;  // to be written as [a, b] or {a: b}
};

// Takes one document, in UTF-8 or marked UTF-16. Aliases and merge keys are expanded. With no document, it is null.
[[nodiscard]] Result<Node> parse(const TextFile& file);

// What `parse` reads back, with a line end after it.
[[nodiscard]] std::string emit(const Node& top);

}  // namespace gpumend::yaml
