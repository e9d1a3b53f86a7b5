#pragma once

#include <string>
#include <vector>

#include "model/result.h"
#include "model/text.h"

// Internal to the reading of YAML.
namespace gpumend::yaml {

struct Node {
  enum class Kind : char { null = 'n', scalar = 's', list = 'l', map = 'm' };
  Kind kind = Kind::null;
  int line = 1;
  std::string text;
  std::vector<Node> children;  // a map's keys and values take turns
  bool quoted = false;
};

// Takes YAML, or what `precompile` made of it.
[[nodiscard]] Result<Node> parse(const TextFile& file);

// Parsing the catalog takes yaml-cpp 50 ms, and this form 1 ms. It lasts only from a build into its programs.
[[nodiscard]] std::string precompile(const Node& top);

}  // namespace gpumend::yaml
